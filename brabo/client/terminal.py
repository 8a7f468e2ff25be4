"""Writing other people's and models' text to a terminal, where it must stay text."""

from typing import Any

import click


def visible(text: str) -> str:
    """Escapes control and invisible characters, so that they can neither redraw the screen nor hide anything."""
    return "".join(one if one.isprintable() or one in "\n\t" else ascii(one)[1:-1] for one in text)


def tell(text: str = "", **style: Any) -> None:
    """Prints to stderr, with later lines set off, so that none can pass for a line of Brabo's own."""
    click.secho(visible(text).replace("\n", "\n  │ "), err=True, **style)
