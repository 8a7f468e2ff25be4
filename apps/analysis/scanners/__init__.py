"""The SecOps gate's scanners, run on the lines that a commit adds."""

from apps.analysis.inspection.contents import Read
from apps.analysis.scanners import actionlint, bandit, secrets, zizmor
from apps.analysis.scanners.report import Finding, Report
from apps.repos.changes import FileDiff

__all__ = ["Finding", "Report", "scan"]


def scan(files: list[FileDiff], read: Read, *, message: str = "") -> Report:
    """Runs every scanner. Raises InfraFailure if one fails: no report is made without one that was needed."""
    files = [file for file in files if file.status != "deleted"]
    report = Report()
    secrets.scan(files, read, message, report)
    bandit.scan(files, read, report)
    zizmor.scan(files, read, report)
    actionlint.scan(files, read, report)
    report.findings.sort(key=lambda finding: (not finding.blocks, finding.path, finding.line))
    return report
