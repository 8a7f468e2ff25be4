"""Drop undoes one task, and nobody else's work."""

import pytest
from django.urls import reverse

from apps.actions.models import Action
from apps.core.refusals import Conflict
from apps.delivery.batches import control
from apps.delivery.commands import reviews, takeover, tasks
from apps.delivery.models import Batch, Change, Task
from tests.delivery.batches.parts import GIVES_UP, files, reaches, writes
from tests.support.model import together
from tests.support.repos import commit, git
from tests.support.shop import DONE, write
from tests.support.states import stored
from tests.support.waiting import drain


@stored
def by_hand(one, part, owner):
    """That batch with a task `b`, which a person took over before any agent began it."""
    one.b = part("B", dev=[GIVES_UP])
    control.add(owner, one.batch, [one.b.pk])
    one.b.do(takeover.take_over)
    return one


@pytest.fixture
def push_b(by_hand, store, tmp_path):
    """The person commits on top of the batch, merges or rebases the target in, and pushes that as B's branch."""

    def push(changes, how="rebase"):
        git(tmp_path, "clone", "-q", "-b", by_hand.batch.branch, store, clone := tmp_path / "mine")
        commit(clone, changes)
        git(clone, how, "origin/main")
        git(clone, "push", "-q", "origin", f"HEAD:refs/heads/{by_hand.b.task.change.branch}")

    return push


def hand_back(work):
    takeover.hand_back(work.owner, work.task)
    drain(until=reaches(work, "in_batch"))
    assert work.task.status == "in_batch"


def drop(batch, work):
    control.drop(work.owner, batch, work.pk)
    drain(until=reaches(work, "cancelled"))
    assert work.task.status == "cancelled"


def once_merged(store, batch):
    """The target's tree with the batch's branch merged in. It fails on a conflict."""
    return git(store, "merge-tree", "--write-tree", "main", batch.branch)


@pytest.mark.parametrize(("how", "dropped", "left"), [("merge", "b", "AM"), ("rebase", "a", "BM")])
def test_the_targets_commits_that_a_person_brought_in_stay(by_hand, push_b, store, how, dropped, left):
    commit(store, {"M": "newer"})
    push_b({"B": "by hand"}, how)
    hand_back(by_hand.b)
    drop(by_hand.batch, getattr(by_hand, dropped))
    assert files(store, once_merged(store, by_hand.batch)) == set(left)


def test_a_drop_from_the_page_keeps_what_the_target_changed_and_deleted(by_hand, push_b, owner, store, client_of):
    b = by_hand.b
    commit(store, {"list": "1\n2\n3\n4\nmain\n", "old": None})
    push_b({"B": "by hand", "list": "A\n2\nB\n4\n5\n"})
    hand_back(b)
    commit(store, {"later": "x\n"})
    client_of(owner).post(reverse("batch-drop", args=[by_hand.batch.pk]), {"task": b.pk})
    drain()
    by_hand.pull.approve("git_merge")
    assert b.task.status == "cancelled" and files(store) == {"A", "later"} and not git(store, "ls-tree", "main", "old")
    assert git(store, "show", "main:list") == "A\n2\n3\n4\nmain"


@pytest.mark.parametrize("fetched", [False, True])
def test_dropped_work_does_not_come_back_in_a_rebased_copy(by_hand, push_b, store, scripts, fetched):
    Task.objects.filter(pk=by_hand.b.pk).update(handed_out=fetched)
    scripts.set("Part B.", [writes("list", "1\nB\n3\n4\n5\n")])
    commit(store, {"M": "newer"})
    push_b({"list": "A\nB\n3\n4\n5\n"})
    drop(by_hand.batch, by_hand.a)
    hand_back(by_hand.b)
    assert files(store, by_hand.batch.branch) == {"M"}
    assert git(store, "show", f"{by_hand.batch.branch}:list") == "1\nB\n3\n4\n5"


def test_a_drop_that_later_work_is_tangled_with_is_refused(one, part, owner, store):
    a, b, batch = one.a, part("B", dev=[writes("A", "changed\n")]), one.batch
    control.add(owner, batch, [b.pk])
    drain()
    assert one.pull.card("git_merge").payload["commit"] == git(store, "rev-parse", batch.branch)
    with pytest.raises(Conflict, match=r"same lines as “Part A\.”, in A"):
        control.drop(owner, batch, a.pk)
    with pytest.raises(Conflict, match="Drop it there"):
        tasks.cancel(owner, a.task)
    control.drop(owner, batch, b.pk)
    control.drop(owner, batch, a.pk)
    drain()
    assert files(store, batch.branch) == set() and not Action.objects.pending().exists()


@pytest.mark.parametrize("how", ["rebase", "squash"])
def test_tasks_are_merged_with_a_branch_that_a_person_rewrote_if_it_has_them(two, store, tmp_path, how):
    a, b, pull = two.a, two.b, two.pull
    pull.do(takeover.take_over)
    commit(store, {"M": "newer"})
    git(tmp_path, "clone", "-q", "-b", two.batch.branch, store, clone := tmp_path / "mine")
    git(clone, "rebase", "origin/main")
    if how == "squash":
        git(clone, "reset", "--soft", "origin/main")
    commit(clone, {"B": None} if how == "squash" else {"B": "reworded"})
    git(clone, "push", "-qf", "origin", "HEAD")
    pull.do(takeover.hand_back)
    pull.approve("git_merge")
    assert (a.task.status, b.task.status) == ("merged", "ready_to_publish" if how == "squash" else "merged")


def test_a_reviews_fix_goes_with_the_lines_that_it_fixed_and_stays_elsewhere(two, store, scripts):
    fixes = {"A": "fixed\n", "list": "A fixed\n2 fixed\n3\n4\n5\n", "B": "fixed\n"}
    scripts.set("Batch: Checkout", [together(*(write(*fix) for fix in fixes.items()), DONE)])
    two.pull.do(reviews.request_changes, None, "Fix both.")
    drop(two.batch, two.a)
    assert "went with it, in A, list." in git(store, "log", "-1", "--format=%b", two.batch.branch)
    tree = once_merged(store, two.batch)
    assert (
        files(store, tree) == {"B"} and git(store, "show", f"{tree}:list", f"{tree}:B") == "1\n2 fixed\n3\n4\n5\nfixed"
    )


def test_where_the_task_conflicted_with_the_target_the_targets_version_is_left(resolved, owner, store):
    control.drop(owner, resolved.batch, resolved.a.pk)
    drain()
    resolved.pull.approve("git_merge")
    assert files(store) == {"A", "B"} and git(store, "show", "main:A") == "theirs"


def test_a_batch_ends_when_its_last_task_is_dropped(one, owner):
    control.drop(owner, one.batch, one.a.pk)
    drain()
    assert Batch.objects.get().status == "cancelled"


def test_a_batch_ends_when_its_last_task_is_cancelled(part, run):
    run(a := part("A", dev=[GIVES_UP]))
    a.do(tasks.cancel)
    assert Batch.objects.get().status == "cancelled"


def test_a_task_that_joins_after_committing_closes_no_issue(part, run, store):
    a = part("A")
    Change.objects.update(closes=7)
    drain()
    assert "Closes #7" in a.round.message
    batch = run(a, until=reaches(a, "in_batch"))
    assert a.task.status == "in_batch" and "#7" not in git(store, "log", batch.branch)
