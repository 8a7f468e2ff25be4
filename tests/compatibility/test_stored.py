"""Each release's stored installation must restore, migrate and go on. Never change one of an earlier release."""

import zipfile

import pytest
from django.test import override_settings

from apps.accounts import access
from apps.actions import decisions
from apps.actions.models import Action
from apps.core.models import Job
from apps.delivery.commands import takeover, tasks
from apps.delivery.models import Task
from apps.llm.models import Provider
from apps.llm.providers import outages
from apps.planning.models import Brief
from apps.repos.mirror import Mirror
from brabo.backup import archive, restore
from tests.compatibility.schema import schema
from tests.compatibility.team import KEY, STORED, Team
from tests.support import repos
from tests.support.installations import another_installation
from tests.support.waiting import drain, skip_timers

WAITING = {"question", "terminal", "write_file", "network_access", "spend", "pr_open", "git_merge"}
DELIVERED = ("stored-publish", "stored-merge")


@pytest.mark.parametrize("file", sorted(STORED.glob("*.zip")) or [STORED / "missing.zip"], ids=lambda file: file.stem)
def test_everything_that_waited_goes_on(file, db, scripted, internet, tmp_path, client):
    team = scripted.respond = Team()
    scripted.key = KEY
    secret_key = zipfile.Path(file, archive.SECRET_KEY).read_text()
    created = schema()
    with another_installation(tmp_path / "home") as home, override_settings(SECRET_KEY=secret_key):
        restore.restore(home, file, print)
        assert schema() == created, "the migrations and `database.create_tables` must give the same database"
        owner, waiting = access.first_owner(), Action.objects.pending()
        cards = {*waiting.all()}
        assert {card.kind for card in cards} == WAITING
        client.force_login(owner)
        assert "Which colour?" in client.get("/inbox/").text
        for task in Task.objects.all():
            assert client.get(f"/sessions/{task.session_id}/").status_code == 200

        Provider.objects.update(url=scripted.url)
        outages.lift(Provider.objects.get())
        tasks.retry(owner, Task.objects.get(title="stored-blocked"))
        takeover.hand_back(owner, Task.objects.get(title="stored-taken"))
        skip_timers()
        delivered = Task.objects.filter(title__in=DELIVERED)
        while due := [*waiting.exclude(kind="pr_open"), *waiting.filter(kind="pr_open", task_id__in=delivered)]:
            for card in due:
                decisions.decide(owner, card, approve=True)
            drain()

        assert {Action.objects.get(pk=card.pk).status for card in cards} == {"executed"}
        assert not Job.objects.open().filter(kind="run") and "where a parcel is" in Brief.objects.get().summary
        for task in Task.objects.all():
            name = task.title.removeprefix("stored-")
            assert task.status == ("merged" if task in delivered else "ready_to_publish"), (name, task.failure)
            assert Mirror.of(task.project_id).read(task.change.head, f"{name}.txt") == f"{name}\n".encode()
        assert repos.git(home.path / "tours/usual.git", "show", "main:merge.txt") == "merge"
        assert "checkout was lost" in team.seen["terminal"].text and "Blue" in team.seen["question"].text
