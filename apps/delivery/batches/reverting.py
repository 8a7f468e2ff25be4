"""Takes a dropped task's work off its batch's branch, and nobody else's.

It builds the branch twice from the task's own starting point, with the task and without it, and gives both the target's
commits and the other tasks. Whatever more the real branch has came from reviews of the pull request. That stays, except
where it changes the lines that go.
"""

from apps.delivery.development import commits
from apps.delivery.models import Batch, Task
from apps.repos import merges, names
from apps.repos.mirror import Mirror


class Entangled(Exception):
    """A task's work cannot be reverted, because work that stays changed the same lines."""

    def __init__(self, task: Task, clashes: set[merges.Clash]) -> None:
        paths = names.listed(sorted({clash.path for clash in clashes}))
        super().__init__(f"Other work in the batch changed the same lines as “{task.title}”, in {paths}.")


def revert_commit(mirror: Mirror, batch: Batch, tip: str, target: str, dropped: list[Task]) -> str:
    """The batch's `tip` with a commit on top that reverts each task, the latest first. Nothing is pushed."""
    landed = list(batch.tasks.filter(status=Task.Status.IN_BATCH).select_related("change").order_by("moved_at", "pk"))
    for task in [one for one in reversed(landed) if one in dropped]:
        landed.remove(task)
        tree, fixes = _revert(mirror, task, landed, tip, target)
        message = f"Revert “{commits.without_host_keywords(commits.title(task))}”\n\nIt was dropped from the batch."
        if fixes:
            message += (
                f"\nLater fixes to its lines went with it, in {commits.without_host_keywords(names.listed(fixes))}."
            )
        tip = mirror.commit(tree, [tip], author="brabo", message=message)
    return tip


def _revert(mirror: Mirror, task: Task, kept: list[Task], tip: str, target: str) -> tuple[str, list[str]]:
    """The tip's files without the task, and those in which a later fix to its lines was undone as well."""
    absent, resolved = _starting_point(mirror, task, target)
    if resolved:
        raise Entangled(task, resolved)
    present = task.change.published
    others = [one for one in kept if not mirror.is_ancestor(one.change.published, task.change.base)]
    steps, own = [], merges.differing(mirror.entries(absent), mirror.entries(present))
    for other in others:
        before, resolved = _starting_point(mirror, other, target)
        if blended := {clash for clash in resolved if names.to_bytes(clash.path) in own}:
            raise Entangled(task, blended)
        steps.append((before, other.change.published))
    had, has = mirror.merge_base(present, target), mirror.merge_base(tip, target)
    for before, after in [(had, has), *steps] if had and has and had != has else steps:
        present, anyway = merges.overlay(mirror, present, after, base=before)
        absent, clashes = merges.overlay(mirror, absent, after, base=before)
        # What clashes in both is not this task's doing, and the tip has its resolution.
        if clashes - anyway:
            raise Entangled(task, clashes - anyway)
    tree, undone = merges.overlay(mirror, absent, tip, base=present)
    return tree, sorted({clash.path for clash in undone})


def _starting_point(mirror: Mirror, task: Task, target: str) -> tuple[str, set[merges.Clash]]:
    """The files that the task's own work changes: its base, with what a person merged or rebased in from the target.

    Also where those two clash, since the task's commits then hold the only resolution.
    """
    base, newest = task.change.base, mirror.merge_base(task.change.published, target)
    if not newest or not (shared := mirror.merge_base(base, newest)) or shared == newest:
        return base, set()
    return merges.overlay(mirror, newest, base, base=shared)
