"""The `--attach` option. Its files are read and checked before the command starts or makes anything."""

from pathlib import Path

import click

from apps.core.refusals import Refusal
from apps.timeline import attachment_limits
from brabo.client.paths import UserPath

Files = list[tuple[str, bytes]]


def _read(context: click.Context, parameter: click.Parameter, paths: tuple[Path, ...]) -> Files:
    try:
        attachment_limits.check_count(len(paths))
        return [_file(path) for path in paths]
    except (Refusal, OSError) as error:
        raise click.BadParameter(str(error)) from None


def _file(path: Path) -> tuple[str, bytes]:
    name = click.format_filename(path, shorten=True)
    with path.open("rb") as file:
        content = file.read(attachment_limits.MOST_BYTES + 1)
    attachment_limits.check_size(name, len(content))
    return name, content


option = click.option(
    "--attach",
    "files",
    multiple=True,
    type=UserPath(exists=True, dir_okay=False),
    callback=_read,
    help="A screenshot, log or other file of up to 10 MB. Repeat it for more.",
)
