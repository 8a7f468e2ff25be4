"""`brabo flower`."""

import click

from brabo.processes import standalone


@click.command("flower")
def command() -> None:
    """Run only Flower, beside a web server with the same data folder and /tmp."""
    standalone.enter("REDIS_URL")
    from brabo.processes import flower

    flower.main()
