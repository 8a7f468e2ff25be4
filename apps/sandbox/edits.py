"""Replacing text in a file's bytes, with no I/O. Either line ending matches the other, and all other bytes stay."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import islice

from apps.core.text import storable

LISTED = 10
MAX_REPLACEMENTS = 10_000
LINES_COMPARED = 50_000
BLOCK_LINES, BLOCK_WIDTH = 40, 300
WORDS_COMPARED = 600
SIZE_LIMIT = 4 << 20
_WORD = re.compile(r"\w+")
Span = tuple[int, int]
"""A first and a last line."""


class EditProblem(Exception):
    """Why nothing was replaced, in words that a model can act on."""


def replace(
    data: bytes, old_text: str, new_text: str, replace_all: bool = False, shown: Callable[[bytes], bytes] = bytes
) -> tuple[bytes, list[int]]:
    """The new bytes, and the line on which each match began. A problem quotes the file as `shown` gives it."""
    plain, old, new = (_plain(part) for part in (data, _encoded(old_text), _encoded(new_text)))
    if not old:
        raise EditProblem("old_text is empty. Give the text to replace, or use write_file for a whole file.")
    if old == new:
        raise EditProblem("old_text and new_text are the same, line endings aside, so there is nothing to change.")
    if replace_all:
        starts = list(islice(_occurrences(plain, old, len(old)), MAX_REPLACEMENTS + 1))
    else:
        starts = list(islice(_occurrences(plain, old, 1), LISTED + 1))
    lines = list(_line_numbers(plain, starts))
    if not starts:
        if old in (visible := shown(plain)):
            raise EditProblem("old_text holds a masked secret. Choose a passage beside it.")
        raise EditProblem(_no_match(visible, old_text))
    if len(starts) > 1 and not replace_all:
        raise EditProblem(
            f"old_text matches more than once, at lines {listed(lines)}. "
            "Include more of the surrounding lines so that it matches once, or set replace_all."
        )
    if len(starts) > MAX_REPLACEMENTS or len(starts) * (len(new) - len(old)) > SIZE_LIMIT:
        raise EditProblem("That is too large a change for one edit. Use sed or a script in the terminal.")
    return _splice(data, plain, starts, old, new), lines


def spans_after(earlier: list[Span], lines: list[int], old_text: str, new_text: str) -> list[Span]:
    """The changed lines once `replace` has matched at `lines`: those of earlier edits, moved, and its own."""
    old, new = (_plain(_encoded(text)) for text in (old_text, new_text))
    before = shared_start(old, new)
    after = shared_start(old[before:][::-1], new[before:][::-1])
    lead, growth = new.count(b"\n", 0, before), new.count(b"\n") - old.count(b"\n")
    length = new[before : len(new) - after].removesuffix(b"\n").count(b"\n")
    starts = [line + lead for line in lines]

    def moved(line: int) -> int:
        """Where a line is after the edit. A line that was itself removed goes to where its passage began."""
        passed = bisect_left(starts, line)
        return max(line + passed * growth, starts[passed - 1] + (passed - 1) * growth) if passed else line

    own = [(start + count * growth, start + count * growth + length) for count, start in enumerate(starts)]
    return sorted([*((moved(first), moved(last)) for first, last in earlier), *own])


def listed(lines: list[int]) -> str:
    return ", ".join(map(str, lines[:LISTED])) + (" and more" if len(lines) > LISTED else "")


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def _plain(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n")


def _occurrences(plain: bytes, old: bytes, stride: int) -> Iterator[int]:
    start = plain.find(old)
    while start >= 0:
        yield start
        start = plain.find(old, start + stride)


def _line_numbers(plain: bytes, starts: list[int]) -> Iterator[int]:
    line, counted = 1, 0
    for start in starts:
        line, counted = line + plain.count(b"\n", counted, start), start
        yield line


def _splice(data: bytes, plain: bytes, starts: list[int], old: bytes, new: bytes) -> bytes:
    """What old and new share at either end is left alone, so context lines keep their own endings."""
    before = shared_start(old, new)
    after = shared_start(old[before:][::-1], new[before:][::-1])
    middle = new[before : len(new) - after]
    crlfs = [found.start() - count for count, found in enumerate(re.finditer(b"\r\n", data))]
    pieces, done, line_end, last_line_end = [], 0, -1, plain.rfind(b"\n")
    for start in starts:
        begin, end = start + before, start + len(old) - after
        if line_end < min(begin, last_line_end):
            line_end = plain.find(b"\n", min(begin, last_line_end))
        is_crlf = bisect_left(crlfs, line_end + 1) > bisect_left(crlfs, line_end)
        pieces += [
            data[done : begin + bisect_left(crlfs, begin)],
            middle.replace(b"\n", b"\r\n") if is_crlf else middle,
        ]
        done = end + bisect_left(crlfs, end)
    return b"".join([*pieces, data[done:]])


def shared_start(one: Sequence[object], other: Sequence[object]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (left, right) in pairs if left != right), min(len(one), len(other)))


def _no_match(plain: bytes, old_text: str) -> str:
    said = "old_text is not in the file. It must match exactly, indentation included, and without line numbers."
    if "\ufffd" in old_text:
        said += " The character \ufffd stands for bytes that are not UTF-8: match the text beside it instead."
    lines = plain.decode(errors="replace").removesuffix("\n").split("\n", LINES_COMPARED)[:LINES_COMPARED]
    wanted = old_text.replace("\r\n", "\n").strip("\n").split("\n")
    if (start := _most_similar(lines, wanted)) is None:
        return f"{said} Nothing in it is similar, so read the file again."
    block = lines[start : start + len(wanted)]
    differing = _first_difference(block, wanted)
    if "".join("".join(block).split()) == "".join("".join(wanted).split()):
        said += " The block below differs from it only in white space."
    first = start + (max(differing - 5, 0) if len(block) > BLOCK_LINES else 0)
    shown = [
        f"{index + 1}\t{lines[index][:BLOCK_WIDTH]}{'[…]' * (len(lines[index]) > BLOCK_WIDTH)}"
        for index in range(first, min(first + BLOCK_LINES, start + len(block)))
    ]
    where = f", which first differs at line {start + differing + 1}" if 0 < differing < len(block) else ""
    return storable("\n".join([f"{said} The most similar block{where}:", *shown]))


def _first_difference(block: list[str], wanted: list[str]) -> int:
    """The index of the first line that differs. A passage may begin and end within a line."""
    for index, (line, text) in enumerate(zip(block, wanted, strict=False)):
        begins, ends = index == 0 and line.endswith(text), index == len(wanted) - 1 and line.startswith(text)
        if not (line == text or begins or ends):
            return index
    return len(block)


def _most_similar(lines: list[str], wanted: list[str]) -> int | None:
    """Where that block begins. Shared words vote for a start, rare ones most, and the best few are then compared."""
    places: defaultdict[str, list[int]] = defaultdict(list)
    for offset, line in enumerate(wanted):
        for word in dict.fromkeys(_words([line])):
            places[word].append(offset)
    shared = [[word for word in dict.fromkeys(_words([line])) if word in places] for line in lines]
    frequency = Counter(word for words in shared for word in words)
    votes: defaultdict[int, float] = defaultdict(float)
    for index, words in enumerate(shared):
        for word in words:
            for offset in places[word][:3]:
                votes[max(index - offset, 0)] += 1 / frequency[word]
    matcher = SequenceMatcher(None, b=(sought := _words(wanted)), autojunk=False)

    def likeness(start: int) -> tuple[int, int]:
        matcher.set_seq1(words := _words(lines[start : start + len(wanted)]))
        return sum(match.size for match in matcher.get_matching_blocks()), -len(words)

    best = max(sorted(votes, key=votes.__getitem__, reverse=True)[:LISTED], key=likeness, default=None)
    return best if best is not None and 3 * likeness(best)[0] >= len(sought) else None


def _words(lines: list[str]) -> list[str]:
    found = (word for line in lines for word in _WORD.findall(line[:BLOCK_WIDTH].lower()))
    return list(islice(found, WORDS_COMPARED))
