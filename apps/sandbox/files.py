"""Reading and changing files. Paths resolve and bytes move inside the sandbox; the scripts need only POSIX tools."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from apps.core import encodings
from apps.core.text import decoded, one_line, storable
from apps.sandbox import edits, saved_form, unseen
from apps.sandbox.interface import OUTPUT_LIMIT, WORKSPACE, RawResult, Sandbox
from apps.sandbox.kinds import Edit
from apps.sandbox.masking import HIDDEN, Mask
from apps.sandbox.runner.protocol import LOG_LIMIT
from apps.timeline.pictures import Picture, picture_of

READ_LIMIT = LOG_LIMIT
WRITE_LIMIT = 2 * edits.SIZE_LIMIT
EDITED_LIMIT = 4 * edits.SIZE_LIMIT
"""Of all the files in one call."""
PATH_LIMIT = 1024
PAGE_LINES, PAGE_LIMIT = 2000, 100 * 1024
TEXT_LIMIT = OUTPUT_LIMIT - 300
CONTEXT_LINES, SPAN_LINES = 2, 30
PROBLEMS_SHOWN = 3
SECONDS = 30

MISSING, FOLDER, SPECIAL, PROTECTED = 70, 71, 72, 73
PROBLEMS = {
    MISSING: "{} does not exist. Use find_files to find the right path.",
    FOLDER: "{} is a folder. Name a file in it; find_files lists them.",
    SPECIAL: "{} is a FIFO, socket or device, and the file tools work on regular files only.",
    PROTECTED: "{} is read-only. If it should change, run chmod u+w on it first.",
}
_ONLY_A_MASK = (
    f"{HIDDEN} only stands for a value that you cannot see, and would replace it. "
    "Use edit_file on the passages beside it."
)
_TO_REPLACE_IT = "To replace it all the same, delete it in the terminal first. To copy it, use cp."
EXISTS = f'[ -e "$path" ] || exit {MISSING}\n'
REGULAR = f'[ -d "$path" ] && exit {FOLDER}; [ -f "$path" ] || [ ! -e "$path" ] || exit {SPECIAL}\n'
WRITABLE = f'[ -w "$path" ] || [ ! -e "$path" ] || exit {PROTECTED}\n'
# A draft is moved into place, so that a full disk or a kill never leaves half a file.
WRITE = """
set -e
draft="${path%/*}/.brabo-draft-$$"
mkdir -p "${path%/*}"
trap 'rm -f "$draft"' EXIT
if [ -e "$path" ]; then cp -p "$path" "$draft"; echo Replaced; else echo Created; fi
cat > "$draft"
mv -f "$draft" "$path"
"""
# The contents come one after another on stdin. No file is replaced until every draft is whole.
REWRITE = """
set -e
drafts=() from=1 contents=$(mktemp)
trap 'rm -f "$contents" "${drafts[@]}"' EXIT
cat > "$contents"
for at in "${!paths[@]}"; do
  drafts[at]="${paths[at]%/*}/.brabo-draft-$$-$at"
  cp -p "${paths[at]}" "${drafts[at]}"
  if ((sizes[at])); then tail -c "+$from" "$contents" | head -c "${sizes[at]}"; fi > "${drafts[at]}"
  [ $(wc -c < "${drafts[at]}") -eq "${sizes[at]}" ]
  from=$((from + sizes[at]))
done
for at in "${!paths[@]}"; do mv -f "${drafts[at]}" "${paths[at]}"; done
"""


class FileProblem(Exception):
    """Why a file tool did nothing, in words that a model can act on."""

    def __init__(self, text: str, with_terminal: str = "") -> None:
        super().__init__(text)
        self.with_terminal = with_terminal
        """Further advice, for a role that can run commands."""


@dataclass
class _Edited:
    path: str
    original: bytes
    mask: Mask
    spans: list[edits.Span] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.is_unicode = encodings.is_unicode(self.original)
        self.data = encodings.as_utf8(self.original)
        """What edits work on: UTF-8 with no BOM, or the bytes themselves where their encoding is unknown."""

    @property
    def saved(self) -> bytes:
        return encodings.encoded_like(self.original, self.data.decode()) if self.is_unicode else self.data


def read(box: Sandbox, path: str, start_line: int = 1, line_count: int = PAGE_LINES) -> str | Picture:
    """Numbered lines, as many as fit, and then where to go on from. An image comes as a picture."""
    if start_line < 1 or line_count < 1:
        raise FileProblem("start_line and line_count must be 1 or more.")
    got = _fetch(box, path, locate(box, path), READ_LIMIT)
    if encodings.is_binary(got.stdout) and (picture := picture_of(got.stdout)):
        return picture
    _refuse_binary(path, got.stdout)
    if not (text := _as_shown(got.stdout, got.mask)):
        return f"{name(path)} is empty."
    text = text.removesuffix("\n")
    total = text.count("\n") + 1
    if start_line > total:
        raise FileProblem(f"{name(path)} ends at line {total:,}, so start_line cannot be {start_line}.")
    wanted = min(line_count, PAGE_LIMIT)
    lines = text.split("\n", start_line - 1 + wanted)[start_line - 1 :][:wanted]
    numbered = [f"{number}\t{cut(line, unseen.LINE_LIMIT)}" for number, line in enumerate(lines, start_line)]
    shown = fitting(numbered, PAGE_LIMIT - 300)
    if (last := start_line + len(shown) - 1) < total:
        shown.append(f"[Lines {start_line} to {last} of {total}. For more, read again with start_line={last + 1}.]")
    return "\n".join(shown)


def write(box: Sandbox, path: str, content: str, visits: Sequence[unseen.Visit] = ()) -> str:
    """Creates or replaces a file. `visits` say what the model has been shown, so that nothing else is lost."""
    data = content.encode(errors="replace")
    if len(data) > WRITE_LIMIT:
        raise FileProblem(f"The content is too large: the limit is {WRITE_LIMIT >> 20} MiB. Generate it with a script.")
    if path.endswith("/"):
        raise FileProblem(f"{name(path)} names a folder. Name a file; its folders are made for you.")
    place, unchanged = locate(box, path, writing=True), f"{name(path)} was not changed:"
    script = f'{REGULAR}{WRITABLE}[ ! -e "$path" ] || head -c {READ_LIMIT} "$path"'
    old = call(box, path, place, script, limit=READ_LIMIT)
    if HIDDEN in content and old.mask:
        raise FileProblem(f"{unchanged} {_ONLY_A_MASK}")
    is_text = old.stdout and not encodings.is_binary(old.stdout)
    lost = is_text and unseen.loss(old.stdout, content, _visits_to(box, path, place, visits), old.mask)
    if problem := lost or unseen.stand_in(old.stdout, content, visits):
        raise FileProblem(f"{unchanged} {problem}", with_terminal=_TO_REPLACE_IT if lost else "Or use cp or sed.")
    saved = saved_form.saved_like(old.stdout, data)
    done = call(box, path, place, REGULAR + WRITABLE + WRITE, saved)
    said = f"{'Created' if done.stdout.startswith(b'Created') else 'Replaced'} {name(path)} ({len(saved):,} bytes)."
    kept = "It keeps its line endings, encoding and BOM, which only a command changes."
    return said if saved == data else f"{said} {kept}"


def _visits_to(box: Sandbox, path: str, place: str, visits: Sequence[unseen.Visit]) -> list[unseen.Visit]:
    """Those that were to this file, by whichever of its names."""
    if not any(visit.tool == "read" for visit in visits):
        return []
    named = list(dict.fromkeys(visit.path for visit in visits))
    script = """while IFS= read -r -d '' other; do [ "$other" -ef "$path" ] && printf y || printf n; done"""
    listed = "".join(f"{_in_sandbox(box, one)}\0" for one in named).encode()
    answers = call(box, path, place, script, listed, limit=len(named)).stdout.decode()
    same = {one for one, answer in zip(named, answers, strict=True) if answer == "y"}
    return [visit for visit in visits if visit.path in same]


def edit(box: Sandbox, *wanted: Edit) -> str:
    """Makes the edits in their order, all or none, and shows the changed lines."""
    files: dict[str, _Edited] = {}
    problems = []
    for number, one in enumerate(wanted, 1):
        try:
            _edit_in_memory(box, one, files)
        except FileProblem as problem:
            if len(wanted) == 1:
                raise
            problems.append(f"Edit {number}: {problem} {problem.with_terminal}".rstrip())
        if len(problems) == PROBLEMS_SHOWN and number < len(wanted):
            problems.append(f"The edits after edit {number} were not tried.")
            break
    if problems:
        raise FileProblem("\n\n".join(["No file was changed. Mend these, and send all the edits again.", *problems]))
    contents = [file.saved for file in files.values()]
    sizes = " ".join(str(len(content)) for content in contents)
    script = f"paths=({shlex.join(files)}) sizes=({sizes})\n{REWRITE}"
    call(box, ", ".join(file.path for file in files.values()), "", script, b"".join(contents))
    return "\n\n".join(_changes(file, TEXT_LIMIT // len(files)) for file in files.values())


def _edit_in_memory(box: Sandbox, edit: Edit, files: dict[str, _Edited]) -> None:
    """Makes one edit in `files`, which is by real path so that two names for a file do not undo each other's edits."""
    if (place := locate(box, edit.path, writing=True)) not in files:
        got = _fetch(box, edit.path, place, edits.SIZE_LIMIT, WRITABLE)
        _refuse_binary(edit.path, got.stdout)
        files[place] = _Edited(edit.path, got.stdout, got.mask)
    file, unchanged = files[place], f"{name(edit.path)} was not changed:"
    if sum(len(one.data) for one in files.values()) > EDITED_LIMIT:
        raise FileProblem(f"{unchanged} one call edits at most {EDITED_LIMIT >> 20} MiB of files. Use several calls.")
    try:
        data, lines = edits.replace(file.data, edit.old_text, edit.new_text, edit.replace_all, file.mask.whole)
    except edits.EditProblem as problem:
        raise FileProblem(f"{unchanged} {problem}") from problem
    if HIDDEN in edit.new_text and file.mask:
        raise FileProblem(f"{unchanged} {_ONLY_A_MASK}")
    if copied := unseen.stand_in(file.data, edit.new_text, ()):
        raise FileProblem(f"{unchanged} {copied}")
    if not file.is_unicode and _would_mix(file.data, edit):
        raise FileProblem(
            f"{unchanged} it is not valid UTF-8, and this edit would mix two encodings in it. Keep to ASCII, with "
            "the language's escapes for other characters.",
            with_terminal="Or change it with a script that reads and writes the file's own encoding.",
        )
    file.data, file.spans = data, edits.spans_after(file.spans, lines, edit.old_text, edit.new_text)


def _would_mix(data: bytes, edit: Edit) -> bool:
    """Whether the edit could mix encodings in a file whose own is unknown, where only ASCII is sure."""
    return encodings.encoding_of(data) != "utf-8" or not "".join(set(edit.new_text) - set(edit.old_text)).isascii()


def _changes(file: _Edited, limit: int) -> str:
    """Says where the file changed, and shows those lines as they now are, with a few around them."""
    if not (text := _as_shown(file.data, file.mask)):
        return f"Edited {name(file.path)}, which is now empty."
    lines = text.removesuffix("\n").split("\n")
    starts = list(dict.fromkeys(min(first, len(lines)) for first, _ in file.spans))
    where = f"line {starts[0]}" if len(starts) == 1 else f"{len(starts):,} places: lines {edits.listed(starts)}"
    numbers: set[int] = set()
    for first, last in file.spans:
        around = range(max(first - CONTEXT_LINES, 1), min(last + CONTEXT_LINES, len(lines)) + 1)
        numbers.update(around[: SPAN_LINES // 2], around[-SPAN_LINES // 2 :])
    numbered: list[str] = []
    for number in sorted(numbers):
        numbered += ["…"] if numbered and number - 1 not in numbers else []
        numbered.append(f"{number}\t{cut(lines[number - 1], edits.BLOCK_WIDTH)}")
    shown = fitting(numbered, limit)
    rest = ["[The further changes are made too, and not shown.]"] if len(shown) < len(numbered) else []
    return "\n".join([f"Edited {name(file.path)} at {where}.", *shown, *rest])


def locate(box: Sandbox, path: str, *, writing: bool = False) -> str:
    """The real path in the sandbox, if the file tools may go there."""
    if not path.strip() or "\0" in path or storable(path) != path or len(path) > PATH_LIMIT:
        raise FileProblem(f"That is not a path. Give one relative to {WORKSPACE}, such as src/app.py.")
    place = PurePosixPath(box.resolve(_in_sandbox(box, path)))
    if not place.is_absolute():
        raise FileProblem(f"{name(path)} is a link that leads nowhere.")
    if place.is_relative_to(box.workspace):
        return str(place)
    if not box.contained:
        raise FileProblem(f"{name(path)} leads outside the checkout, and the file tools work only inside it.")
    if writing and not place.is_relative_to("/tmp"):
        raise FileProblem(f"{name(path)} leads outside {WORKSPACE} and /tmp, the only places that you can write to.")
    return str(place)


def _in_sandbox(box: Sandbox, path: str) -> str:
    """The path as the sandbox has it. Uncontained, the checkout is not at /workspace, though a model may say so."""
    given = PurePosixPath(path)
    if given.is_relative_to(WORKSPACE) and not given.is_relative_to(box.workspace):
        given = given.relative_to(WORKSPACE)
    return str(given)


def _fetch(box: Sandbox, path: str, place: str, limit: int, check: str = "") -> RawResult:
    got = call(box, path, place, f'{EXISTS}{REGULAR}{check}head -c {limit + 1} "$path"', limit=limit)
    if got.truncated:
        raise FileProblem(
            f"{name(path)} is too large, at over {limit >> 20} MiB. search_workspace can look in it.",
            with_terminal="So can grep or sed in the terminal.",
        )
    return got


def _refuse_binary(path: str, data: bytes) -> None:
    if encodings.is_binary(data):
        raise FileProblem(
            f"{name(path)} is binary, or UTF-16 with no BOM.", with_terminal="Use od or iconv in the terminal."
        )


def _as_shown(data: bytes, mask: Mask) -> str:
    return storable(mask.text(decoded(data)))


def call(box: Sandbox, path: str, place: str, script: str, stdin: bytes = b"", limit: int = 100) -> RawResult:
    """Runs a script with `place` as its `$path`. A problem names the file as the model did, by `path`."""
    done = box.exchange(f"path={shlex.quote(place)}\n{script}", stdin=stdin, seconds=SECONDS, limit=limit)
    if done.exit_code is None:
        raise FileProblem(f"That took over {SECONDS} s, so it was stopped.")
    if done.exit_code in PROBLEMS:
        raise FileProblem(PROBLEMS[done.exit_code].format(name(path)))
    if done.exit_code:
        raise FileProblem(f"That failed for {name(path)}: {one_line(done.stderr, 500)}")
    return done


def name(path: str) -> str:
    return one_line(path, 200)


def cut(line: str, limit: int) -> str:
    line = line.removesuffix("\r")
    return line if len(line) <= limit else line[:limit] + unseen.CUT


def fitting(lines: list[str], limit: int = TEXT_LIMIT) -> list[str]:
    size = 0
    for count, line in enumerate(lines):
        if (size := size + len(line.encode()) + 1) > limit:
            return lines[:count]
    return lines
