"""One round: every check, and then QA's review. All that the checks find goes back in one message."""

from apps.analysis.inspection import sensitive
from apps.core.failures import PolicyFailure
from apps.core.leases import Lease
from apps.delivery.checks import evidence, lead, verdicts, waivers
from apps.delivery.checks.interface import Objection, Subject
from apps.delivery.events import EvidenceReady
from apps.delivery.models import Finding, Round, Task
from apps.delivery.review import doubts, qa_lead
from apps.delivery.state import developers, feedback, transitions
from apps.delivery.state.machine import Cause
from apps.repos import diffs
from apps.repos.changes import FileDiff
from apps.repos.mirror import Mirror
from apps.timeline.record import record


def judge(task: Task, lease: Lease) -> None:
    round = task.change.latest_round
    assert round
    objections = _check(task, round, lease)
    if task.kind == Task.Kind.CHECK:
        _conclude_check(task, round, objections, lease)
        return
    untold = doubts.untold(task, round)
    # Reviewers that are already at work are heard out, and their review is not thrown away for a doubt.
    in_review = (untold or objections) and round.verdicts.exclude(run=None).exists()
    if untold and not (objections or in_review) and doubts.deserve_a_turn(task, round):
        with lease.atomic():
            _go_back(round, Round.Outcome.DOUBTED, doubts.alone(untold))
            transitions.send_back(task, Cause.DOUBTED, round.objection, round.feedback)
        return
    if (in_review or not objections) and (of_qa := verdicts.objection(qa_lead.review(task, round, lease))):
        objections.append(of_qa)
    with lease.atomic():
        if objections and all(one.about_red_base for one in objections):
            task.told_of_red_base = True
            _go_back(round, Round.Outcome.FAILED, doubts.along_with(objections[0], untold))
            transitions.send_back(task, Cause.ROUND_FAILED, round.objection, round.feedback)
            return
        if objections:
            _fail(task, round, doubts.along_with(_as_one(objections, round), untold))
            return
        round.outcome = Round.Outcome.PASSED
        round.save()
        developers.reset_blocked_count(task)
        if transitions.has_unread_words(task):
            transitions.send_back_to_read(task, Cause.MESSAGE_UNREAD)
            return
        published = task.change.number and round.commit == task.change.published
        transitions.move(task, Cause.PASSED_AS_PUBLISHED if published else Cause.PASSED)


def _conclude_check(task: Task, round: Round, objections: list[Objection], lease: Lease) -> None:
    """Ends a task that asks only for the evidence and the review. QA speaks also when a check has failed."""
    if round.has_evidence and (of_qa := verdicts.objection(qa_lead.review(task, round, lease))):
        objections.append(of_qa)
    with lease.atomic():
        round.outcome = Round.Outcome.FAILED if objections else Round.Outcome.PASSED
        round.objection = " ".join(one.line for one in objections)
        round.save()
        transitions.checked(task)


def _check(task: Task, round: Round, lease: Lease) -> list[Objection]:
    mirror = Mirror.of(task.project_id)
    try:
        files = diffs.diff(mirror, round.base, round.commit)
    except diffs.DiffTooLarge as size:
        return [Objection(str(size), feedback.word("too_large", cause=size))]
    if objection := _about_the_diff(files):
        return [objection]
    objections = evidence.run(Subject(mirror, round, files, task.test_command, lease, doubts.began(task, round), task))
    if not round.has_evidence:
        round.has_evidence = True
        ready = EvidenceReady(
            commit=round.commit,
            tests=round.test_result,
            new_tests_fail_on_base=round.new_tests_fail_on_base,
            warnings=round.warnings,
            headline=lead.of_round(round).sentence,
        )
        with lease.atomic():
            round.save()
            record(task.session_id, ready)
    return objections


def _as_one(objections: list[Objection], round: Round) -> Objection:
    said = "\n\n".join(one.feedback for one in objections)
    return Objection(" ".join(one.line for one in objections), waivers.added_to(said, round))


def _go_back(round: Round, outcome: Round.Outcome, objection: Objection) -> None:
    round.outcome, round.objection, round.feedback = outcome, objection.line, objection.feedback
    round.save()


def _fail(task: Task, round: Round, objection: Objection) -> None:
    _go_back(round, Round.Outcome.FAILED, objection)
    if any(finding.stands for finding in Finding.objects.filter(verdict__round=round).exclude(commit="")):
        cure = f"No agent rewrites your commits: take it out of the history of {task.change.branch}, or waive it."
        transitions.block(task, PolicyFailure(f"{objection.line} {cure}"))
    else:
        transitions.fail_round(task, Cause.ROUND_FAILED, objection.line, objection.feedback)


def _about_the_diff(files: list[FileDiff]) -> Objection | None:
    if not files:
        return Objection("The work was handed in, but it changed nothing.", feedback.word("empty"))
    if paths := sensitive.conflict_markers(files):
        return Objection(f"Conflict markers remain in {', '.join(paths)}.", feedback.word("markers", paths=paths))
    return None
