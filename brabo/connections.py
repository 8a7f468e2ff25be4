"""Whether the database and Redis answer and, if not, the cause and the cure. Imports no Django."""

import time
from collections.abc import Callable
from typing import Any

import psycopg

from apps.core.failures import InfraFailure
from apps.core.text import one_line
from brabo.home import BAD_DATABASE_URL, Home

SECONDS = 3
RECOVERY_SECONDS = 300


def database(home: Home) -> psycopg.Connection[Any]:
    try:
        return psycopg.connect(home.database_url, connect_timeout=SECONDS, autocommit=True)
    except (psycopg.ProgrammingError, UnicodeError):
        # libpq's own message quotes the address, password included.
        raise InfraFailure(BAD_DATABASE_URL) from None
    except psycopg.OperationalError as error:
        raise _unreachable(home, "PostgreSQL", "" if home.embeds_database else "DATABASE_URL", error) from error


def check_database(home: Home) -> None:
    database(home).close()


def check_redis(home: Home) -> None:
    import redis  # Most commands never need it.

    try:
        with redis.Redis.from_url(home.redis_url, socket_timeout=SECONDS, socket_connect_timeout=SECONDS) as client:
            client.ping()
    except (ValueError, TypeError):
        raise InfraFailure(
            "REDIS_URL is malformed. Write it as redis://HOST:PORT/0, or unset it to use the embedded Redis."
        ) from None
    except redis.RedisError as error:
        raise _unreachable(home, "Redis", "" if home.embeds_redis else "REDIS_URL", error) from error


def reach(home: Home, check: Callable[[Home], None], embedded: bool) -> None:
    """Runs the check, and repeats it for an embedded server, which has just started and may be recovering."""
    deadline = time.monotonic() + RECOVERY_SECONDS
    while True:
        try:
            return check(home)
        except InfraFailure:
            if not embedded:
                raise
            if time.monotonic() > deadline:
                raise InfraFailure(f"An embedded server does not answer. The logs in {home.logs} say why.") from None
        time.sleep(0.05)


def _unreachable(home: Home, server: str, variable: str, error: Exception) -> InfraFailure:
    if not variable:
        return home.not_running()
    cause = one_line(str(error).partition("\n")[0], 300).rstrip(".")
    return InfraFailure(
        f"{server} at {variable} cannot be used: {cause}. Start that server or correct {variable},"
        " or unset it to use the embedded one."
    )
