"""A later push where the repository has CI, and approving its merge with it."""

from datetime import timedelta
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from django.db.models import F
from django.urls import reverse

from apps.accounts.models import MemberRole
from apps.actions import decisions, policies
from apps.actions.models import Action
from apps.core.refusals import Forbidden, Refusal
from apps.delivery.batches import control
from apps.delivery.commands import tasks
from apps.delivery.models import Task
from apps.delivery.publishing import ci
from apps.delivery.state import project_settings
from apps.onboarding import adoption
from apps.oversight import decision_load
from apps.repos.mirror import Mirror
from brabo.client import cards
from tests.delivery.publishing.steps import notes, revise, settle
from tests.fixtures.delivery import Work
from tests.support import shop
from tests.support.listening import poll
from tests.support.model import together
from tests.support.repos import commit, git, working_copy
from tests.support.shop import DONE, write
from tests.support.states import stored
from tests.support.switches import switch_off
from tests.support.waiting import drain

WORKFLOW = {".circleci/config.yml": "version: 2.1\n"}


@pytest.fixture
def files():
    return WORKFLOW


@stored
def revised(opened, host, path, scripts):
    """The pull request's agent has answered a review with new code. The `git_push` card waits."""
    return revise(opened, host, path, scripts)


@stored
def decided(revised):
    """A person has chosen “Push, and merge when the checks pass”."""
    revised.do(decisions.decide, revised.card("git_push"), approve=True, answer=["merge"])
    return revised


def test_one_decision_pushes_and_merges_once_every_check_has_passed(
    opened, adopted, github, path, scripts, client, owner, member
):
    project_settings.configure(owner, adopted, test_command=shop.TESTS)
    Task.objects.update(test_command=shop.TESTS)
    work = revise(opened, github, path, scripts, checks=["lint", "build"])
    card, head = work.card("git_push"), work.round.commit
    assert ".circleci/config.yml" in card.policy_reason and github.pulls(path)[0]["head"] != head
    with pytest.raises(Forbidden):
        decisions.decide(member(MemberRole.DEVELOPER), card, approve=True, answer=["merge"])
    with pytest.raises(Refusal, match="Answer “merge”"):
        decisions.decide(owner, card, approve=True, answer=["yes"])
    client.force_login(owner)
    for url in (card.get_absolute_url(), work.task.get_absolute_url(), reverse("admin:actions_action_changelist")):
        assert "Push, and merge when the checks pass</button>" in client.get(url).text
    done = client.post(reverse("action-decide", args=[card.pk]), {"decision": "approve", "answer-0": "merge"})
    assert "approved this, with “Push, and merge" in done.text
    drain()
    for name, state, waits in [
        ("lint", "success", "Not reported yet: build."),
        ("build", "pending", "Still running: build."),
    ]:
        github.set_check(path, head, name, state)
        poll()
        assert work.waiting_for == f"Waiting for the host's checks to pass. {waits}"
    github.set_check(path, head, "build", "success")
    settle(work)
    assert github.show(path, "main", "NOTE") == "x\n"
    assert Action.objects.get(kind="git_merge", status="executed").decided_by == owner
    assert len(decision_load.load([card.workspace_id], work.task.created_at).decisions) == 2


def test_a_red_check_voids_the_decision_and_the_next_commit_asks(revised, github, path, scripts, api):
    work = revised
    scripts.set(dev=[notes("y\n")])
    assert api.post(f"/api/v1/actions/{work.card('git_push').pk}/approve/", {"answer": ["merge"]}).status_code == 200
    drain()
    github.set_check(path, work.round.commit, "build", "failure")
    poll()
    work.approve("git_push")
    github.set_check(path, work.round.commit, "build", "success")
    poll()
    assert work.card("git_merge") and work.round.number == 3 and github.pulls(path)[0]["state"] == "open"


def test_checks_that_never_come_do_not_merge_and_a_card_asks_instead(decided, github, path):
    work = decided
    poll()
    assert work.waiting_for == "Waiting for the host's checks to pass. None has been reported yet."
    Action.objects.update(created_at=F("created_at") - timedelta(minutes=16))
    poll()
    assert "did not come" in work.events("merge_refused")[0].reason and github.pulls(path)[0]["state"] == "open"
    work.approve("git_merge")
    settle(work)


def test_an_update_from_the_target_asks_nothing_and_needs_its_own_checks(decided, github, path):
    github.require(path, "main", up_to_date=True)
    work = decided
    github.push(path, "main", {"NEWS": "x\n"})
    github.set_check(path, work.round.commit, "build", "success")
    poll()
    poll()
    [update] = work.events("branch_updated")
    assert "None has been reported" in work.waiting_for
    github.set_check(path, update.commit, "build", "success")
    settle(work)


def test_anothers_commit_voids_the_decision(decided, github, path):
    work = decided
    github.push(path, work.task.change.branch, {"THEIRS": "x\n"})
    github.set_check(path, github.pulls(path)[0]["head"], "build", "success")
    poll()
    poll()
    assert work.card("git_merge") and github.pulls(path)[0]["state"] == "open"


def test_a_card_that_was_stored_without_these_fields_stays_the_one_to_decide(revised):
    work = revised
    card = work.card("git_push")
    card.payload = {name: value for name, value in card.payload.items() if name not in ("ci", "offers_merge", "checks")}
    card.digest = "as the release had it"
    card.save()
    work.approve("git_push")
    assert work.card("git_merge") and Action.objects.filter(kind="git_push").count() == 1


@pytest.mark.parametrize("change", [{"autonomy": "autonomous"}, {"permissions": {"allow": ["GitPush()"]}}])
def test_a_wider_policy_pushes_unasked_and_merges_nothing(opened, owner, adopted, github, path, scripts, change):
    policies.configure(owner, adopted, **change)
    work = revise(opened, github, path, scripts)
    assert work.card("git_merge") and work.round.number == 2


def test_the_terminal_offers_it_too(revised, api, monkeypatch):
    work = revised
    terminal = SimpleNamespace(send=lambda method, route, body: api.post(f"/api/v1/{route}", body))
    monkeypatch.setattr(cards.termios, "tcflush", lambda *unused: None)
    card = api.get(f"/api/v1/actions/{work.card('git_push').pk}/").json()
    with CliRunner().isolation("m\n"):
        assert cards.ask(terminal, card)
    drain()
    assert "the host's checks to pass" in work.waiting_for


class TestWithNoHost:
    @pytest.fixture
    def adopted(self, owner, store):
        commit(store, WORKFLOW)
        return switch_off(adoption.adopt(owner, str(store), test_command=""))

    def test_a_merge_of_the_target_is_no_new_code_but_an_edit_during_it_is(self, start, store):
        work = start([together(write("OURS", "x\n"), DONE), notes()])
        command = "test ! -e BREAKS -o ! -e OURS -o -e NOTE"
        project_settings.configure(work.owner, work.task.project, test_command=command)
        work.approve("pr_open")
        published, moved = work.round.commit, commit(store, {"BREAKS": "x\n"})
        work.approve("git_merge")
        assert work.card("git_push").proposal.option() is None
        mirror, round = Mirror.of(work.task.project_id), work.round
        tree = mirror.merge(published, moved).tree
        round.commit = mirror.commit(tree, [published, moved], author="dev", message="Merge main")
        assert not ci.has_new_code(mirror, round)

    def test_a_batchs_push_asks_and_its_pull_request_does_not_again(self, start, owner, adopted, store, scripts):
        work = start([notes()], go=False)
        scripts.set("Batch: Night", [DONE], [shop.APPROVE])
        batch = control.create(owner, adopted, [work.pk], "Night")
        drain(2000)
        assert not git(store, "branch", "--list", work.task.change.branch)
        work.approve("batch_push")
        drain(2000)
        batch.refresh_from_db()
        assert Work(owner, batch.pull).card("git_merge")

    def test_a_push_into_a_working_copy_starts_no_ci(self, owner, tmp_path, scripts):
        folder = working_copy(tmp_path / "mine", shop.FILES | WORKFLOW)
        project = switch_off(adoption.adopt(owner, str(folder), test_command=""))
        scripts.set(dev=[notes()])
        work = Work(owner, tasks.create(owner, project, shop.TITLE))
        drain(until=lambda: work.round)
        assert not ci.sign_of(work.task, work.round, Mirror.of(project.pk), None, [])
