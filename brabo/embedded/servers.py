"""How to prepare, start and stop the embedded servers."""

import os
import shutil
import signal
import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from apps.core import conda
from apps.core.failures import InfraFailure
from brabo.home import Home

BUBBLEWRAP = ["bubblewrap"]
NOBODY = "65534"
Say = Callable[[str], None]


def _as_non_root(say: Say) -> list[str]:
    """The prefix by which root runs PostgreSQL, which refuses root, as another user inside a user namespace."""
    if os.getuid():
        return []
    bwrap = conda.ensure(BUBBLEWRAP, say) / "bin/bwrap"
    return [str(bwrap), "--dev-bind", "/", "/", "--die-with-parent", "--unshare-user", "--uid", NOBODY, "--gid", NOBODY]


def postgres_command(home: Home, say: Say) -> list[str]:
    """The command that starts the server. Creates the database on first use."""
    programs, data, wrapper = conda.ensure(conda.POSTGRESQL, say) / "bin", home.path / "postgres", _as_non_root(say)
    if not data.exists():
        say("Creating the database")
        draft = data.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        options = ["-U", "brabo", "-A", "trust", "-E", "UTF8", "--locale-provider=builtin", "--locale=C.UTF-8"]
        done = subprocess.run([*wrapper, programs / "initdb", "-D", draft, *options], capture_output=True, text=True)
        if done.returncode:
            raise InfraFailure(f"Could not create the database in {data}: {done.stderr.strip()}")
        draft.rename(data)
    sockets = str(home.make_sockets_folder())
    return [*wrapper, str(programs / "postgres"), "-D", str(data), "-k", sockets, "-h", "", "-p", "5432"]


def stop_postgres(home: Home) -> None:
    """Signals the server itself, if its pid works in this data folder. A signal to bubblewrap would not reach it."""
    data = home.path / "postgres"
    with suppress(FileNotFoundError, ValueError, psutil.Error):
        server = psutil.Process(int((data / "postmaster.pid").read_text().partition("\n")[0]))
        if server.name() == "postgres" and Path(server.cwd()) == data:
            server.send_signal(signal.SIGINT)


def clear_postgres_locks(home: Home) -> None:
    """Removes the lock files. After a crash their pid may be another program's, and PostgreSQL would not start.

    It still will not start beside a process that is attached to the old server's shared memory.
    """
    stop_postgres(home)
    (home.path / "postgres/postmaster.pid").unlink(missing_ok=True)
    (home.sockets / ".s.PGSQL.5432.lock").unlink(missing_ok=True)


def redis_command(home: Home, say: Say) -> list[str]:
    server = conda.ensure(conda.REDIS, say) / "bin/redis-server"
    socket = home.make_sockets_folder() / "redis.sock"
    return [str(server), "--port", "0", "--unixsocket", str(socket), "--save", "", "--loglevel", "warning"]
