"""Names for Brabo's own branches. git cannot hold both `feature` and `feature/task-1`, so it gives way."""

from apps.repos.mirror import Mirror
from apps.repos.mirror_folder import BRANCHES


def is_blocked(mirror: Mirror, name: str) -> bool:
    """Whether another branch keeps one of this name from being made."""
    ref = f"{BRANCHES}/{name}"
    return any(ref.startswith(f"{other}/") or other.startswith(f"{ref}/") for other in mirror.refs)


def usable(mirror: Mirror, wanted: str) -> str:
    """The name itself, or with dashes for its slashes if it is blocked."""
    return wanted.replace("/", "-") if is_blocked(mirror, wanted) else wanted
