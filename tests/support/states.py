"""Stored states: what some steps did to the database and the folders, kept so that later tests need not repeat them."""

import inspect
import shutil
import subprocess
from contextlib import contextmanager
from copy import deepcopy
from functools import cache, wraps

import pytest
from django.conf import settings
from django.db import connection
from django.utils import timezone
from psycopg.sql import quote

FIRST_ID = 10_000_000
WORK_FOLDERS = ("mirrors", "checkouts")


def stored(play):
    """Makes a fixture whose body runs for the first test that asks for it. Later tests get back what it left.

    That is its rows, `tmp_path`, the mirrors and checkouts, and a deep copy of what it returned. A fixture behind it
    that holds state in memory, as `scripts` does, takes part by having `keep()` and `resume(kept)`.
    """
    signature = inspect.signature(play)

    @wraps(play)
    def fixture(*itself, request, stored_states, db, tmp_path, **others):
        given = others | {"request": request, "db": db, "tmp_path": tmp_path}
        given = {name: given[name] for name in signature.parameters if name in given}
        parameters = request.node.callspec.params if hasattr(request.node, "callspec") else {}
        made_from = fixtures_behind(request.node, request.fixturename)
        key = frozenset((inspect.unwrap(one.func).__code__, repr(parameters.get(one.argname))) for one in made_from)
        behind = {one.argname: one.cached_result[0] for one in made_from if one.cached_result}
        return stored_states.reach(key, lambda: play(*itself, **given), behind)

    names = dict.fromkeys([*signature.parameters, "request", "stored_states", "db", "tmp_path"])
    fixture.__signature__ = inspect.Signature(
        [inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in names]
    )
    fixture.is_stored = True
    return pytest.fixture(fixture)


def is_stored(definition):
    return hasattr(definition.func, "is_stored")


def fixtures_behind(test, name):
    """The definitions that a fixture rests on in this test, with its own and the autouse ones.

    A module or class that overrides one of them, such as `store`, thus gets a state of its own.
    """
    known, found = test._fixtureinfo.name2fixturedefs, set()
    names = [name, *(one for one in known if known[one][-1]._autouse)]
    while names:
        new = set(known.get(names.pop(), ())) - found
        found |= new
        names += [argument for one in new for argument in one.argnames]
    return found


class States:
    """The states that this test process has played.

    Each holds only the tables that its steps changed. The others keep what the test's own fixtures put there, such as
    the scripted model's address. The two fit together because these tests all get the same ids and the same `tmp_path`.
    """

    def __init__(self, folder):
        self.folder, self.tmp_path, self._states, self._due = folder, folder / "test", {}, []

    def reach(self, key, play, fixtures):
        """Calls `play`, or has the next `restore` bring back what it left the first time."""
        if state := self._states.get(key):
            self._due.append(state)
            for name, kept in state.memories.items():
                fixtures[name].resume(kept)
            return deepcopy(state.result)
        self.restore()
        before = _snapshot()
        result = play()
        self.restore()
        memories = {name: one.keep() for name, one in fixtures.items() if hasattr(type(one), "keep")}
        state = _State(before, deepcopy(result), memories, self.folder / str(len(self._states)))
        _copy(self.tmp_path, settings.BRABO_HOME, state.folder, state.folder)
        self._states[key] = state
        return result

    def restore(self):
        """Of states that build on each other, only the last one's folders and each table's last rows are written."""
        due, self._due = self._due, []
        if not due:
            return
        statements = {name: sql for state in due for name, sql in state.statements().items()}
        with connection.cursor() as cursor:
            cursor.execute(";".join(["SET LOCAL session_replication_role = replica", *statements.values()]))
        for folder in (self.tmp_path, *(settings.BRABO_HOME / one for one in WORK_FOLDERS)):
            shutil.rmtree(folder, ignore_errors=True)
        _copy(due[-1].folder / self.tmp_path.name, due[-1].folder, self.folder, settings.BRABO_HOME)
        # Brabo remembers which objects a mirror has until this says that it was made anew.
        for ready in settings.BRABO_HOME.glob("mirrors/*/brabo-ready"):
            ready.touch()


@contextmanager
def same_ids():
    """Each table counts from a number of its own, so that one table's id is never taken for another's."""
    usual = _sequences()
    _set_sequences({name: FIRST_ID + 10_000 * number for number, name in enumerate(usual)})
    yield
    _set_sequences(usual)


class _State:
    def __init__(self, before, result, memories, folder):
        self.changed = {name: value for name, value in _snapshot().items() if value != before[name]}
        self.result, self.memories, self.folder, self.stored_at = result, memories, folder, timezone.now()
        folder.mkdir()

    def statements(self):
        """The SQL for each table and sequence. Every moment moves on by the state's age, so no timer has run out."""
        age, found = quote(timezone.now() - self.stored_at), {}
        for name, value in self.changed.items():
            if columns := _columns().get(name):
                values = ", ".join(f"{column} + {age}" if is_moment else column for column, is_moment in columns)
                found[name] = f"DELETE FROM {name}; INSERT INTO {name} SELECT {values} FROM unnest({value}::{name}[])"
            else:
                found[name] = f"SELECT setval('{name}', greatest(last_value, {value})) FROM {name}"
        return found


def _copy(tmp_path, home, tmp_path_into, work_into):
    """Unlike shutil, `cp` keeps the files' owners."""
    subprocess.run(["cp", "-a", tmp_path, tmp_path_into], check=True)
    if work := [home / one for one in WORK_FOLDERS if (home / one).exists()]:
        subprocess.run(["cp", "-a", *work, work_into], check=True)


def _snapshot():
    """Each table's rows as an SQL literal, and each sequence's value."""
    each = (f"SELECT '{table}', quote_nullable(array_agg(_row)) FROM {table} AS _row" for table in _columns())
    with connection.cursor() as cursor:
        cursor.execute(" UNION ALL ".join(each))
        return dict(cursor.fetchall()) | _sequences()


@cache
def _columns():
    """Each table's columns, and whether each holds a moment."""
    found = {}
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT attrelid::regclass::text, quote_ident(attname), atttypid = 'timestamptz'::regtype FROM pg_attribute"
            " WHERE attrelid = ANY(%s::regclass[]) AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
            [connection.introspection.table_names()],
        )
        for table, *column in cursor.fetchall():
            found.setdefault(table, []).append(column)
    return found


def _sequences():
    with connection.cursor() as cursor:
        cursor.execute("SELECT sequencename, coalesce(last_value, 1) FROM pg_sequences ORDER BY 1")
        return dict(cursor.fetchall())


def _set_sequences(values):
    query = "SELECT setval(name, value) FROM unnest(%s::text[], %s::bigint[]) AS each (name, value)"
    with connection.cursor() as cursor:
        cursor.execute(query, [list(values), list(values.values())])
