"""zizmor, for GitHub Actions workflows and actions, and Gitea's and Forgejo's, which share the format."""

import re
from dataclasses import dataclass
from importlib import metadata
from typing import Literal

from apps.analysis.inspection.contents import Read
from apps.analysis.scanners import programs
from apps.analysis.scanners.report import Findings, Report
from apps.repos.changes import FileDiff

NAME = "zizmor"
_OPTIONS = ["--offline", "--no-config", "--no-ignores", "--no-exit-codes", "--format=json-v1"]
_NO_VALID_INPUT = 3
_UNLOADABLE = b"appropriate model"
"""It fits the schema, so a host may well run it, and zizmor still gives up."""
WORKFLOW = re.compile(r"\.(?:github|gitea|forgejo)/workflows/.+\.ya?ml", re.IGNORECASE)
_ACTION = re.compile(r"(?:.+/)?action\.ya?ml", re.IGNORECASE)


@dataclass(frozen=True)
class _Point:
    row: int
    column: int


@dataclass(frozen=True)
class _Span:
    start_point: _Point
    end_point: _Point

    @property
    def lines(self) -> range:
        """The lines of the span. Rows count from 0, and one that it ends at the start of is not among them."""
        first = self.start_point.row + 1
        return range(first, max(first, self.end_point.row + bool(self.end_point.column)) + 1)


@dataclass(frozen=True)
class _Concrete:
    location: _Span


@dataclass(frozen=True)
class _Symbolic:
    kind: str


@dataclass(frozen=True)
class _Location:
    symbolic: _Symbolic
    concrete: _Concrete


@dataclass(frozen=True)
class _Determinations:
    severity: Literal["Unknown", "Informational", "Low", "Medium", "High"]


@dataclass(frozen=True)
class _Audit:
    ident: str
    desc: str
    determinations: _Determinations
    locations: list[_Location]


def scan(files: list[FileDiff], read: Read, report: Report) -> None:
    chosen = [file for file in files if _kind(file.path)]
    for source in programs.sources(NAME, chosen, read, report, lambda file: _kind(file.old_path) != _kind(file.path)):
        kind = _kind(source.path)
        source = source.in_utf8()  # zizmor rejects a byte order mark, and crashes on what is not UTF-8.
        content = source.content
        # One file a run: among several, one that cannot be parsed is only mentioned in the log.
        done = programs.run(NAME, [program(), *_OPTIONS], {f"{kind}.yml": content})
        report.scanned.setdefault(NAME, 0)
        if done.returncode == _NO_VALID_INPUT:
            report.notes.append(f"zizmor did not scan {source.path}: it is not a valid {kind}.")
        elif done.returncode and _UNLOADABLE in done.stderr:
            message = f"zizmor cannot read this {kind}. Look for a malformed value, such as that of a `uses`."
            Findings(report, NAME, source.path).add("unreadable", 1, message, flagged=repr(content), blocks=True)
        else:
            _keep(programs.answer(NAME, done, list[_Audit]), source, report)
            report.scanned[NAME] += 1


def program() -> str:
    """Where the package put its binary, which need not be on PATH."""
    installed = (file for package in metadata.distributions(name=NAME) for file in package.files or ())
    if binary := next((file for file in installed if file.name == NAME), None):
        return str(binary.locate())
    raise programs.broken(NAME, "is not installed")


def _kind(path: str) -> str:
    return "workflow" if WORKFLOW.fullmatch(path) else "action" if _ACTION.fullmatch(path) else ""


def _keep(audits: list[_Audit], source: programs.Source, report: Report) -> None:
    findings = Findings(report, NAME, source.path)
    for audit in audits:
        severity = audit.determinations.severity
        places = [place.concrete.location.lines for place in audit.locations if place.symbolic.kind == "Primary"]
        if severity in ("Medium", "High") and (lines := next(filter(source.is_new, places), None)):
            message = f"{audit.desc[:1].upper()}{audit.desc[1:]}."
            blocks = severity == "High" and audit.ident != "unpinned-uses"
            findings.add(audit.ident, lines.start, message, flagged=source.text(lines), blocks=blocks)
