"""Turns a host's rate limit or outage, or a person's work in the way, into a wait."""

from collections.abc import Iterator
from contextlib import contextmanager

from apps.core.leases import Wait
from apps.repos.hosts.interface import HostBusy
from apps.repos.publishing import WorkingCopyBusy

WORKING_COPY_SECONDS = 3


@contextmanager
def with_repository() -> Iterator[None]:
    try:
        yield
    except HostBusy as busy:
        raise Wait.for_host(busy) from None
    except WorkingCopyBusy as busy:
        raise Wait(f"the working copy. {busy}", seconds=WORKING_COPY_SECONDS) from None
