"""An instance for a command to use: the running one, or a temporary one that lasts until its last user leaves."""

import fcntl
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click
import psutil
from filelock import FileLock

from apps.core.failures import InfraFailure
from brabo.home import Home
from brabo.supervisor import presence

PAUSE_SECONDS = 0.1


@contextmanager
def running(home: Home, port: int = 0) -> Iterator[presence.Presence]:
    """Gives an instance. A temporary one listens on `port` or any free one, and stops even if its users are killed."""
    temporary: psutil.Process | None = None
    with presence.guest_book(home) as book:
        fcntl.flock(book, fcntl.LOCK_SH)
        try:
            with FileLock(home.path / "starting.lock"):
                while not (found := presence.find(home)) and presence.is_claimed(home):
                    time.sleep(PAUSE_SECONDS)
                if not found:
                    temporary = starting = _spawn(home, port)
                    found = _await(home, starting)
                elif found.temporary:
                    temporary = psutil.Process(found.pid)
            yield found
        finally:
            if temporary and presence.close_to_guests(book):
                _stop(temporary)


def _spawn(home: Home, port: int) -> psutil.Popen:
    with (home.logs / "temporary.log").open("w") as log:
        return psutil.Popen(
            [sys.executable, "-P", "-m", "brabo", "up", f"--port={port}", "--temporary"],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )


def _await(home: Home, process: psutil.Popen) -> presence.Presence:
    with (home.logs / "temporary.log").open() as progress:
        while True:
            ended, found = process.poll() is not None, presence.find(home)
            click.echo(progress.read(), err=True, nl=False)
            if found:
                return found
            if ended:
                raise InfraFailure("Brabo could not start, so nothing was done.")
            time.sleep(PAUSE_SECONDS)


def _stop(supervisor: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        supervisor.terminate()
        while supervisor.status() != psutil.STATUS_ZOMBIE:
            time.sleep(PAUSE_SECONDS)
