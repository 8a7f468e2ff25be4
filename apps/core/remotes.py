"""The calls to repositories and git hosts that this process has under way, so that a slow one holds up no other."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from apps.core import leases
from apps.core.failures import HostBusy

SLOW_SECONDS = 1.0
SILENT_SECONDS = 5.0
MOST_SLOW_CALLS = 8
RETRY_SECONDS = 5


@dataclass(eq=False)
class Call:
    remote: str
    began_at: float = field(default_factory=time.monotonic)
    heard_at: float = field(default_factory=time.monotonic)
    is_heard: bool = False
    """The remote has given a sign of life."""

    @property
    def is_slow(self) -> bool:
        return time.monotonic() - self.began_at > SLOW_SECONDS

    @property
    def is_silent(self) -> bool:
        return time.monotonic() - self.heard_at > SILENT_SECONDS

    def hear(self) -> None:
        self.heard_at, self.is_heard = time.monotonic(), True


_under_way: set[Call] = set()


@contextmanager
def calling(remote: str) -> Iterator[Call]:
    """Marks the thread as waiting for a remote. If that takes long, the worker gives its job's place to another.

    Raises `HostBusy` when the remote keeps enough threads waiting already.
    """
    if sum(call.remote == remote and call.is_slow for call in list(_under_way)) >= MOST_SLOW_CALLS:
        raise HostBusy(f"{remote} has yet to answer Brabo's earlier requests.", RETRY_SECONDS)
    call, lease = Call(remote), leases.current.get()
    _under_way.add(call)
    if lease:
        lease.call = call
    try:
        yield call
    finally:
        _under_way.remove(call)
        if lease:
            lease.call = None
