"""Transactions that hold a lock. They are taken in one order: project, session, the rest."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from django.db import connection, transaction

LOCK = "SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))"


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Holds a named lock in a transaction. If one is in progress, the lock lasts until that one ends."""
    with transaction.atomic():
        with connection.cursor() as cursor:
            cursor.execute(LOCK, [name])
        yield


def project_lock(project_id: int) -> AbstractContextManager[None]:
    return locked(f"project:{project_id}")


def name_of_session(session_id: int) -> str:
    return f"session:{session_id}"


def session_lock(session_id: int) -> AbstractContextManager[None]:
    return locked(name_of_session(session_id))


def release_connection() -> None:
    """Gives this thread's connection back to the pool. Call it before a model call, a command or a host request."""
    if not connection.in_atomic_block:
        connection.close()
