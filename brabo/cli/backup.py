"""`brabo backup`."""

import os
from pathlib import Path

import click

from brabo.backup import save
from brabo.client.paths import UserPath
from brabo.client.terminal import tell
from brabo.home import Home
from brabo.supervisor.supervisor import interrupt_on_stop_signals


@click.command("backup")
@click.argument("file", type=UserPath(dir_okay=False))
def command(file: Path) -> None:
    """Write the database, mirrors and unfinished work to a new FILE, whether Brabo runs or not."""
    interrupt_on_stop_signals()
    os.environ.setdefault("BRABO_LOG_LEVEL", "error")
    save.save(Home.current(), file, tell)
    tell(f"Backed up to {file} ({file.stat().st_size / 1e6:.1f} MB). It holds the secret key, so keep it private.")
