"""A maintainer's waivers. Each is of one finding, and holds in later rounds for a finding with the same fingerprint.

A check that gives no verdict of its own gets one here when it fails, with a finding for each failure.
"""

import hashlib

from django.db.models import Q

from apps.core.text import one_line
from apps.delivery.checks.interface import Check, Item, Result, Subject
from apps.delivery.models import Change, Finding, Round, Verdict
from apps.delivery.state import feedback

MOST_FINDINGS = 200
NAMED = 3


def carry_over(round: Round, findings: list[Finding]) -> None:
    """Marks the findings that were waived before. What was waived for a batch's task holds for the batch too."""
    if not findings:
        return
    changes = Change.objects.filter(Q(pk=round.change_id) | Q(task__batch__pull__change=round.change_id))
    waived = Finding.objects.filter(verdict__round__change__in=changes).exclude(waived_by=None)
    earlier = {one.fingerprint: one for one in waived.select_related("waived_by")}
    for finding in findings:
        if waiver := earlier.get(finding.fingerprint):
            finding.waived_by, finding.waiver_reason = waiver.waived_by, waiver.waiver_reason


def apply(check: Check, result: Result, subject: Subject) -> Result:
    """Stores a result's failures as findings, and gives it without those that are waived.

    With none left it is a doubt, since the person who merges may not be the one who waived.
    """
    pairs = _findings(check, result, subject) if result.outcome == "failed" else []
    carry_over(subject.round, findings := [finding for _, finding in pairs])
    _store(check, result, subject, findings)
    if not (waived := [finding for finding in findings if finding.waived_by]):
        return result
    excused = {item.identity for items, finding in pairs if finding.waived_by for item in items}
    items = [
        one.model_copy(update={"kind": "note", "text": f"Waived: {one.text}"}) if one.identity in excused else one
        for one in result.items
    ]
    changes = {"items": items, "warnings": [*_sentences(waived), *result.warnings]}
    if len(waived) == len(findings):
        changes |= {"outcome": "doubt", "headline": "", "objection": None}
    return result.model_copy(update=changes)


def _findings(check: Check, result: Result, subject: Subject) -> list[tuple[list[Item], Finding]]:
    """Each finding, with the items that it stands for.

    A failure that names nothing, or too much to go through, is waived as a whole, and only for this tree.
    """
    if 0 < len(named := {item.identity: item for item in result.failures}) <= MOST_FINDINGS:
        return [([item], _finding(check, item)) for item in named.values()]
    whole = Item(text=result.summary, key=subject.mirror.tree(subject.round.commit))
    return [(result.failures, _finding(check, whole))]


def _finding(check: Check, item: Item) -> Finding:
    return Finding(path=item.path, line=item.line, message=item.text, blocks=True, fingerprint=fingerprint(check, item))


def fingerprint(check: Check, item: Item) -> str:
    return hashlib.sha256(repr((check.name, item.identity)).encode()).hexdigest()


def _store(check: Check, result: Result, subject: Subject, findings: list[Finding]) -> None:
    """Brings the check's verdict into line with its failures, which may differ once a person has it run again."""
    if not findings and check.name not in subject.judged_before:
        return
    with subject.lease.atomic():
        verdict, _ = Verdict.objects.get_or_create(round=subject.round, gate=check.name)
        verdict.findings.filter(waived_by=None).exclude(fingerprint__in=[one.fingerprint for one in findings]).delete()
        stored = set(verdict.findings.values_list("fingerprint", flat=True))
        for finding in findings:
            finding.verdict = verdict
        Finding.objects.bulk_create(one for one in findings if one.fingerprint not in stored)
        verdict.approved, verdict.summary = not verdict.findings.filter(waived_by=None).exists(), result.summary
        verdict.save()
        if not verdict.findings.exists():
            verdict.delete()


def _sentences(waived: list[Finding]) -> list[str]:
    """One sentence for each person and reason."""
    groups: dict[tuple[str, str], list[str]] = {}
    for one in waived:
        assert one.waived_by
        said = one_line(one.message, 200).rstrip(".")
        groups.setdefault((one.waived_by.display_name, one_line(one.waiver_reason, 500)), []).append(said)
    return [
        f"{who} waived {'a failure' if len(what) == 1 else f'{len(what)} failures'} "
        f"({'; '.join(what[:NAMED])}{'; …' * (len(what) > NAMED)}): {why}"
        for (who, why), what in groups.items()
    ]


def cover(round: Round) -> bool:
    """Whether checks failed this round, and all their failures are now waived."""
    failed = {one["name"] for one in round.checks if one["outcome"] == "failed"}
    return bool(failed) and round.verdicts.filter(gate__in=failed, approved=True).count() == len(failed)


def added_to(message: str, round: Round | None) -> str:
    """A message for the agent, followed by what is waived in the round."""
    waived = list(Finding.objects.filter(verdict__round=round).exclude(waived_by=None)) if round else []
    return f"{message}\n\n{feedback.word('waived', findings=waived)}" if waived else message
