"""A batch's own branch. It only ever moves forwards."""

from contextlib import suppress

from apps.core.failures import InfraFailure
from apps.delivery.models import Batch, Task
from apps.repos import merges, names, publishing
from apps.repos.mirror import Mirror


def prepare(task: Task, mirror: Mirror) -> None:
    """Makes the branch, and gives it whatever the task needs of the real target. Call after a fetch."""
    batch = task.batch
    if not batch or not (theirs := mirror.tip(batch.target)):
        return
    if not mirror.tip(batch.branch) and not batch.tasks.filter(status=Task.Status.IN_BATCH).exists():
        with suppress(publishing.Diverged):
            publishing.push(mirror, batch.branch, theirs)
    merged = task.after.filter(status=Task.Status.MERGED).values_list("change__merged_commit", flat=True)
    needed = [commit for commit in [task.change.base, *merged] if commit and mirror.is_ancestor(commit, theirs)]
    while (ours := mirror.tip(batch.branch)) and not all(mirror.is_ancestor(commit, ours) for commit in needed):
        with suppress(publishing.TargetMoved):
            publishing.advance(mirror, batch.branch, ours, _caught_up(batch, mirror, ours, theirs))


def _caught_up(batch: Batch, mirror: Mirror, ours: str, theirs: str) -> str:
    if mirror.is_ancestor(ours, theirs):
        return theirs
    merge = mirror.merge(ours, theirs)
    if merge.conflicts:
        raise InfraFailure(
            f"It builds on newer work in {batch.target}, which conflicts with the batch in "
            f"{names.listed(merge.conflicts)}. Merge {batch.target} into {batch.branch}, then retry."
        )
    return mirror.commit(
        merge.tree, [ours, theirs], author="brabo", message=f"Merge {batch.target} into {batch.branch}"
    )


def copied_into(task: Task, mirror: Mirror, pushed: str) -> list[str]:
    """The batch's commits whose changes a person's branch holds without their history, as a rebase leaves them.

    They must become its parents again. Otherwise other tasks' work would count as this one's, and outlast their drop.
    """
    batch = task.batch
    if not batch or not (tip := mirror.tip(batch.branch)):
        return []
    found: list[str] = []
    joined, tree = pushed, mirror.tree(pushed)
    target = list(filter(None, [mirror.tip(batch.target)]))
    theirs = set(_authored(mirror, pushed, [tip, *target]).values())
    for commit, authored in _authored(mirror, tip, [pushed, *target]).items():
        # A copy is known by its authorship even if the task went on to change its lines, and by its lines if squashed.
        is_copy = authored in theirs and task.change.base and mirror.is_ancestor(commit, task.change.base)
        if is_copy or merges.trial(mirror, joined, commit) == merges.Trial(tree, []):
            found = [*(one for one in found if not mirror.is_ancestor(one, commit)), commit]
            joined = merges.stand_in(mirror, tree, pushed, *found)
    return found


def holds(mirror: Mirror, head: str, task: Task) -> bool:
    """Whether `head` has the task's commit, or the copy of it that a rebase or a squash of the branch leaves."""
    base, commit = task.change.base, task.change.published
    if mirror.is_ancestor(commit, head):
        return True
    if _authored(mirror, commit, [base]).get(commit) in _authored(mirror, head, [commit]).values():
        return True
    return merges.trial(mirror, head, commit, base=base) == merges.Trial(mirror.tree(head), [])


def _authored(mirror: Mirror, head: str, known: list[str]) -> dict[str, bytes]:
    """What a rebase keeps of each commit that leads to `head` and to none of `known`, oldest first."""
    rows = mirror.git("log", "--topo-order", "--reverse", "-z", "--format=%H%an %at %B", head, "--not", *known).fields
    return {row[:40].decode(): row[40:] for row in rows}
