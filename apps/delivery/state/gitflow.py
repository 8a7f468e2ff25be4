"""Gitflow's branches."""

from collections.abc import Callable

DEV, QA = "dev", "qa"
STABLE_NAMES = ("main", "master", "trunk")


def stable(default_branch: str, exists: Callable[[str], object]) -> str:
    """Where promotions end. Some teams make `dev` their default branch."""
    if default_branch not in (DEV, QA):
        return default_branch
    return next(filter(exists, STABLE_NAMES), STABLE_NAMES[0])
