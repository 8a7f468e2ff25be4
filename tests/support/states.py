"""Stored states: what some steps did to the database and the folders, kept so that later tests need not repeat them."""

import shutil
import subprocess
from contextlib import contextmanager
from functools import cache

from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone

FIRST_ID = 10_000_000
WORK_FOLDERS = ("mirrors", "checkouts")


class States:
    """A state is played once in each test process, by the first test that asks for it.

    It holds only the tables that its steps changed. The others keep what the test's own fixtures put there, such as
    the scripted model's address. The two fit together because these tests all get the same ids and the same `tmp_path`.
    """

    def __init__(self, folder):
        self.folder, self.tmp_path, self._states = folder, folder / "test", {}

    def reach(self, name, play):
        """Calls `play`, or restores what it left the first time. Gives what it returned then."""
        if name in self._states:
            state, result = self._states[name]
            state.restore()
        else:
            before = _rows()
            result = play()
            folders = [self.tmp_path, *(settings.BRABO_HOME / one for one in WORK_FOLDERS)]
            self._states[name] = _State(before, folders, self.folder / name), result
        return result


@contextmanager
def same_ids():
    """Each table counts from a number of its own, so that one table's id is never taken for another's."""
    usual = _sequences()
    _set_sequences({name: FIRST_ID + 10_000 * number for number, name in enumerate(usual)})
    yield
    _set_sequences(usual)


class _State:
    def __init__(self, before, folders, copies):
        self.rows = {table: rows for table, rows in _rows().items() if rows != before[table]}
        self.sequences, self.stored_at = _sequences(), timezone.now()
        self.copies = {folder: copies / folder.name for folder in folders if folder.exists()}
        copies.mkdir()
        for folder, copy in self.copies.items():
            _copy(folder, copy)

    def restore(self):
        """Every moment moves on by the state's age, so no timer has run out meanwhile."""
        age = timezone.now() - self.stored_at
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET LOCAL session_replication_role = replica")
            for table, rows in self.rows.items():
                cursor.execute(f"DELETE FROM {table}")
                with cursor.copy(f"COPY {table} FROM STDIN") as copy:
                    copy.write(rows)
                if moves := ", ".join(f'"{name}" = "{name}" + %(age)s' for name in _moments(table)):
                    cursor.execute(f"UPDATE {table} SET {moves}", {"age": age})
        now = _sequences()
        _set_sequences({name: max(value, now[name]) for name, value in self.sequences.items()})
        for folder, copy in self.copies.items():
            shutil.rmtree(folder, ignore_errors=True)
            _copy(copy, folder)
        # Brabo remembers which objects a mirror has until this says that it was made anew.
        for ready in settings.BRABO_HOME.glob("mirrors/*/brabo-ready"):
            ready.touch()


def _copy(source, target):
    """Unlike shutil, this keeps the files' owners."""
    subprocess.run(["cp", "-a", source, target], check=True)


def _rows():
    found = {}
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            with cursor.copy(f"COPY {table} TO STDOUT") as copy:
                found[table] = b"".join(copy)
    return found


@cache
def _moments(table):
    query = "SELECT attname FROM pg_attribute WHERE attrelid = %s::regclass AND atttypid = 'timestamptz'::regtype"
    with connection.cursor() as cursor:
        cursor.execute(query, [table])
        return [name for (name,) in cursor.fetchall()]


def _sequences():
    with connection.cursor() as cursor:
        cursor.execute("SELECT sequencename, coalesce(last_value, 1) FROM pg_sequences ORDER BY 1")
        return dict(cursor.fetchall())


def _set_sequences(values):
    query = "SELECT setval(name, value) FROM unnest(%s::text[], %s::bigint[]) AS each (name, value)"
    with connection.cursor() as cursor:
        cursor.execute(query, [list(values), list(values.values())])
