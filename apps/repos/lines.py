"""Edits to the lines of a blob, for where git's merge is too coarse: it takes edits that only adjoin for a conflict."""

import re
from dataclasses import dataclass

from apps.repos.mirror import Mirror

_HEADING = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


@dataclass(frozen=True, order=True)
class Edit:
    """Lines `start` up to `end`, counted from 0, become `lines`."""

    start: int
    end: int
    lines: tuple[bytes, ...]

    def meets(self, other: "Edit") -> bool:
        """They change the same line, or one inserts within the other's lines or at their edge."""
        shared = min(self.end, other.end) - max(self.start, other.start)
        return shared > 0 or (shared == 0 and (self.start == self.end or other.start == other.end))


def of(mirror: Mirror, blob: str) -> list[bytes]:
    return re.findall(rb"[^\n]*\n|[^\n]+", mirror.git("cat-file", "blob", blob).data)


def edits(mirror: Mirror, old: str, new: str) -> list[Edit] | None:
    """What turns one blob into the other. None if either is binary."""
    patch = mirror.git("diff", "--no-ext-diff", "--unified=0", old, new).data
    if re.search(rb"^Binary files ", patch, re.MULTILINE):
        return None
    found, after = [], of(mirror, new)
    for numbers in _HEADING.findall(patch):
        start, removed, new_start, added = (int(number or 1) for number in numbers)
        start -= bool(removed)
        found.append(Edit(start, start + removed, tuple(after[new_start - 1 : new_start - 1 + added])))
    return found


def overlay(mirror: Mirror, base: str, winner: str, other: str) -> tuple[str, list[tuple[bytes, bytes]]]:
    """The blob with all of the winner's edits, and those of the other's that meet none. Also each pair that met."""
    winning, kept, clashes = _line_by_line(edits(mirror, base, winner) or []), [], []
    for edit in _line_by_line(edits(mirror, base, other) or []):
        if not (met := [one for one in winning if one.meets(edit)]):
            kept.append(edit)
        elif edit not in met:
            clashes.append((b"".join(line for one in met for line in one.lines), b"".join(edit.lines)))
    text = of(mirror, base)
    for edit in sorted([*winning, *kept], reverse=True):
        text[edit.start : edit.end] = edit.lines
    return mirror.write_blob(b"".join(text)), clashes


def _line_by_line(found: list[Edit]) -> list[Edit]:
    """Lines that were each replaced by one line count as separate edits."""
    split = []
    for edit in found:
        if len(edit.lines) == edit.end - edit.start:
            split += [Edit(number, number + 1, (line,)) for number, line in enumerate(edit.lines, edit.start)]
        else:
            split.append(edit)
    return split
