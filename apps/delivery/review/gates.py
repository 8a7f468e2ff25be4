"""One round: the repository's rules, the evidence, QA, then SecOps. The first objection sends the work back."""

from dataclasses import dataclass

from apps.analysis.inspection import sensitive
from apps.core.failures import PolicyFailure
from apps.core.leases import Lease
from apps.core.text import one_line
from apps.delivery.checks import evidence, rules
from apps.delivery.checks.browser import gate as browser
from apps.delivery.models import Finding, Round, Task, Verdict
from apps.delivery.review import qa_lead, secops
from apps.delivery.state import developers, feedback, transitions
from apps.repos import diffs
from apps.repos.changes import FileDiff
from apps.repos.mirror import Mirror


@dataclass(frozen=True)
class Objection:
    line: str
    feedback: str
    about_red_base: bool = False
    """The agent is told this once, and it costs no round."""


def judge(task: Task, lease: Lease) -> None:
    round = task.change.latest_round
    assert round
    objection = _first_objection(task, round, lease)
    with lease.atomic():
        if objection:
            _fail(task, round, objection)
            return
        round.outcome = Round.Outcome.PASSED
        round.save()
        developers.note_passed(task)
        if transitions.has_unread_words(task):
            transitions.send_back_to_read(task)
            return
        published = task.change.number and round.commit == task.change.published
        transitions.move(task, Task.Status.READY_TO_MERGE if published else Task.Status.READY_TO_PUBLISH)


def _first_objection(task: Task, round: Round, lease: Lease) -> Objection | None:
    try:
        files = diffs.diff(Mirror.of(task.project_id), round.base, round.commit)
    except diffs.DiffTooLarge as size:
        return Objection(str(size), feedback.word("too_large", cause=size))
    return (
        _about_the_diff(files)
        or _about_the_rules(task, round, files, lease)
        or _about_the_tests(task, round, files, lease)
        or _about_the_pages(round, lease)
        or _about_verdicts(qa_lead.review(task, round, lease))
        or _about_verdicts([secops.review(task, round, files, lease)])
    )


def _fail(task: Task, round: Round, objection: Objection) -> None:
    round.outcome, round.objection, round.feedback = Round.Outcome.FAILED, objection.line, objection.feedback
    round.save()
    if any(finding.stands for finding in Finding.objects.filter(verdict__round=round).exclude(commit="")):
        cure = f"No agent rewrites your commits: take it out of the history of {task.change.branch}, or waive it."
        transitions.block(task, PolicyFailure(f"{objection.line} {cure}"))
    elif objection.about_red_base:
        task.told_of_red_base = True
        transitions.send_back(task, objection.line, objection.feedback)
    else:
        transitions.fail_round(task, objection.line, objection.feedback)


def _about_the_diff(files: list[FileDiff]) -> Objection | None:
    if not files:
        return Objection("The work was handed in, but it changed nothing.", feedback.word("empty"))
    if paths := sensitive.conflict_markers(files):
        return Objection(f"Conflict markers remain in {', '.join(paths)}.", feedback.word("markers", paths=paths))
    return None


def _about_the_rules(task: Task, round: Round, files: list[FileDiff], lease: Lease) -> Objection | None:
    if not (verdict := rules.review(task, round, files, lease)) or verdict.approved:
        return None
    line = f"It breaks the repository's rules. {one_line(verdict.summary, 300)}"
    return Objection(line, feedback.word("rules", verdict=verdict, round=round))


def _about_the_tests(task: Task, round: Round, files: list[FileDiff], lease: Lease) -> Objection | None:
    if not round.has_evidence:
        evidence.gather(task, round, files, lease)
    if not (round.tests and round.base_tests and round.tests.red):
        return None
    if task.sets_test_command:
        return Objection("The proposed test command fails.", feedback.word("red_foundation", round=round))
    if task.must_pass:
        return Objection("The check still fails on the commit.", feedback.word("still_red", round=round))
    if not round.base_tests.red:
        return Objection("The tests fail on the commit, and pass on its base.", feedback.word("red", round=round))
    if task.told_of_red_base or not task.role:
        return None
    line = "The tests fail on the commit, and on its base too."
    return Objection(line, feedback.word("red_base", round=round), about_red_base=True)


def _about_the_pages(round: Round, lease: Lease) -> Objection | None:
    if not (verdict := browser.review(round, lease)) or verdict.approved:
        return None
    line = f"It goes wrong in a browser. {one_line(verdict.summary, 300)}"
    return Objection(line, feedback.word("browser", verdict=verdict, round=round))


def _about_verdicts(verdicts: list[Verdict]) -> Objection | None:
    """Any request for changes wins."""
    if not (against := [verdict for verdict in verdicts if not verdict.approved]):
        return None
    line = " ".join(f"{verdict.gate} asked for changes: {one_line(verdict.summary, 300)}" for verdict in against)
    return Objection(line, feedback.word("verdicts", verdicts=against))
