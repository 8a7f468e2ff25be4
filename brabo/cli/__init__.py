"""The `brabo` command. Each module here holds one subcommand, named `command`, and loads only when it is used."""

import errno
import importlib
import os
import pkgutil
import sys

import click

from apps.core.failures import Failure
from apps.core.refusals import Refusal

WINDOWS = """Brabo does not run on Windows itself: its database and its agents' sandbox need Linux. Choose one:
  WSL2        run `wsl --install`, then install and start Brabo inside it. Your browser reaches it as usual.
  A Linux VM  install and start Brabo there, and forward its port."""


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        found: click.Command = importlib.import_module(f"{__name__}.{cmd_name.replace('-', '_')}").command
        return found

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except (Failure, Refusal) as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            where = f"The disk of {error.filename}" if error.filename else "A disk"
            raise click.ClickException(f"{where} is full. Free some space there, then retry.") from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="brabo")
def commands() -> None:
    """A team of AI agents that takes a task to a reviewed pull request. Start with `brabo up`."""


def main() -> None:
    if os.name == "nt":
        sys.exit(WINDOWS)
    commands(prog_name="brabo")
