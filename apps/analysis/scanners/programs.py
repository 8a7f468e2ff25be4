"""Running a scanner's program on copies of the changed files, out of reach of anything else in the commit."""

import subprocess
import tempfile
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from apps.analysis.inspection.contents import Read
from apps.analysis.scanners.report import Report
from apps.core.failures import InfraFailure
from apps.core.text import decoded
from apps.repos.changes import FileDiff

DEADLINE = 300.0
MAX_BYTES = 2_000_000
Shape = TypeVar("Shape")


@dataclass(frozen=True)
class Source:
    path: str
    content: bytes
    added: frozenset[int] | None
    """None if every line counts as added."""

    def is_new(self, lines: range) -> bool:
        return self.added is None or not self.added.isdisjoint(lines)

    def in_utf8(self) -> "Source":
        return replace(self, content=decoded(self.content).encode())

    def text(self, lines: range) -> str:
        return b"".join(self.content.splitlines()[lines.start - 1 : lines.stop - 1]).decode(errors="replace")


def sources(
    scanner: str, files: list[FileDiff], read: Read, report: Report, is_promoted: Callable[[FileDiff], bool]
) -> Iterator[Source]:
    """The files with something to scan. One is promoted when a rename makes its old lines matter for the first time."""
    for file in files:
        whole = file.binary or (file.status == "renamed" and is_promoted(file))
        if not file.mode.startswith("100") or not (whole or file.added):
            continue
        content = content_of(file, read)
        if len(content) > MAX_BYTES:
            report.notes.append(f"{scanner} did not scan {file.path}: it is larger than {MAX_BYTES // 10**6} MB.")
            continue
        # A lone carriage return ends a line for a parser but not for git, so their numbers cannot be compared.
        whole = whole or content.count(b"\r") != content.count(b"\r\n")
        yield Source(file.path, content, None if whole else frozenset(line.new or 0 for line in file.added))


def content_of(file: FileDiff, read: Read) -> bytes:
    if (content := read(file.path)) is None:
        raise InfraFailure(f"{file.path} could not be read from the commit, so it was not scanned. Retry the task.")
    return content


def run(
    scanner: str, command: list[str], files: dict[str, bytes], cure: str = ""
) -> subprocess.CompletedProcess[bytes]:
    """Runs the command on the files, in a folder that holds nothing else. Their names are the caller's own."""
    try:
        with tempfile.TemporaryDirectory(prefix="brabo-scan-") as folder:
            for name, content in files.items():
                Path(folder, name).write_bytes(content)
            return subprocess.run(
                [*command, *files],
                cwd=folder,
                env={"LC_ALL": "C.UTF-8", "NO_COLOR": "1", "XDG_CACHE_HOME": folder},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=DEADLINE,
                check=False,
            )
    except subprocess.TimeoutExpired:
        raise InfraFailure(
            f"{scanner} did not finish within {DEADLINE:g} s. Retry when the machine is less busy, or split the change."
        ) from None
    except OSError as error:
        raise broken(scanner, f"could not be started ({error.strerror})", cure) from error


def answer(
    scanner: str,
    done: subprocess.CompletedProcess[bytes],
    shape: type[Shape],
    cure: str = "",
    ok: Collection[int] = (0,),
) -> Shape:
    """The program's report. What it printed is never quoted, since that may hold a scanned secret."""
    if done.returncode not in ok:
        missing = b"No module named" in done.stderr
        cause = "is not fully installed" if missing else f"crashed with exit status {done.returncode}"
        raise broken(scanner, cause, cure)
    try:
        return TypeAdapter(shape).validate_json(done.stdout)
    except ValidationError:
        raise broken(scanner, "printed something that is not a report", cure) from None


def broken(scanner: str, cause: str, cure: str = "") -> InfraFailure:
    cure = cure or f"Run `pip install --force-reinstall {scanner}` in Brabo's environment"
    return InfraFailure(f"{scanner} {cause}, so the commit was not scanned. {cure}, then retry.")
