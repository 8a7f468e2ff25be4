"""Bringing the database up to this release. Call with Django loaded."""

from collections.abc import Callable

from django.apps import apps
from django.core.management import call_command
from django.core.management.sql import emit_post_migrate_signal
from django.db import DatabaseError, connection, transaction
from django.db.migrations import Migration
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.state import ProjectState

from apps.core.append_only import AppendOnly
from apps.core.failures import InfraFailure
from brabo import connections
from brabo.home import Home


def pending_migrations() -> list[Migration]:
    executor = MigrationExecutor(connection)
    return [migration for migration, _ in executor.migration_plan(executor.loader.graph.leaf_nodes())]


def create_tables() -> None:
    """Gives an empty database the tables that all the migrations would, in a tenth of their time.

    They are made from the models. A test holds them against those of a database that came by the migrations.
    """
    executor, migrations = MigrationExecutor(connection), pending_migrations()
    with transaction.atomic():
        with connection.schema_editor() as editor:
            for model in apps.get_models():
                if model._meta.can_migrate(connection):
                    editor.create_model(model)
            for migration in migrations:
                for operation in migration.operations:
                    if isinstance(operation, AppendOnly):
                        operation.database_forwards(migration.app_label, editor, ProjectState(), ProjectState())
        for migration in migrations:
            executor.recorder.record_applied(migration.app_label, migration.name)
    # This may fail and ask an administrator for grants on the tables, so they are committed first.
    emit_post_migrate_signal(verbosity=0, interactive=False, db=connection.alias)


def update(home: Home, say: Callable[[str], None]) -> None:
    """Runs migrations under a lock that lasts as long as its connection, since machines may all call this at once."""
    from apps.agents.tools import readonly_db_role

    with connections.database(home) as turn:
        turn.execute("SELECT pg_advisory_lock(hashtextextended('migrate', 0))")
        try:
            if not connection.introspection.table_names():
                say("Creating the tables")
                create_tables()
            elif pending := pending_migrations():
                say(f"Updating the database ({len(pending)} migrations)")
                call_command("migrate", interactive=False, verbosity=0)
        except DatabaseError as error:
            raise InfraFailure(
                f"The database could not be updated: {str(error).strip()}\n"
                "Brabo needs a database of its own, in which its user may create tables."
            ) from error
    readonly_db_role.provide()


def prepare(home: Home, say: Callable[[str], None]) -> None:
    """Runs migrations, makes the first owner and the starting model, and refreshes what providers list."""
    from apps.accounts import access
    from apps.llm.providers import listings, starting_model

    update(home, say)
    starting_model.seed_from_environment(access.workspace_of(access.first_owner()).pk)
    for warning in listings.refresh_at_start():
        say(warning)
