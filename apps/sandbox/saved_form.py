"""Saving new text as its file was saved: with the same encoding, BOM and line endings. No I/O."""

import re
from collections import defaultdict, deque

from apps.core.encodings import encoded_like, is_binary
from apps.core.text import decoded
from apps.sandbox.edits import shared_start


def saved_like(data: bytes, content: bytes) -> bytes:
    """New UTF-8 content for a file, with that file's encoding, BOM and line endings."""
    if not data or not content or is_binary(data) or is_binary(content):
        return content
    return encoded_like(data, _with_endings_of(decoded(data), decoded(content)))


def _with_endings_of(old: str, new: str) -> str:
    """The new text with the old one's line endings.

    Where endings are mixed, a line that stays keeps its own, and any other takes that of the line in its place.
    """
    endings: list[str] = re.findall(r"\r?\n", old) or re.findall(r"\r", old)
    if not endings:
        return new
    *lines, last = re.split(r"\r?\n", new)
    if len(set(endings)) == 1:
        return endings[0].join([*lines, last])
    before = re.split(r"\r?\n", old)[:-1]
    head = shared_start(before, lines)
    tail = shared_start(before[head:][::-1], lines[head:][::-1])
    own: defaultdict[str, deque[str]] = defaultdict(deque)
    for at in range(head, len(before) - tail):
        own[before[at]].append(endings[at])
    middle = [
        own[lines[at]].popleft() if own[lines[at]] else endings[min(at, len(endings) - 1)]
        for at in range(head, len(lines) - tail)
    ]
    chosen = [*endings[:head], *middle, *endings[len(endings) - tail :]]
    return "".join(line + ending for line, ending in zip(lines, chosen, strict=True)) + last
