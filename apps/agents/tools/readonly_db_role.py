"""The PostgreSQL role under which agents' queries run. It cannot log in or write, and reads only allowed tables."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.apps import apps
from django.core.management import CommandError
from django.db import DEFAULT_DB_ALIAS, ProgrammingError, connections, transaction
from django.db.models import Model
from psycopg import sql

from apps.core.failures import InfraFailure

ALLOWED: set[type[Model]] = set()
"""Filled by the read tools' declarations."""
LONGEST_NAME = 63

_STANDING = """
SELECT oid IS NOT NULL, rolcanlogin OR rolsuper, has_schema_privilege(oid, current_schema(), 'USAGE'),
    pg_has_role(oid, CASE WHEN current_setting('server_version_num')::int < 160000 THEN 'MEMBER' ELSE 'SET' END),
    current_user, current_schema()
FROM (SELECT) AS one LEFT JOIN pg_roles ON rolname = %s
"""
_PRIVILEGES = """
SELECT relname, has_any_column_privilege(reader.oid, pg_class.oid, 'SELECT'),
    has_table_privilege(reader.oid, pg_class.oid, 'INSERT, UPDATE, DELETE, TRUNCATE')
FROM pg_class LEFT JOIN pg_roles AS reader ON rolname = %s
WHERE relnamespace = quote_ident(current_schema())::regnamespace AND relname = ANY(%s) ORDER BY relname
"""


class NoReader(InfraFailure, CommandError):
    """The role cannot be set up. `manage.py migrate` prints this with no traceback."""


def name(using: str = DEFAULT_DB_ALIAS) -> str:
    """This installation's own role. With a shared one, each installation's user could read the others' tables."""
    whole = f"brabo_reader_{connections[using].settings_dict['NAME']}"
    if len(whole.encode()) <= LONGEST_NAME:
        return whole
    return f"brabo_reader_{hashlib.sha256(whole.encode()).hexdigest()[:16]}"


def tables() -> set[str]:
    """The tables of the allowed models, and those that link two of them."""
    links = (field for model in ALLOWED for field in model._meta.many_to_many if field.related_model in ALLOWED)
    return {model._meta.db_table for model in ALLOWED} | {field.m2m_db_table() for field in links}


@contextmanager
def reading(using: str = DEFAULT_DB_ALIAS) -> Iterator[None]:
    """Runs the queries inside it as the role. It ends by rolling back, which restores an outer transaction's role."""
    with transaction.atomic(using):
        with connections[using].cursor() as cursor:
            # "$user" in the search path would come to mean the reader.
            cursor.execute(
                "SELECT set_config('search_path', quote_ident(current_schema()), true);"
                f" SET LOCAL transaction_read_only = on; SET LOCAL ROLE {_quoted(name(using))}"
            )
        yield
        transaction.set_rollback(True, using)


def provide(using: str = DEFAULT_DB_ALIAS, **unused: Any) -> None:
    """Makes the role and its grants what they should be. Runs after each `migrate`, and at each start."""
    with transaction.atomic(using), connections[using].cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(hashtextextended('reader', 0))")
        for _ in range(2):  # What a new role gets from PUBLIC shows only once it exists.
            for statement in _still_needed(using):
                with suppress(ProgrammingError), transaction.atomic(using):
                    cursor.execute(statement)
        left = _still_needed(using)
    if left:
        database = connections[using].settings_dict["NAME"]
        raise NoReader(
            "Agents read the database under a role of their own, and this database user cannot set it up. "
            f"Have an administrator run this in the database {database}, then try again:\n\n"
            + "\n".join(f"    {statement};" for statement in left)
        )


def _still_needed(using: str) -> list[str]:
    """The statements still to run, by what the role can do in effect, also through PUBLIC or another role."""
    with connections[using].cursor() as cursor:
        cursor.execute(_STANDING, [name(using)])
        exists, too_strong, sees_schema, usable, user, schema = cursor.fetchone()
        cursor.execute(_PRIVILEGES, [name(using), [model._meta.db_table for model in apps.get_models(True)]])
        privileges = cursor.fetchall()
        cursor.execute(
            "SELECT pg_get_userbyid(roleid) FROM pg_auth_members WHERE pg_get_userbyid(member) = %s", [name(using)]
        )
        inherited = [row[0] for row in cursor.fetchall()]
    role, allowed = _quoted(name(using)), tables()
    excess = [table for table, reads, writes in privileges if writes or (reads and table not in allowed)]
    lacking = [table for table, reads, _ in privileges if table in allowed and (not reads or table in excess)]
    steps = [
        (not exists, f"CREATE ROLE {role} NOLOGIN"),
        (too_strong, f"ALTER ROLE {role} NOLOGIN NOSUPERUSER"),
        (inherited, f"REVOKE {_quoted(*inherited)} FROM {role}"),
        (not usable, f"GRANT {role} TO {_quoted(user)}"),
        (not sees_schema, f"GRANT USAGE ON SCHEMA {_quoted(schema)} TO {role}"),
        (excess, f"REVOKE ALL ON {_quoted(*excess, within=schema)} FROM {role}, PUBLIC"),
        (lacking, f"GRANT SELECT ON {_quoted(*lacking, within=schema)} TO {role}"),
    ]
    return [statement for needed, statement in steps if needed]


def _quoted(*names: str, within: str = "") -> str:
    return ", ".join(sql.Identifier(*filter(None, [within, one])).as_string() for one in names)
