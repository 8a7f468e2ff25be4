"""Bringing the database up to this release. Call with Django loaded."""

from collections.abc import Callable

from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor

from apps.core.failures import InfraFailure
from brabo import connections
from brabo.home import Home


def pending_migrations() -> int:
    executor = MigrationExecutor(connection)
    return len(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def update(home: Home, say: Callable[[str], None]) -> None:
    """Runs migrations under a lock that lasts as long as its connection, since machines may all call this at once."""
    from apps.agents.tools import readonly_db_role

    with connections.database(home) as turn:
        turn.execute("SELECT pg_advisory_lock(hashtextextended('migrate', 0))")
        try:
            if pending := pending_migrations():
                say(f"Updating the database ({pending} migrations)")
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
