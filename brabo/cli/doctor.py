"""`brabo doctor`."""

import sys

import click

from apps.core.failures import Failure
from apps.core.refusals import Refusal
from brabo import doctor_checks
from brabo.client.terminal import visible


@click.command("doctor")
def command() -> None:
    """Check that this machine has what Brabo needs. Exits 1 on a finding."""
    findings = 0
    for check in doctor_checks.CHECKS:
        try:
            mark, said = click.style("ok ", fg="green"), check()
        except (Failure, Refusal) as finding:
            findings += 1
            mark, said = click.style("FIX", fg="red", bold=True), str(finding)
        click.echo(f"{mark}  {check.__name__.replace('_', ' '):<13} {visible(said)}")
    sys.exit(1 if findings else 0)
