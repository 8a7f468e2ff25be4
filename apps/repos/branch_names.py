"""Names for Brabo's own branches. git cannot hold both `feature` and `feature/task-1`, so it gives way."""

from apps.repos.mirror import BRANCHES, Mirror


def is_blocked(mirror: Mirror, name: str) -> bool:
    """Whether another branch keeps one of this name from being made."""
    family = f"{BRANCHES}/{name.partition('/')[0]}"
    others = mirror.git("for-each-ref", "--format=%(refname:lstrip=3)", family).text.split("\n")
    return any(name.startswith(f"{other}/") or other.startswith(f"{name}/") for other in others)


def usable(mirror: Mirror, wanted: str) -> str:
    """The name itself, or with dashes for its slashes if it is blocked."""
    return wanted.replace("/", "-") if is_blocked(mirror, wanted) else wanted
