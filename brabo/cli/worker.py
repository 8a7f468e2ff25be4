"""`brabo worker`."""

import logging

import click
from filelock import Timeout

from apps.core.failures import InfraFailure
from apps.sandbox import availability
from brabo.processes import standalone

log = logging.getLogger(__name__)


@click.command("worker")
def command() -> None:
    """Run only a worker, for systemd or a container. Each needs a data folder of its own."""
    home = standalone.enter_with_database()
    from brabo.processes import worker

    if problem := availability.probe(log.info).problem:
        log.error("Agents cannot work in a sandbox here. %s", problem)
    log.info("Worker %s starts on the data folder %s.", home.machine, home.path)
    try:
        worker.main()
    except Timeout:
        raise InfraFailure(f"Another worker runs on the data folder {home.path}. Set another BRABO_HOME.") from None
