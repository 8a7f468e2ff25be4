"""Ten tasks that depend on each other run as a batch, with nobody there."""

from types import SimpleNamespace

from apps.actions.models import Action
from apps.agents.unattended import shifts
from apps.delivery.models import Task
from apps.delivery.state import project_settings
from apps.web import overview
from tests.delivery.batches.parts import GIVES_UP, QUESTION, files, pull_of, reaches, statuses, writes
from tests.support.merges import CHECK
from tests.support.repos import git
from tests.support.states import stored
from tests.support.waiting import drain


@stored
def night(part, run, owner, adopted, store):
    """C asks a question, H gives up, and J comes after H. Z comes after A, and is not in the batch."""
    project_settings.configure(owner, adopted, test_command=CHECK)
    a, b, c = part("A"), part("B"), part("C", dev=[QUESTION, writes("C")])
    d, e, f = part("D", a), part("E", a, b), part("F", c)
    g, h = part("G", d, e), part("H", f, dev=[GIVES_UP])
    i, j = part("I", g), part("J", g, h)
    outside, base, done = part("Z", a), git(store, "rev-parse", "main"), [a, b, c, d, e, f, g, i]
    shifts.start(owner, adopted, "07:30", "5")
    batch = run(*done, h, j)
    return SimpleNamespace(
        batch=batch, pull=pull_of(owner, batch), base=base, done=done, outside=outside, c=c, g=g, h=h, i=i, j=j
    )


def test_a_night_leaves_one_pull_request_and_one_blocked_task(night, owner, store):
    batch, pull = night.batch, night.pull
    assert list(overview.decisions(owner)) == [pull.card("git_merge")]
    assert list(overview.blocked(owner)) == [night.h.task]
    assert not Action.objects.exclude(decided_by=None).exists()
    assert Task.objects.exclude(change__number=None).count() == 1
    assert files(store, batch.branch) == set("ABCDEFGI") and batch.branch.startswith("brabo/")
    assert git(store, "rev-parse", "main") == night.base and statuses(*night.done) == ["in_batch"] * 8
    assert statuses(night.outside, night.j) == ["todo"] * 2 and files(store, night.i.round.base) >= set("ABDEG")


def test_the_morning_shows_each_tasks_evidence_and_what_was_assumed(night, owner, client, api):
    batch, pull, c = night.batch, night.pull, night.c
    client.force_login(owner)
    inbox = client.get("/inbox/").text
    assert inbox.count("glance-lead") >= 8 and "Euros or dollars?" in inbox and "Not in the pull request" in inbox
    for page in ("/", batch.get_absolute_url(), pull.task.get_absolute_url(), c.task.get_absolute_url()):
        assert "Euros or dollars?" in client.get(page).text
    shown = {one["id"]: one for one in api.get(f"/api/v1/batches/{batch.pk}/").json()["tasks"]}
    assert shown[c.pk]["evidence"]["tests"] == "passed" and shown[c.pk]["assumptions"][0]["answer"] == "Euros"


def test_one_approval_merges_what_landed_and_the_rest_go_on_by_themselves(night, store):
    night.pull.approve("git_merge")
    assert statuses(*night.done) == ["merged"] * 8 and files(store) == set("ABCDEFGI")
    assert night.outside.card("pr_open") and (night.h.task.batch, night.h.task.change.target) == (None, "main")


def test_dropping_takes_the_dependants_and_forces_nothing(night, store, api):
    batch, pull, g, c = night.batch, night.pull, night.g, night.c
    stale, before = pull.card("git_merge"), git(store, "rev-parse", batch.branch)
    assert api.post(f"/api/v1/batches/{batch.pk}/drop/", {"task": g.pk}).status_code == 200
    assert api.post(f"/api/v1/actions/{stale.pk}/approve/").status_code == 409
    drain()
    assert statuses(g, night.i, c) == ["cancelled", "cancelled", "in_batch"]
    git(store, "merge-base", "--is-ancestor", before, batch.branch)
    assert api.post(f"/api/v1/actions/{pull.card('git_merge').pk}/approve/").status_code == 200
    drain(until=reaches(c, "merged"))
    assert files(store) == set("ABCDEF") and statuses(g, c) == ["cancelled", "merged"]
