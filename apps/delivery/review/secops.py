"""The SecOps gate: scanners on the added lines. A scanner that fails blocks the task, and approves nothing."""

from functools import partial

from apps.analysis import scanners
from apps.analysis.inspection.contents import Read
from apps.analysis.scanners import secrets
from apps.core.leases import Lease
from apps.core.text import storable
from apps.delivery.checks import rules, verdicts
from apps.delivery.models import Finding, Round, Task, Verdict
from apps.projects import agent_roles
from apps.projects.agent_roles import AgentRole, Area
from apps.projects.models import Agent
from apps.repos import diffs
from apps.repos.changes import FileDiff
from apps.repos.mirror import Mirror
from apps.timeline.vocabulary import Actor

GATE = "secops"
EARLIER_COMMITS = 200
agent_roles.declare(GATE, AgentRole(Area.REVIEW))


def review(task: Task, round: Round, files: list[FileDiff], lease: Lease) -> Verdict:
    if verdict := round.verdicts.filter(gate=GATE).first():
        return verdict
    mirror = Mirror.of(task.project_id)
    # The title reaches the pull request and the merge's message, also where the template leaves it out.
    message = round.message if round.title in round.message else f"{round.message}\n{round.title}"
    report = scanners.scan(files, _reader(mirror, round.commit), message=message)
    buried = _buried_secrets(mirror, round, report)
    findings = [_row(found, commit) for found, commit in [*((one, "") for one in report.findings), *buried.items()]]
    scanned = ", ".join(f"{name} on {count} file{'s' * (count != 1)}" for name, count in report.scanned.items())
    all_clear, actor = (
        f"Nothing blocks. Ran {scanned or 'no scanner'}.",
        Actor.of(Agent.named(task.project_id, GATE, GATE)),
    )
    return verdicts.give(round, GATE, findings, lease, all_clear=all_clear, actor=actor, notes=report.notes)


def _reader(mirror: Mirror, commit: str) -> Read:
    return partial(mirror.read, commit, limit=secrets.MAX_BINARY_BYTES + 1)


def _buried_secrets(mirror: Mirror, round: Round, report: scanners.Report) -> dict[scanners.Finding, str]:
    """People's commits are merged as they are, so a secret that a later one removed would still be in the history."""
    passed = list(round.change.rounds.filter(outcome=Round.Outcome.PASSED).values_list("commit", flat=True))
    earlier = [commit for commit in mirror.commits(round.commit, since=[round.base, *passed]) if commit != round.commit]
    if len(earlier) > EARLIER_COMMITS:
        report.notes.append(
            f"Of {len(earlier)} earlier commits, only the last {EARLIER_COMMITS} were scanned for secrets."
        )
    seen = {one.fingerprint for one in report.findings}
    found: dict[scanners.Finding, str] = {}
    for commit in earlier[:EARLIER_COMMITS]:
        files = [file for file in diffs.diff(mirror, mirror.parent(commit), commit) if file.status != "deleted"]
        secrets.scan(files, _reader(mirror, commit), "", own := scanners.Report())
        found |= {one: commit for one in own.findings if one.blocks and one.fingerprint not in seen}
        seen.update(one.fingerprint for one in own.findings)
    return found


def _row(found: scanners.Finding, commit: str) -> Finding:
    return Finding(
        rule=f"{found.scanner} {found.rule}",
        path=storable(found.path),
        line=found.line,
        message=storable(found.message) + (f" It is in the earlier commit {commit[:8]}." if commit else ""),
        commit=commit,
        blocks=found.blocks,
        fingerprint=found.fingerprint,
    )


def all_waived(round: Round) -> bool:
    """Whether the gate that failed this round now approves it. The tests, which give no verdict, follow the rules."""
    last = round.verdicts.last()
    return bool(last and last.approved and not last.run_id and not (last.gate == rules.GATE and round.has_evidence))
