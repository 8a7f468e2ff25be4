"""Drop undoes one task, and nobody else's work."""

import pytest
from django.urls import reverse

from apps.delivery.batches import control
from apps.delivery.commands import reviews, takeover, tasks
from apps.delivery.models import Batch, Change
from tests.delivery.batches.test_batches import (
    GIVES_UP,
    files,
    pull_of,
    writes,
)
from tests.support.model import together
from tests.support.repos import commit, git
from tests.support.shop import DONE, write
from tests.support.waiting import drain


@pytest.mark.parametrize(("how", "dropped", "left"), [("merge", "B", "AM"), ("rebase", "A", "BM")])
def test_the_targets_commits_that_a_person_brought_in_stay(part, run, owner, store, tmp_path, how, dropped, left):
    works = {"A": part("A")}
    batch = run(works["A"])
    works["B"] = b = part("B", dev=[GIVES_UP])
    control.add(owner, batch, [b.pk])
    b.do(takeover.take_over)
    commit(store, {"M": "newer"})
    git(tmp_path, "clone", "-q", "-b", batch.branch, store, clone := tmp_path / "mine")
    commit(clone, {"B": "by hand"})
    git(clone, how, "origin/main")
    git(clone, "push", "-q", "origin", f"HEAD:refs/heads/{b.task.change.branch}")
    b.do(takeover.hand_back)
    assert b.task.status == "in_batch"
    control.drop(owner, batch, works[dropped].pk)
    drain()
    pull_of(owner, batch).approve("git_merge")
    assert files(store) == set(left)


def test_a_drop_from_the_page_keeps_what_the_target_changed_and_deleted(part, run, owner, store, tmp_path, client_of):
    commit(store, {"list": "1\n2\n3\n4\n5\n", "old": "x\n"})
    batch, b = run(part("A")), part("B", dev=[GIVES_UP])
    control.add(owner, batch, [b.pk])
    b.do(takeover.take_over)
    commit(store, {"list": "1\n2\n3\n4\nmain\n", "old": None})
    git(tmp_path, "clone", "-q", "-b", batch.branch, store, clone := tmp_path / "mine")
    commit(clone, {"B": "by hand", "list": "B\n2\n3\n4\n5\n"})
    git(clone, "rebase", "origin/main")
    git(clone, "push", "-q", "origin", f"HEAD:refs/heads/{b.task.change.branch}")
    b.do(takeover.hand_back)
    assert b.task.status == "in_batch"
    commit(store, {"later": "x\n"})
    client_of(owner).post(reverse("batch-drop", args=[batch.pk]), {"task": b.pk})
    drain()
    pull_of(owner, batch).approve("git_merge")
    assert b.task.status == "cancelled" and files(store) == {"A", "later", "list"}
    assert git(store, "show", "main:list") == "1\n2\n3\n4\nmain"


@pytest.mark.parametrize("how", ["rebase", "squash"])
def test_tasks_are_merged_with_a_branch_that_a_person_rewrote_if_it_has_them(part, run, owner, store, tmp_path, how):
    a, b = part("A"), part("B")
    pull = pull_of(owner, batch := run(a, b))
    pull.do(takeover.take_over)
    commit(store, {"M": "newer"})
    git(tmp_path, "clone", "-q", "-b", batch.branch, store, clone := tmp_path / "mine")
    git(clone, "rebase", "origin/main")
    if how == "squash":
        git(clone, "reset", "--soft", "origin/main")
    commit(clone, {"B": None} if how == "squash" else {"B": "reworded"})
    git(clone, "push", "-qf", "origin", "HEAD")
    pull.do(takeover.hand_back)
    pull.approve("git_merge")
    assert (a.task.status, b.task.status) == ("merged", "ready_to_publish" if how == "squash" else "merged")


def test_dropped_work_does_not_come_back_in_a_rebased_copy(part, run, owner, store, tmp_path):
    commit(store, {"list": "1\n2\n"})
    a = part("A", dev=[together(write("A", "a\n"), write("list", "A\n2\n"), DONE)])
    batch, b = run(a), part("B", dev=[writes("list", "1\nB\n")])
    control.add(owner, batch, [b.pk])
    b.do(takeover.take_over)
    commit(store, {"M": "newer"})
    git(tmp_path, "clone", "-q", "-b", batch.branch, store, clone := tmp_path / "mine")
    commit(clone, {"list": "A\nB\n"})
    git(clone, "rebase", "origin/main")
    git(clone, "push", "-q", "origin", f"HEAD:refs/heads/{b.task.change.branch}")
    control.drop(owner, batch, a.pk)
    drain()
    b.do(takeover.hand_back)
    assert b.task.status == "in_batch" and files(store, batch.branch) == {"M", "list"}


def test_a_reviews_fix_goes_with_the_lines_that_it_fixed_and_stays_elsewhere(part, run, owner, store):
    commit(store, {"list": "1\n2\n3\n4\n"})
    a = part("A", dev=[together(write("A", "a\n"), write("list", "1\nA\n3\n4\n"), DONE)])
    fix = together(write("A", "fixed\n"), write("list", "1\nA fixed\n3 fixed\n4\n"), write("B", "fixed\n"), DONE)
    batch = run(a, part("B"), dev=[fix])
    pull_of(owner, batch).do(reviews.request_changes, None, "Fix both.")
    control.drop(owner, batch, a.pk)
    drain()
    assert "went with it, in A, list." in git(store, "log", "-1", "--format=%b", batch.branch)
    pull_of(owner, batch).approve("git_merge")
    assert files(store) == {"B", "list"} and git(store, "show", "main:list", "main:B") == "1\n2\n3 fixed\n4\nfixed"


def test_where_the_task_conflicted_with_the_target_the_targets_version_is_left(part, run, owner, store):
    a = part("A")
    pull = pull_of(owner, batch := run(a, part("B"), dev=[writes("A", "both\n")]))
    commit(store, {"A": "theirs\n"})
    pull.approve("git_merge")
    control.drop(owner, batch, a.pk)
    drain()
    pull.approve("git_merge")
    assert files(store) == {"A", "B"} and git(store, "show", "main:A") == "theirs"


@pytest.mark.parametrize("dev", [writes("A"), GIVES_UP])
def test_a_batch_with_nothing_left_ends(part, run, owner, dev):
    a = part("A", dev=[dev])
    batch = run(a)
    if dev is GIVES_UP:
        tasks.cancel(owner, a.task)
    else:
        control.drop(owner, batch, a.pk)
    drain()
    assert Batch.objects.get().status == "cancelled"


def test_a_task_that_joins_after_committing_closes_no_issue(part, run, store):
    a = part("A")
    Change.objects.update(closes=7)
    drain()
    assert "Closes #7" in a.round.message
    batch = run(a)
    assert a.task.status == "in_batch" and "#7" not in git(store, "log", batch.branch)
