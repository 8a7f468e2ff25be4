"""Finding what a whole-file write would lose of a file that the model has read, but was not shown all of. No I/O."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from apps.core.encodings import as_utf8, is_unicode
from apps.core.text import decoded, storable
from apps.sandbox.masking import Mask

LINE_LIMIT = 2000
CUT = "[… the rest of this line is left out]"
_NUMBERED = re.compile(r"^(\d+)\t(.*)$", re.MULTILINE)
_MORE = re.compile(r"^\[Lines \d+ to \d+ of \d+\.", re.MULTILINE)


@dataclass(frozen=True)
class Visit:
    """A call of a file tool that worked."""

    path: str
    tool: str
    """`read`, `edit` or `write`."""
    shown: str = ""
    """Its result, if the model has that in view, whole."""
    added: str = ""
    """The text that an edit put in."""

    @property
    def lines(self) -> list[tuple[str, str]]:
        return _NUMBERED.findall(self.shown)

    @property
    def is_whole(self) -> bool:
        lines = self.lines
        return (lines[0][0] == "1" if lines else bool(self.shown)) and not _MORE.search(self.shown)


def loss(data: bytes, content: str, visits: Sequence[Visit], mask: Mask) -> str:
    """Why the content may not replace the file, or blank. `visits` are those to this file, oldest first."""
    written = max((at for at, visit in enumerate(visits) if visit.tool == "write"), default=-1)
    visits = visits[written + 1 :]
    if not (reads := [visit for visit in visits if visit.tool == "read"]):
        return ""
    known = Counter(_split(content))
    known.update(line for _, line in {numbered for visit in visits for numbered in visit.lines})
    known.update(line for visit in visits for line in _split(visit.added))
    text, read_whole, unread = decoded(data), reads[-1].is_whole, []
    is_exact = is_unicode(data)
    for number, (line, masked) in enumerate(zip(_split(text), _split(mask.text(text)), strict=True), 1):
        garbled = not is_exact and "\ufffd" in line
        if known[line] and not garbled:
            known[line] -= 1
        elif hidden := _hidden_in(line, masked, garbled):
            return f"line {number} {hidden}, and that would be lost. Use edit_file on the passages that should change."
        elif line.strip() and not read_whole:
            unread.append(number)
    if not unread:
        return ""
    return (
        f"you have only part of it in view, and {len(unread):,} of its other lines would be lost, from line "
        f"{unread[0]} to line {unread[-1]}. Use edit_file, or first read those lines, in parts that fit your context."
    )


def stand_in(data: bytes, content: str, visits: Sequence[Visit]) -> str:
    """Why the content is no real text, if it was copied from how some file was shown. `visits` are to any file."""
    if CUT in content and CUT not in decoded(data):
        return f"“{CUT}” only marks where a long line was cut for you. Use edit_file on the part that you can see."
    if "\ufffd" in content and "\ufffd".encode() not in as_utf8(data):
        shown = {line for visit in visits if visit.tool == "read" for _, line in visit.lines if "\ufffd" in line}
        if shown.intersection(_split(content)):
            return "\ufffd only stands for bytes that are not UTF-8. Use edit_file on the passages beside it."
    return ""


def _hidden_in(line: str, masked: str, garbled: bool) -> str:
    if masked != line:
        return "holds a secret that is masked for you"
    if garbled or storable(line) != line:
        return "holds bytes that are not UTF-8 text, which you cannot see"
    return f"has {len(line):,} characters, of which you see only {LINE_LIMIT:,}" if len(line) > LINE_LIMIT else ""


def _split(text: str) -> list[str]:
    return [line.removesuffix("\r") for line in text.split("\n")]
