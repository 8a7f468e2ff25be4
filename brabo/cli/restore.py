"""`brabo restore`."""

from pathlib import Path

import click

from brabo.backup import restore
from brabo.client.paths import UserPath
from brabo.client.terminal import tell
from brabo.home import Home
from brabo.supervisor.supervisor import interrupt_on_stop_signals


@click.command("restore")
@click.argument("file", type=UserPath(dir_okay=False, readable=False))
def command(file: Path) -> None:
    """Restore a backup FILE into an empty data folder."""
    interrupt_on_stop_signals()
    home = Home.current()
    manifest = restore.restore(home, file, tell)
    tell(f"Restored the backup of {manifest.made_at:%Y-%m-%d %H:%M} UTC into {home.path}.")
    tell("Unfinished work resumes when Brabo starts, so stop the installation that it came from first.")
