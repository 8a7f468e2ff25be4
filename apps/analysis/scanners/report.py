"""What the scanners found, and what they could not look at."""

from collections import Counter
from dataclasses import dataclass, field

from django.utils.crypto import salted_hmac


@dataclass(frozen=True)
class Finding:
    scanner: str
    rule: str
    path: str
    line: int
    """0 in a binary file."""
    message: str
    blocks: bool
    fingerprint: str
    """Stays the same while the flagged text stays in its file, on whatever line."""


@dataclass(frozen=True)
class Report:
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Sentences on what was not scanned, and why."""
    scanned: dict[str, int] = field(default_factory=dict)
    """The number of files for each scanner that ran."""


class Findings:
    """Adds one scanner's findings in one file to a report."""

    def __init__(self, report: Report, scanner: str, path: str) -> None:
        self.report, self.scanner, self.path = report, scanner, path
        self.seen: Counter[str] = Counter()

    def add(self, rule: str, line: int, message: str, *, flagged: str, blocks: bool) -> None:
        identity = repr((self.scanner, rule, self.path, blocks, "".join(flagged.split())))
        # Copies are numbered, so that a waiver for one does not cover the next.
        self.seen[identity] += 1
        # Keyed, because a plain hash of a weak password can be guessed.
        digest = salted_hmac("finding", f"{identity}{self.seen[identity]}", algorithm="sha256").hexdigest()
        self.report.findings.append(Finding(self.scanner, rule, self.path, line, message, blocks, digest[:32]))
