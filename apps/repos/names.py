"""File names as text. git's are bytes, so those that are not UTF-8 are written `\\xNN`, and can be read back."""

import codecs
import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence


def to_text(name: bytes) -> str:
    return name.replace(b"\\x", b"\\x5cx").decode(errors="backslashreplace")


def to_bytes(name: str) -> bytes:
    return re.sub(rb"\\x([0-9a-f]{2})", lambda found: bytes([int(found[1], 16)]), name.encode(errors="replace"))


def unquoted(line: bytes) -> bytes:
    """A line that git printed, with the name at its start as it really is. git quotes an unusual name as C does."""
    found = re.match(rb'"((?:[^"\\]|\\[abtnvfr"\\]|\\[0-3][0-7]{2})+)"', line)
    return codecs.escape_decode(found[1])[0] + line[found.end() :] if found else line


def below(ordered: Sequence[str], folder: str) -> list[str]:
    """Those of the sorted paths that are in a folder, named from there. The top folder is named by a blank."""
    if not folder:
        return list(ordered)
    inside = ordered[bisect_left(ordered, f"{folder}/") : bisect_left(ordered, f"{folder}0")]  # "0" follows "/".
    return [path[len(folder) + 1 :] for path in inside]


def listed(names: Iterable[str], limit: int = 10) -> str:
    """Names for a sentence: the first few, and how many more there are."""
    names = list(names)
    return ", ".join(names[:limit]) + (f" and {len(names) - limit:,} more" if len(names) > limit else "")


def terminated(names: Iterable[bytes]) -> bytes:
    """The names as git reads them with `-z`."""
    return b"".join(name + b"\0" for name in names)
