"""One round: the checks, stage by stage, with QA's review among them. The first objection sends the work back."""

from apps.analysis.inspection import sensitive
from apps.core.failures import PolicyFailure
from apps.core.leases import Lease
from apps.delivery.checks import evidence, verdicts
from apps.delivery.checks.interface import Objection, Stage, Subject
from apps.delivery.events import EvidenceReady
from apps.delivery.models import Finding, Round, Task
from apps.delivery.review import qa_lead
from apps.delivery.state import developers, feedback, transitions
from apps.delivery.state.machine import Cause
from apps.repos import diffs
from apps.repos.changes import FileDiff
from apps.repos.mirror import Mirror
from apps.timeline.record import record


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
        developers.reset_blocked_count(task)
        if transitions.has_unread_words(task):
            transitions.send_back_to_read(task, Cause.MESSAGE_UNREAD)
            return
        published = task.change.number and round.commit == task.change.published
        transitions.move(task, Cause.PASSED_AS_PUBLISHED if published else Cause.PASSED)


def _first_objection(task: Task, round: Round, lease: Lease) -> Objection | None:
    mirror = Mirror.of(task.project_id)
    try:
        files = diffs.diff(mirror, round.base, round.commit)
    except diffs.DiffTooLarge as size:
        return Objection(str(size), feedback.word("too_large", cause=size))
    subject = Subject(mirror, round, files, task.test_command, lease, task.moved_at, task)
    return (
        _about_the_diff(files)
        or _about_the_checks(subject, Stage.BEFORE_TESTS)
        or _about_the_checks(subject, Stage.WITH_TESTS)
        or verdicts.objection(qa_lead.review(task, round, lease))
        or _about_the_checks(subject, Stage.AFTER_QA)
    )


def _fail(task: Task, round: Round, objection: Objection) -> None:
    round.outcome, round.objection, round.feedback = Round.Outcome.FAILED, objection.line, objection.feedback
    round.save()
    if any(finding.stands for finding in Finding.objects.filter(verdict__round=round).exclude(commit="")):
        cure = f"No agent rewrites your commits: take it out of the history of {task.change.branch}, or waive it."
        transitions.block(task, PolicyFailure(f"{objection.line} {cure}"))
    elif objection.about_red_base:
        task.told_of_red_base = True
        transitions.send_back(task, Cause.ROUND_FAILED, objection.line, objection.feedback)
    else:
        transitions.fail_round(task, Cause.ROUND_FAILED, objection.line, objection.feedback)


def _about_the_diff(files: list[FileDiff]) -> Objection | None:
    if not files:
        return Objection("The work was handed in, but it changed nothing.", feedback.word("empty"))
    if paths := sensitive.conflict_markers(files):
        return Objection(f"Conflict markers remain in {', '.join(paths)}.", feedback.word("markers", paths=paths))
    return None


def _about_the_checks(subject: Subject, stage: Stage) -> Objection | None:
    """Runs a stage of checks. All of its failures go back in one message."""
    objections, round = evidence.run(subject, stage), subject.round
    if stage == Stage.WITH_TESTS and not round.has_evidence:
        round.has_evidence = True
        ready = EvidenceReady(
            commit=round.commit,
            tests=round.test_result,
            new_tests_fail_on_base=round.new_tests_fail_on_base,
            warnings=round.warnings,
        )
        with subject.lease.atomic():
            round.save()
            record(round.change.task.session_id, ready)
    if not objections:
        return None
    return Objection(
        " ".join(one.line for one in objections),
        "\n\n".join(one.feedback for one in objections),
        about_red_base=all(one.about_red_base for one in objections),
    )
