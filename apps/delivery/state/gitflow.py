"""Gitflow's branches."""

from collections.abc import Callable

DEV, QA = "dev", "qa"
STABLE_NAMES = ("main", "master", "trunk")


def stable(default_branch: str, exists: Callable[[str], object]) -> str:
    """The branch where promotions end. It is not always the default one, which some teams make `dev`."""
    if default_branch not in (DEV, QA):
        return default_branch
    return next(filter(exists, STABLE_NAMES), STABLE_NAMES[0])
