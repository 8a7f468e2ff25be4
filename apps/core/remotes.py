"""The calls to repositories and git hosts that this process has under way, so that a slow one holds up no other."""

from collections.abc import Iterator
from contextlib import contextmanager

from apps.core import leases
from apps.core.failures import HostBusy
from apps.core.remote_call import Call

MOST_SLOW_CALLS = 8
RETRY_SECONDS = 5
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
