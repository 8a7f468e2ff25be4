"""What a task's author changed between two of its rounds."""

from apps.delivery.models import Round
from apps.repos import diffs, merges
from apps.repos.changes import FileDiff
from apps.repos.mirror import Mirror


def diff(mirror: Mirror, round: Round, since: Round | None) -> list[FileDiff]:
    """The round's changes since an earlier round, or with none, since its base.

    The earlier commit is first carried onto this round's base, so that the target's newer lines are nobody's edits.
    Where the two conflict, the diff starts from git's markers, and so shows how that was resolved.
    """
    start = since.commit if since else round.base
    if since and since.base != round.base:
        start = merges.trial(mirror, since.commit, round.base, base=since.base).tree
    return diffs.diff(mirror, start, round.commit)
