"""`brabo migrate`."""

import click

from brabo import boot, connections
from brabo.processes import standalone


@click.command("migrate")
def command() -> None:
    """Set up or update the database, the first owner and the starting model. `brabo up` does this itself."""
    home = standalone.require("DATABASE_URL", "BRABO_SECRET_KEY")
    connections.check_database(home)
    boot.load_django(pooled=False)
    from brabo import database

    database.prepare(home, click.echo)
    click.echo("The database is ready.")
