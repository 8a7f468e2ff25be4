"""Paths as people paste them."""

import os
import re


def pasted_path(text: str) -> str:
    """The path without the quotes or backslashes that a terminal adds when it completes one, or one is dropped in."""
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        text = text[1:-1].replace("'\\''", "'")
    if os.path.lexists(os.path.expanduser(text)):  # noqa: PTH111
        return text
    return re.sub(r"\\([^A-Za-z0-9])", r"\1", text)
