"""bandit, for Python."""

import hashlib
import re
import sys
from dataclasses import dataclass
from typing import Any, Literal

from apps.analysis.inspection.contents import Read
from apps.analysis.inspection.paths import is_test, name_of
from apps.analysis.scanners import programs
from apps.analysis.scanners.report import Findings, Report
from apps.core.text import one_line
from apps.repos.changes import FileDiff

NAME = "bandit"
# -P keeps the folder with the scanned files off the import path.
PROGRAM = [sys.executable, "-P", "-m", "bandit"]
_OPTIONS = ["--ini", "/dev/null", "--ignore-nosec", "--severity-level=medium", "--exit-zero", "-q", "--format=json"]
_EXTENSIONS = (".py", ".pyw")
# These messages would quote the source.
_MESSAGES = {"B103": "chmod sets a permissive mask on a file or folder."}
_REMEMBERED = 5_000


@dataclass(frozen=True)
class _Issue:
    filename: str
    test_id: str
    issue_severity: Literal["MEDIUM", "HIGH"]
    issue_text: str
    line_number: int
    line_range: list[int]


@dataclass(frozen=True)
class _Skipped:
    filename: str


@dataclass(frozen=True)
class _Answer:
    results: list[_Issue]
    errors: list[_Skipped]
    metrics: dict[str, Any]


@dataclass(frozen=True)
class _Verdict:
    issues: list[_Issue]
    unparsed: bool
    partial: bool


_verdicts: dict[tuple[str, ...], _Verdict] = {}
"""bandit reads each file alone, and a later round brings mostly the same files again."""


def scan(files: list[FileDiff], read: Read, report: Report) -> None:
    python = [file for file in files if _is_python(file, read)]
    sources = list(programs.sources(NAME, python, read, report, _is_promoted))
    if not sources:
        return
    verdicts = _judge([source.content for source in sources])
    for source, verdict in zip(sources, verdicts, strict=True):
        if verdict.unparsed:
            version = f"{sys.version_info.major}.{sys.version_info.minor}"
            report.notes.append(f"bandit did not scan {source.path}: it could not be parsed as Python {version}.")
        elif verdict.partial:
            report.notes.append(f"bandit scanned {source.path} in part: one of its checks failed on it.")
        _keep(verdict.issues, source, report)
    report.scanned[NAME] = sum(not verdict.unparsed for verdict in verdicts)


def _judge(contents: list[bytes]) -> list[_Verdict]:
    keys = [(*PROGRAM, hashlib.sha256(content).hexdigest()) for content in contents]
    found = {key: verdict for key in keys if (verdict := _verdicts.get(key))}
    if new := {key: content for key, content in zip(keys, contents, strict=True) if key not in found}:
        found |= zip(new, _run(list(new.values())), strict=True)
        if len(_verdicts) > _REMEMBERED:
            _verdicts.clear()
        _verdicts.update(found)
    return [found[key] for key in keys]


def _run(contents: list[bytes]) -> list[_Verdict]:
    files = {f"{number}.py": content for number, content in enumerate(contents)}
    done = programs.run(NAME, [*PROGRAM, *_OPTIONS], files)
    answer = programs.answer(NAME, done, _Answer)
    skipped = {name_of(error.filename) for error in answer.errors}
    if files.keys() - skipped - set(map(name_of, answer.metrics)):
        raise programs.broken(NAME, "left files out of its report")
    stumbled = set(re.findall(r"internal error running: \w+ on file \./(\S+)", done.stderr.decode(errors="replace")))
    return [
        _Verdict([one for one in answer.results if name_of(one.filename) == name], name in skipped, name in stumbled)
        for name in files
    ]


def _keep(issues: list[_Issue], source: programs.Source, report: Report) -> None:
    findings = Findings(report, NAME, source.path)
    for issue in sorted(issues, key=lambda issue: issue.line_number):
        # A check of the whole file names its line, and gives a range that does not hold it.
        span = issue.line_range if issue.line_number in issue.line_range else [issue.line_number]
        lines = range(min(span), max(span) + 1)
        if source.is_new(lines):
            message = _MESSAGES.get(issue.test_id) or one_line(issue.issue_text, 300)
            blocks = issue.issue_severity == "HIGH" and not is_test(source.path)
            findings.add(issue.test_id, issue.line_number, message, flagged=source.text(lines), blocks=blocks)


def _is_python(file: FileDiff, read: Read) -> bool:
    if "." in name_of(file.path):
        return file.path.lower().endswith(_EXTENSIONS)
    return file.mode.startswith("100") and bool(re.match(rb"#![^\n]{0,200}python", read(file.path) or b""))


def _is_promoted(file: FileDiff) -> bool:
    became_python = file.path.lower().endswith(_EXTENSIONS) and not file.old_path.lower().endswith(_EXTENSIONS)
    return became_python or (is_test(file.old_path) and not is_test(file.path))
