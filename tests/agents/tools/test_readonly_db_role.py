"""The role under which agents read, against the real server."""

import itertools
import re

import psycopg
import pytest
from django.apps import apps
from django.core.management import call_command
from django.db import DatabaseError, connection, connections, transaction

from apps.accounts.models import User
from apps.agents.tools import readonly_db_role
from apps.projects.models import Project
from brabo.database import update
from tests.support.installations import another_installation

NUMBERS = itertools.count()


def can_read(table, using="default"):
    try:
        with readonly_db_role.reading(using), connections[using].cursor() as cursor:
            cursor.execute(f"SELECT FROM {table}")
    except DatabaseError as error:
        assert "permission denied" in str(error)
        return False
    return True


def test_the_reader_sees_the_declared_tables_and_no_others(db):
    readable = set(filter(can_read, connection.introspection.table_names()))
    assert readable == readonly_db_role.tables() > {"planning_story", "planning_story_rules"}
    # A new name here is a decision about what models may see.
    assert {table for table in readable if not table.startswith("planning_")} <= {
        "delivery_task",
        "delivery_task_after",
        "timeline_event",
        "timeline_session",
    }


def test_a_table_that_is_added_later_is_closed(db):
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("CREATE TABLE later (secret text)")
        readonly_db_role.provide()
        assert not can_read("later")
        transaction.set_rollback(True)


def test_the_reader_cannot_write_or_log_in(db):
    with pytest.raises(DatabaseError, match="read-only"), readonly_db_role.reading():
        apps.get_model("planning.Story").objects.update(title="")
    with pytest.raises(psycopg.OperationalError, match="not permitted to log in"):
        psycopg.connect(**connection.get_connection_params() | {"user": readonly_db_role.name()})


def test_the_role_ends_with_the_reading_also_inside_a_transaction(project):
    with transaction.atomic():
        assert can_read("planning_story") and not can_read("accounts_user")
        assert User.objects.exists() and Project.objects.update(name="Renamed")


def administer(*statements, database=None):
    where = {"dbname": database} if database else {}
    with psycopg.connect(**connection.get_connection_params() | where, autocommit=True) as administrator:
        for statement in statements:
            administrator.execute(statement)


def statements_in(refusal):
    return re.findall(r"^    (.*;)$", str(refusal.value), re.MULTILINE)


class Installation:
    """Another database of the same server, whose user is no superuser. It has two of Brabo's tables."""

    def __init__(self, powers="", name="Shop-DB"):
        number = next(NUMBERS)
        self.user, self.alias = f"user_{number}", f"{number} {name}"
        administer(
            f"CREATE ROLE {self.user} LOGIN {powers}",
            f'CREATE DATABASE "{self.alias}" OWNER {self.user} STRATEGY FILE_COPY',
        )
        self.connect_as(self.user)
        self.role = f'"{readonly_db_role.name(self.alias)}"'

    def connect_as(self, user):
        if self.alias in connections.settings:
            self.close()
        connections.settings[self.alias] = {**connection.settings_dict, "NAME": self.alias, "USER": user, "OPTIONS": {}}

    def close(self):
        connections[self.alias].close()
        del connections[self.alias], connections.settings[self.alias]

    def migrate(self):
        with connections[self.alias].cursor() as cursor:
            for table in ("planning_story", "accounts_credential"):
                cursor.execute(f"CREATE TABLE IF NOT EXISTS {table} (id int)")
        call_command("migrate", "sessions", database=self.alias, verbosity=0)
        assert can_read("planning_story", self.alias)
        assert not can_read("accounts_credential", self.alias) and not can_read("django_session", self.alias)

    def follow(self, refusal):
        administer(*statements_in(refusal), database=self.alias)


@pytest.fixture
def install(db):
    made = []
    yield lambda *arguments: made.append(Installation(*arguments)) or made[-1]
    for one in made:
        one.close()
        administer(f'DROP DATABASE "{one.alias}"')


def test_databases_of_one_server_each_get_a_role_that_opens_nothing_in_the_other(install):
    first, second = install("CREATEROLE"), install("CREATEROLE", "long" * 14)
    first.migrate()
    second.migrate()
    intruder = psycopg.connect(**connection.get_connection_params() | {"dbname": first.alias, "user": second.user})
    with intruder, pytest.raises(psycopg.errors.InsufficientPrivilege, match="planning_story"):
        intruder.execute(f"SET ROLE {second.role}; SELECT FROM planning_story")


def test_a_user_who_cannot_create_roles_is_told_what_an_administrator_has_to_run(install):
    plain = install()
    administer(f"CREATE SCHEMA AUTHORIZATION {plain.user}", database=plain.alias)
    with pytest.raises(
        readonly_db_role.NoReader, match=f"Have an administrator run(?s:.*)CREATE ROLE {plain.role}"
    ) as refusal:
        plain.migrate()
    plain.follow(refusal)
    plain.migrate()


def test_a_new_database_keeps_the_tables_that_the_administrators_statements_name(db, tmp_path):
    with another_installation(tmp_path / "home") as home:
        user = f"user_{next(NUMBERS)}"
        administer(f"CREATE ROLE {user}", f"ALTER DATABASE {connection.settings_dict['NAME']} OWNER TO {user}")
        connection.cursor().execute(f"SET ROLE {user}")
        with pytest.raises(readonly_db_role.NoReader) as refusal:
            update(home, print)
        administer(*statements_in(refusal))
        update(home, print)
        assert can_read("planning_story") and not can_read("accounts_credential")


def test_a_role_that_already_exists_is_used_once_it_has_no_more_than_it_should(install):
    plain = install()
    administer(f"CREATE ROLE {plain.role} LOGIN IN ROLE pg_read_all_data ROLE {plain.user}")
    with pytest.raises(readonly_db_role.NoReader, match=r"NOLOGIN(?s:.*)pg_read_all_data") as refusal:
        plain.migrate()
    plain.follow(refusal)
    administer("GRANT ALL ON ALL TABLES IN SCHEMA public TO PUBLIC", database=plain.alias)
    plain.migrate()


def test_one_user_may_migrate_and_another_run(install):
    site = install("CREATEROLE")
    site.migrate()
    administer(f"CREATE ROLE {site.user}_runs LOGIN")
    site.connect_as(f"{site.user}_runs")
    with pytest.raises(readonly_db_role.NoReader, match=f'GRANT {site.role} TO "{site.user}_runs";$') as refusal:
        readonly_db_role.provide(site.alias)
    site.follow(refusal)
    readonly_db_role.provide(site.alias)
    assert can_read("planning_story", site.alias)
