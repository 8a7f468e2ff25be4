"""The test process's PostgreSQL and Redis. The migrated database is made once, and copied until a migration changes."""

import hashlib
import shutil
import subprocess
from contextlib import contextmanager, suppress
from functools import cache

import psycopg
from django.db import connection
from filelock import FileLock

from brabo import ROOT, database
from brabo.embedded import servers
from tests.support.polling import wait_for

KEPT = ROOT / ".pytest_cache/database"
MADE_FROM = ("apps/*/migrations/*.py", "apps/core/append_only.py", "brabo/embedded/servers.py", "requirements.lock")
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
NOT_DURABLE = ["-F", "--wal_level=minimal", "--max_wal_senders=0", "--full_page_writes=off", "--synchronous_commit=off"]


@contextmanager
def running(home):
    _make_database(home)
    with _postgres(home), subprocess.Popen(servers.redis_command(home, print), **QUIET) as redis:
        try:
            yield
        finally:
            redis.terminate()
    shutil.rmtree(home.sockets)


def copy_database(folder):
    """Saves a Brabo on this data folder the migrations, which take longer than the rest of its start."""
    shutil.copytree(_kept(), folder / "postgres")


@cache
def _kept():
    files = sorted(file for pattern in MADE_FROM for file in ROOT.glob(pattern))
    return KEPT / hashlib.sha256(b"".join(bytes(file) + file.read_bytes() for file in files)).hexdigest()


def _make_database(home):
    KEPT.parent.mkdir(exist_ok=True)
    with FileLock(KEPT.with_suffix(".lock")):
        if _kept().exists():
            copy_database(home.path)
            return
        with _postgres(home):
            database.create_tables()
        shutil.rmtree(KEPT, ignore_errors=True)
        shutil.copytree(home.path / "postgres", KEPT / "draft").rename(_kept())


@contextmanager
def _postgres(home):
    def answers():
        with suppress(psycopg.OperationalError), psycopg.connect(home.database_url):
            return True

    with subprocess.Popen([*servers.postgres_command(home, print), *NOT_DURABLE], **QUIET):
        try:
            wait_for("PostgreSQL", answers)
            yield
        finally:
            connection.close()
            connection.close_pool()
            servers.stop_postgres(home)
