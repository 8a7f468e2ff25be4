"""The database for the time of a backup or a restore, and PostgreSQL's own programs on it. Imports no Django."""

import fcntl
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from psycopg.conninfo import conninfo_to_dict, make_conninfo

from apps.core import conda
from apps.core.failures import InfraFailure
from apps.core.text import one_line
from brabo import connections
from brabo.embedded.servers import Say
from brabo.home import Home
from brabo.supervisor import presence, programs
from brabo.supervisor.child import Child


@contextmanager
def answering(home: Home, say: Say) -> Iterator[None]:
    """Starts the embedded server, and nothing else, unless an instance runs it. A temporary one then stays up."""
    with presence.guest_book(home) as book:
        fcntl.flock(book, fcntl.LOCK_SH)
        while not (running := presence.find(home)) and presence.is_claimed(home):
            time.sleep(0.1)
        if running or not home.embeds_database:
            connections.check_database(home)
            yield
            return
        with presence.claim(home):
            server = Child(home, programs.postgres(home, say))
            try:
                _await(home, server)
                yield
            finally:
                server.ask_to_stop()
                server.finish()
                shutil.rmtree(home.sockets, ignore_errors=True)


def _await(home: Home, server: Child) -> None:
    """Waits for the server to answer, and fails at once if it ends, as on a full disk: nothing starts it again."""

    def answers_or_has_ended(home: Home) -> None:
        if server.process.poll() is None:
            connections.check_database(home)

    connections.reach(home, answers_or_has_ended, embedded=True)
    if server.process.poll() is not None:
        server.ask_to_stop()
        server.finish()
        said = one_line(" ".join(list(server.last_lines)[-4:]), 600)
        raise InfraFailure(
            f"The database could not start. Check that the disk of {home.path} has room. It says: {said}"
        )


def failure(what: str, error: Exception) -> InfraFailure:
    said = one_line(str(error), 300).rstrip(".")
    return InfraFailure(f"{what} failed, because of the database: {said}. Check that its disk has room, then retry.")


def version(home: Home) -> int:
    with connections.database(home) as server:
        return server.info.server_version // 10_000


def tables(home: Home) -> set[str]:
    with connections.database(home) as server:
        return {name for (name,) in server.execute("SELECT tablename FROM pg_tables WHERE schemaname = current_schema")}


def dump(home: Home, file: Path, say: Say) -> None:
    _run(home, say, "pg_dump", "--format=custom", f"--file={file}")


def load(home: Home, file: Path, say: Say) -> None:
    _run(home, say, "pg_restore", "--single-transaction", str(file))


def _run(home: Home, say: Say, name: str, *options: str) -> None:
    """Runs a program of the server's own version, and gives it the password where other users cannot see it."""
    program = conda.ensure([f"postgresql={version(home)}"], say) / "bin" / name
    address = conninfo_to_dict(home.database_url)
    password = {"PGPASSWORD": str(address.pop("password"))} if "password" in address else {}
    portable = ["--no-owner", "--no-privileges", "--no-comments", "--no-password"]
    command = [str(program), f"--dbname={make_conninfo('', **address)}", *portable, *options]
    done = subprocess.run(command, env=os.environ | password, capture_output=True, text=True, errors="replace")
    if done.returncode:
        if "No space left on device" in done.stderr:
            raise InfraFailure(f"A disk is full, so {name} could not finish. Free some space, then retry.")
        raise InfraFailure(f"{name} failed: {one_line(done.stderr, 600)}")
