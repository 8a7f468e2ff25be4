"""Whether an instance runs on a data folder, and where. The kernel's file locks tell, so a crash leaves no lie."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from typing import IO

from filelock import FileLock, Timeout

from apps.core.failures import InfraFailure
from brabo.home import Home


@dataclass(frozen=True)
class Presence:
    url: str
    pid: int
    temporary: bool


def _lock(home: Home) -> FileLock:
    return FileLock(home.path / "instance.lock")


@contextmanager
def claim(home: Home) -> Iterator[None]:
    """Makes this process the folder's only supervisor."""
    lock, file = _lock(home), home.path / "instance.json"
    try:
        lock.acquire(timeout=2)
    except Timeout:
        other = find(home)
        where = f", at {other.url} (process {other.pid})" if other else ""
        raise InfraFailure(
            f"Brabo is already running on the data folder {home.path}{where}. `brabo sign-in` prints a link to it."
            " For a second instance, set another BRABO_HOME and --port."
        ) from None
    try:
        file.unlink(missing_ok=True)
        yield
    finally:
        file.unlink(missing_ok=True)
        lock.release()


def announce(home: Home, url: str, temporary: bool) -> None:
    """Writes where the instance listens, once it is ready."""
    draft = home.path / "instance.new"
    draft.write_text(json.dumps(asdict(Presence(url, os.getpid(), temporary))))
    draft.replace(home.path / "instance.json")


def is_claimed(home: Home) -> bool:
    with suppress(Timeout), _lock(home).acquire(blocking=False):
        return False
    return True


def find(home: Home) -> Presence | None:
    with suppress(FileNotFoundError):
        if is_claimed(home):
            return Presence(**json.loads((home.path / "instance.json").read_text()))
    return None


def required(home: Home) -> Presence:
    if found := find(home):
        return found
    raise home.not_running()


def guest_book(home: Home) -> IO[bytes]:
    """Opens the file on which each command that uses the instance holds a shared lock."""
    return (home.path / "guests.lock").open("ab")


def close_to_guests(book: IO[bytes]) -> bool:
    """True if no other command uses the instance. New ones then wait until `book` is closed."""
    with suppress(BlockingIOError):
        fcntl.flock(book, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False
