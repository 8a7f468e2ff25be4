"""The verdict of a check that makes its own findings: see `Check.gives_verdict`."""

from collections.abc import Sequence

from apps.core.text import one_line
from apps.delivery.checks import waivers
from apps.delivery.checks.interface import Item, Objection, Result, Subject
from apps.delivery.events import GateJudged
from apps.delivery.models import Finding, Verdict
from apps.delivery.state import feedback
from apps.timeline.record import record
from apps.timeline.vocabulary import Actor


def given(subject: Subject, gate: str) -> Verdict | None:
    return subject.round.verdicts.filter(gate=gate).first() if gate in subject.judged_before else None


def give(
    subject: Subject, gate: str, findings: list[Finding], *, all_clear: str, actor: Actor, notes: Sequence[str] = ()
) -> Verdict:
    """Stores a verdict with its findings, each of which has a fingerprint."""
    assert subject.task
    round = subject.round
    with subject.lease.atomic():
        waivers.carry_over(round, findings)
        verdict = Verdict(round=round, gate=gate, notes=list(notes))
        for finding in findings:
            finding.verdict = verdict
        result = result_of(findings, all_clear)
        verdict.approved, verdict.summary = result.outcome == "passed", result.summary
        verdict.save()
        Finding.objects.bulk_create(findings)
        judged = GateJudged(gate=gate, commit=round.commit, approved=verdict.approved, summary=verdict.summary)
        record(subject.task.session_id, judged, actor)
    return verdict


def result_of(findings: list[Finding], all_clear: str) -> Result:
    """A failure if a finding blocks and is not waived, and else a pass."""
    items = [
        Item(text=f"Waived: {one.message}" if one.waived_by_id else one.message, path=one.path, line=one.line)
        for one in findings
    ]
    if not (standing := [finding for finding in findings if finding.stands]):
        return Result(outcome="passed", summary=all_clear, items=items)
    more = f" And {len(standing) - 1} more." if len(standing) > 1 else ""
    return Result(outcome="failed", summary=f"{standing[0]}{more}", items=items)


def as_result(verdict: Verdict, objection: Objection | None) -> Result:
    """The verdict as a check's result. `objection` counts only if it is a failure."""
    return result_of(list(verdict.findings.all()), verdict.summary).model_copy(update={"objection": objection})


def objection(verdicts: list[Verdict]) -> Objection | None:
    """What goes back when reviewers have spoken. Any request for changes wins."""
    if not (against := [verdict for verdict in verdicts if not verdict.approved]):
        return None
    line = " ".join(f"{verdict.gate} asked for changes: {one_line(verdict.summary, 300)}" for verdict in against)
    return Objection(line, feedback.word("verdicts", verdicts=against))
