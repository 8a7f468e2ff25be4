"""A line lost from an append-only file, a wait that grows to 17.5 minutes, and 63 decisions in an hour."""

import itertools
from datetime import timedelta

import pytest
from django.utils import timezone

from apps.actions import decisions
from apps.actions.models import Action
from apps.agents.kinds import Query, Question
from apps.delivery.commands import check_settings, tasks
from apps.delivery.models import MergeEntry, MergeQueue
from apps.oversight import decision_load, invariants, trends
from apps.timeline.vocabulary import BRABO
from tests.support import repos
from tests.support.model import call
from tests.support.shop import DONE, terminal

NUMBERS = itertools.count()


def card(session, **fields):
    place = {"workspace_id": session.workspace_id, "session": session, "subject": next(NUMBERS)}
    return Action.objects.create(**{"kind": "terminal", "payload": {"command": "ls"}, **place, **fields})


@pytest.fixture
def decided(session, owner):
    """Stores a decision for each number, that many seconds ago, on cards that came an hour before."""

    def store(seconds_ago, **fields):
        now = timezone.now()
        for seconds in seconds_ago:
            at = now - timedelta(seconds=seconds)
            usual = {"status": "executed", "decided_by": owner, "created_at": at - timedelta(hours=1)}
            card(session, decided_at=at, **usual | fields)

    return store


@pytest.fixture
def merged(adopted):
    """Stores five merges a day, the last day being today, which each waited so many minutes."""
    task = tasks.add(adopted, BRABO, title="Sum up")
    queue = MergeQueue.objects.create(project=adopted, target="main")

    def store(*minutes, **fields):
        MergeEntry.objects.all().delete()
        for days_ago, wait in enumerate(reversed(minutes)):
            for _ in range(5):
                at = timezone.now() - timedelta(days=days_ago)
                entry = {"outcome": "merged", "merged_at": at, "approved_at": at - timedelta(minutes=wait), **fields}
                action = card(task.session, status="approved")
                MergeEntry.objects.create(queue=queue, change=task.change, action=action, **entry)

    return store


def test_an_append_only_file_that_loses_a_line_is_caught(start, adopted, store, owner, found, watch):
    repos.commit(store, {"LEDGER": "first\nsecond\n"})
    check_settings.configure(owner, adopted, append_only=["LEDGER"])
    give_up, mend = call("report_blocked", reason="I see no way."), terminal("printf 'first\nsecond\nthird\n' > LEDGER")
    work = start(dev=[terminal("echo first > LEDGER"), DONE, give_up, mend, DONE])
    (said,) = found()["rules"]
    assert "LEDGER: This file is append-only, and its line 2 was removed" in said and watch() == [said]
    work.do(tasks.retry)
    work.card("pr_open")
    assert not found()


def test_a_wait_that_grows_from_under_a_minute_to_17_and_a_half_is_caught(merged, found, workspace):
    merged(0.8, 0.8, 3, 6, 12, 17.5)
    assert "in store has grown from 48 s to 17.5 min" in found()["integration"][0]
    wait, _ = trends.Trends(workspace, 7).charts
    assert [bar.value for bar in wait.bars] == ["48 s", "48 s", "3 min", "6 min", "12 min", "17.5 min"]
    assert [figure.value for figure in wait.figures] == ["4.5 min", "17.5 min", "30", "0"]
    assert (wait.peak, wait.bars[-1].length, wait.bars[-1].start > 90) == ("17.5 min", 100, True)


def test_a_wait_that_is_short_or_steady_is_healthy_and_a_queue_that_stands_still_is_not(merged, found):
    for healthy in ([0.2, 0.2, 0.9, 2], [20, 18, 22, 25], [17.5, 1], [30]):
        merged(*healthy)
        assert not found(), healthy
    merged(100, outcome="", merged_at=None)
    assert not found()
    merged(180, outcome="", merged_at=None, waiting_for="the host's checks")
    assert found()["integration"] == [
        "“Sum up” was approved 3 h ago, and is not merged. So it is with 4 others. It waits for the host's checks."
    ]


def test_63_decisions_in_an_hour_are_caught(decided, found, workspace):
    decided(range(3700, 7000, 100))
    decided(range(1, 60), decided_by=None)
    decided(range(1, 60), kind="create_branch")
    decided(range(0, 40 * 50, 50))
    assert not found()
    decided(range(2000, 2000 + 23 * 50, 50), status="denied")
    assert found()["decisions"][0].startswith("owner made 63 decisions in the last hour.")
    _, load = trends.Trends(workspace, 1).charts
    assert [figure.value for figure in load.figures] == ["63", "60 min", "76%", "–"]
    assert sum(bar.count for bar in load.bars) == 96


def test_the_share_that_followed_the_recommendation_counts_each_answer(propose, owner, workspace):
    queries = [Query(question="Round?", recommended="Up"), Query(question="Currency?", recommended="Euro")]
    for verdict in ({"answer": ["", "Pound"]}, {"answer": ["Up", "Euro"]}, {"approve": False}):
        decisions.decide(owner, propose(Question(questions=queries)), **{"approve": True, **verdict})
    decisions.decide(owner, propose("ls"), approve=True)
    load = decision_load.load([workspace.pk], timezone.now() - decision_load.HOUR)
    assert (load.share_followed, load.share_approved, load.busiest_hour) == (3 / 6, 3 / 4, 4)


@pytest.mark.parametrize(
    ("approvals", "denials", "run"),
    [
        ([12, 10, 8, 6, 4, 2], [], 5),
        ([10, 8, 6, 4, 2], [], 0),
        ([120, 100, 80, 60, 40, 20], [], 0),
        ([2.6, 2.5, 2.4, 2.3, 2.2, 2.1, 2], [], 0),
        ([14, 12, 10, 8, 6, 4], [2], 0),
        ([912, 910, 908, 906, 904, 902], [], 0),
    ],
    ids=["hasty", "too few", "read", "in bulk", "then a denial", "long ago"],
)
def test_a_run_of_very_fast_approvals_warns_gently(
    decided, owner, found, workspace, client_of, approvals, denials, run
):
    decided(approvals)
    decided(denials, status="denied")
    assert decision_load.hasty_approvals(owner.pk) == run and not found()
    assert len(invariants.health([workspace.pk]).invariants[-1].warnings) == bool(run)
    assert ("That was quick" in client_of(owner).get("/inbox/").text) == bool(run)
