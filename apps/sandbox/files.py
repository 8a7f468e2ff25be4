"""Reading and changing files. Paths resolve and bytes move inside the sandbox; the scripts need only POSIX tools."""

import shlex
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from apps.core.text import one_line, storable
from apps.sandbox import edits
from apps.sandbox.interface import OUTPUT_LIMIT, WORKSPACE, RawResult, Sandbox
from apps.sandbox.kinds import Edit
from apps.sandbox.masking import HIDDEN, Mask
from apps.sandbox.output import as_text
from apps.sandbox.runner import LOG_LIMIT
from apps.timeline.pictures import Picture, picture_of

READ_LIMIT = LOG_LIMIT
WRITE_LIMIT = 2 * edits.SIZE_LIMIT
EDITED_LIMIT = 4 * edits.SIZE_LIMIT
"""Of all the files in one call."""
PATH_LIMIT = 1024
LINE_LIMIT = 2000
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
    data: bytes
    mask: Mask
    spans: list[edits.Span] = field(default_factory=list)


def read(box: Sandbox, path: str, start_line: int = 1, line_count: int = PAGE_LINES) -> str | Picture:
    """Numbered lines, as many as fit, and then where to go on from. An image comes as a picture."""
    if start_line < 1 or line_count < 1:
        raise FileProblem("start_line and line_count must be 1 or more.")
    got = _fetch(box, path, locate(box, path), READ_LIMIT)
    if _is_binary(got.stdout) and (picture := picture_of(got.stdout)):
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
    numbered = [f"{number}\t{cut(line, LINE_LIMIT)}" for number, line in enumerate(lines, start_line)]
    shown = fitting(numbered, PAGE_LIMIT - 300)
    if (last := start_line + len(shown) - 1) < total:
        shown.append(f"[Lines {start_line} to {last} of {total}. For more, read again with start_line={last + 1}.]")
    return "\n".join(shown)


def write(box: Sandbox, path: str, content: str) -> str:
    data = content.encode(errors="replace")
    if len(data) > WRITE_LIMIT:
        raise FileProblem(f"The content is too large: the limit is {WRITE_LIMIT >> 20} MiB. Generate it with a script.")
    if path.endswith("/"):
        raise FileProblem(f"{name(path)} names a folder. Name a file; its folders are made for you.")
    if HIDDEN in content and box.exchange("", limit=0).mask:
        raise FileProblem(f"{name(path)} was not changed: {_ONLY_A_MASK}")
    done = call(box, path, locate(box, path, writing=True), REGULAR + WRITABLE + WRITE, data)
    return f"{'Created' if done.stdout.startswith(b'Created') else 'Replaced'} {name(path)} ({len(data):,} bytes)."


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
    sizes = " ".join(str(len(file.data)) for file in files.values())
    script = f"paths=({shlex.join(files)}) sizes=({sizes})\n{REWRITE}"
    call(box, ", ".join(file.path for file in files.values()), "", script, b"".join(f.data for f in files.values()))
    return "\n\n".join(_changes(file, TEXT_LIMIT // len(files)) for file in files.values())


def _edit_in_memory(box: Sandbox, edit: Edit, files: dict[str, _Edited]) -> None:
    """`files` is by real path, so that two names for one file do not undo each other's edits."""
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
    file.data, file.spans = data, edits.spans_after(file.spans, lines, edit.old_text, edit.new_text)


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
    given = PurePosixPath(path)
    if given.is_relative_to(WORKSPACE) and not given.is_relative_to(box.workspace):
        given = given.relative_to(WORKSPACE)
    place = PurePosixPath(box.resolve(str(given)))
    if not place.is_absolute():
        raise FileProblem(f"{name(path)} is a link that leads nowhere.")
    if place.is_relative_to(box.workspace):
        return str(place)
    if not box.contained:
        raise FileProblem(f"{name(path)} leads outside the checkout, and the file tools work only inside it.")
    if writing and not place.is_relative_to("/tmp"):
        raise FileProblem(f"{name(path)} leads outside {WORKSPACE} and /tmp, the only places that you can write to.")
    return str(place)


def _fetch(box: Sandbox, path: str, place: str, limit: int, check: str = "") -> RawResult:
    got = call(box, path, place, f'{EXISTS}{REGULAR}{check}head -c {limit + 1} "$path"', limit=limit)
    if got.truncated:
        raise FileProblem(
            f"{name(path)} is too large, at over {limit >> 20} MiB. search_workspace can look in it.",
            with_terminal="So can grep or sed in the terminal.",
        )
    return got


def _is_binary(data: bytes) -> bool:
    return b"\0" in data[:8000]


def _refuse_binary(path: str, data: bytes) -> None:
    if _is_binary(data):
        raise FileProblem(f"{name(path)} is binary, or UTF-16 text.", with_terminal="Use od or iconv in the terminal.")


def _as_shown(data: bytes, mask: Mask) -> str:
    return as_text(mask.whole(data)).removeprefix("\ufeff")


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
    return line if len(line) <= limit else f"{line[:limit]}[… the rest of this line is left out]"


def fitting(lines: list[str], limit: int = TEXT_LIMIT) -> list[str]:
    size = 0
    for count, line in enumerate(lines):
        if (size := size + len(line.encode()) + 1) > limit:
            return lines[:count]
    return lines
