"""The programs that make up an instance."""

import socket
import sys
from collections.abc import Callable

from brabo.embedded import servers
from brabo.home import Home
from brabo.supervisor.child import Program

PYTHON = (sys.executable, "-m")


def postgres(home: Home, say: servers.Say) -> Program:
    return Program(
        "postgres",
        servers.postgres_command(home, say),
        before_start=lambda: servers.clear_postgres_locks(home),
        ask_to_stop=lambda: servers.stop_postgres(home),
        grace_seconds=20,
    )


def embedded(home: Home, say: servers.Say) -> list[Program]:
    """Downloads the servers and creates the database on first use."""
    needed = [postgres(home, say)] if home.embeds_database else []
    if home.embeds_redis:
        needed.append(Program("redis", servers.redis_command(home, say), {"LC_ALL": "C"}))
    return needed


def web(listener: socket.socket) -> Program:
    return Program("web", [*PYTHON, "brabo.processes.web", str(listener.fileno())], descriptors=[listener.fileno()])


def worker(intercept: Callable[[str], bool]) -> Program:
    return Program("worker", [*PYTHON, "brabo.processes.worker"], intercept=intercept)


def flower() -> Program:
    return Program("flower", [*PYTHON, "brabo.processes.flower"], grace_seconds=0)
