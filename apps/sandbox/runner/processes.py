"""Finding, signalling and measuring the sandbox's processes."""

import os
from contextlib import suppress

CONTAINED = os.getpid() == 1


def signal_group(group: int, number: int) -> bool:
    """Signals a process group, and says whether it exists."""
    try:
        os.killpg(group, number)
    except OSError:
        return False
    return True


def signal_all(number: int) -> None:
    """Signals every other process of a contained sandbox."""
    if CONTAINED:
        with suppress(ProcessLookupError):
            os.kill(-1, number)


def others() -> list[str]:
    """The ids of all processes but the first."""
    return [name for name in os.listdir("/proc") if name.isdigit() and name != "1"]


def signal_each(pids: set[int], number: int) -> None:
    for pid in pids:
        with suppress(OSError):
            os.kill(pid, number)


def _lineage(pid: str) -> tuple[int, int]:
    """Its parent and its session, or zeros once it has ended."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as facts:
            state, parent, _, session = facts.read().rpartition(b")")[2].split()[:4]
    except (OSError, ValueError):
        return 0, 0
    return (0, 0) if state == b"Z" else (int(parent), int(session))


def parent_of(pid: str) -> int:
    return _lineage(pid)[0]


def family(session: int, mark: bytes) -> set[int]:
    """The processes in a session or with a mark, and their descendants. macOS has no /proc to find them in."""
    found: set[int] = set()
    children: dict[int, list[int]] = {}
    for pid in others() if os.path.isdir("/proc") else []:
        parent, its_session = _lineage(pid)
        children.setdefault(parent, []).append(int(pid))
        if (session and its_session == session) or _is_marked(pid, mark):
            found.add(int(pid))
    pending = list(found)
    while pending:
        pending += (more := children.pop(pending.pop(), []))
        found.update(more)
    return found


def _is_marked(pid: str, mark: bytes) -> bool:
    try:
        with open(f"/proc/{pid}/environ", "rb") as variables:
            return mark in variables.read()
    except OSError:
        return False


def memory_of_all(pids: list[str]) -> int:
    """Their memory in bytes. Shared memory shows in each process that maps it, so only the largest share counts."""
    each = [_memory_of(pid) for pid in pids]
    return (sum(private for private, _ in each) + max(shared for _, shared in each)) << 10


def _memory_of(pid: str) -> tuple[int, int]:
    """Private and shared, in KiB."""
    try:
        with open(f"/proc/{pid}/status", "rb") as facts:
            words = facts.read().rpartition(b"\nRssAnon:")[2].split()
        return int(words[0]), int(words[words.index(b"RssShmem:") + 1])
    except (OSError, ValueError, IndexError):
        return 0, 0
