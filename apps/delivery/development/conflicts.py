"""Keeps track of the commits of others that were merged into a task's work."""

from apps.delivery.models import Change
from apps.repos import merges, names
from apps.repos.merges import Conflict
from apps.repos.mirror import Mirror


def remember(change: Change, mirror: Mirror, ours: str, theirs: str, *, source: str) -> list[Conflict]:
    """Notes that `theirs`, from branch `source`, was merged into the work. Gives the conflicts. It does not save."""
    noted = {"ours": ours, "theirs": theirs, "source": source, "pushed": source == change.branch, "settled": []}
    change.merged_in = [*change.merged_in, noted]
    return merges.trial(mirror, ours, theirs).conflicts


def settle(change: Change, mirror: Mirror, pushed: str) -> None:
    """Leaves to a person the files that their push changes after a merge. It saves nothing."""
    if change.merged_in and (before := change.published or change.head):
        paths = merges.differing(mirror.entries(before), mirror.entries(pushed))
        for noted in change.merged_in:
            noted["settled"] = sorted({*noted["settled"], *map(names.to_text, paths)})
