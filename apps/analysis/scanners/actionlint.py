"""actionlint, which says whether a workflow is valid. It judges the whole file, since a removed line can break one."""

from dataclasses import dataclass

from apps.analysis.inspection.contents import Read
from apps.analysis.scanners import programs, secrets
from apps.analysis.scanners.report import Findings, Report
from apps.analysis.scanners.zizmor import WORKFLOW
from apps.core import conda
from apps.core.failures import InfraFailure
from apps.core.text import one_line
from apps.repos.changes import FileDiff

NAME = "actionlint"
SPECS = ["actionlint >=1.7.7,<2"]
_OPTIONS = ["-config-file=/dev/null", "-shellcheck=", "-pyflakes=", "-format={{json .}}"]
_FOUND_ERRORS = 1


@dataclass(frozen=True)
class _Error:
    kind: str
    message: str
    line: int


def scan(files: list[FileDiff], read: Read, report: Report) -> None:
    for file in files:
        if WORKFLOW.fullmatch(file.path) and file.mode.startswith("100"):
            source = programs.Source(file.path, programs.content_of(file, read), None).in_utf8()
            done = programs.run(NAME, [program(), *_OPTIONS], {"workflow.yml": source.content}, _cure())
            errors = programs.answer(NAME, done, list[_Error], _cure(), ok=(0, _FOUND_ERRORS))
            _keep(errors, source, report)
            report.scanned[NAME] = report.scanned.get(NAME, 0) + 1


def program() -> str:
    try:
        return str(conda.ensure(SPECS) / "bin" / NAME)
    except (InfraFailure, OSError) as error:
        raise InfraFailure(f"The workflows were not scanned. {error}. Check the network, then retry.") from error


def _cure() -> str:
    return f"Remove {conda.prefix_of(SPECS)}, which Brabo then installs again"


def _keep(errors: list[_Error], source: programs.Source, report: Report) -> None:
    findings = Findings(report, NAME, source.path)
    for error in errors:
        message = one_line(secrets.masked(f"{error.message[:1].upper()}{error.message[1:]}"), 300)
        # The message has the line and column of other places, which move.
        flagged = source.text(range(max(error.line, 1), error.line + 1))
        findings.add(error.kind, error.line, message, flagged=flagged, blocks=_blocks(error, source.path))


def _blocks(error: _Error, path: str) -> bool:
    """Whether a finding blocks. actionlint knows only GitHub's own runners, and not what other hosts add."""
    if not path.lower().startswith(".github/"):
        return error.message.startswith("could not parse as YAML")
    return not (error.kind == "runner-label" and " is unknown" in error.message)
