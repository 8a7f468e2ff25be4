"""A file's text before and after a change, and manifests as data."""

import configparser
import json
import tomllib
from collections.abc import Callable
from typing import Any

from apps.core.text import decoded
from apps.repos.changes import FileDiff

Read = Callable[[str], bytes | None]
"""Gives a file's content at the commit, or None if there is no such file."""


def text_of(path: str, read: Read) -> str:
    return decoded(read(path) or b"").replace("\r\n", "\n")


def before_and_after(file: FileDiff, read: Read | None) -> tuple[str, str]:
    """A file's old and new text. Without `read`, both hold only what the hunks show."""
    whole = text_of(file.path, read).split("\n") if read and file.status in ("modified", "renamed") else []
    before: list[str] = []
    after: list[str] = []
    for hunk in file.hunks:
        start = next((line.new - 1 for line in hunk.lines if line.new), len(after))
        unchanged = whole[len(after) : start]
        before += unchanged + [line.text for line in hunk.lines if line.sign != "+"]
        after += unchanged + [line.text for line in hunk.lines if line.sign != "-"]
    rest = whole[len(after) :]
    return "\n".join(before + rest), "\n".join(after + rest)


def parsed(name: str, text: str) -> dict[str, Any] | None:
    """A JSON, TOML or INI file as data, or None if it is broken."""
    try:
        if name.endswith(".json"):
            data = json.loads(text or "{}")
        elif name.endswith(".toml"):
            data = tomllib.loads(text)
        else:
            ini = configparser.RawConfigParser(strict=False)
            ini.read_string(text)
            data = {section: dict(ini[section]) for section in ini.sections()}
    except (ValueError, RecursionError, configparser.Error):
        return None
    return data if isinstance(data, dict) else None


def dig(data: Any, *keys: str) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data
