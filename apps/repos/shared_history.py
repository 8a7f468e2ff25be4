"""Whether a repository at another address is the project's own."""

import tempfile
from collections.abc import Collection
from contextlib import suppress

from apps.core.failures import InfraFailure
from apps.repos.mirror import Mirror
from apps.repos.process import git
from apps.repos.source import Source


def shares_history(project_id: int, source: Source, known: Collection[str]) -> bool:
    """True if it has a commit of the mirror's or a `known` one, or if Brabo never saw a commit to compare.

    Nothing of it enters the mirror.
    """
    ours = set(known)
    with suppress(InfraFailure):
        ours.update(Mirror.of(project_id).git("rev-list", "--remotes").text.split())
    if not ours or ours.intersection(source.reach("/", "ls-remote", ["--heads"]).text.split()):
        return True
    with tempfile.TemporaryDirectory() as folder:
        source.reach(folder, "clone", ["--quiet", "--bare", "--no-local", "--template=", "--filter=tree:0"], ["."])
        return not ours.isdisjoint(git(folder, "rev-list", "--branches").text.split())
