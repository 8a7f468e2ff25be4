"""Follows a run's check and its repair until the pull request is open, or a person is needed."""

from apps.actions.models import Action
from apps.agents import control
from apps.autofix import cards, reports
from apps.autofix.history import History
from apps.autofix.kinds import Problem
from apps.autofix.models import AutofixRun
from apps.core.leases import Lease, Wait
from apps.core.locks import session_lock
from apps.core.models import Job, JobQuerySet
from apps.core.text import head_and_tail
from apps.delivery.checks import suites, tree_runs
from apps.delivery.checks.catalogue import rules
from apps.delivery.commands import tasks
from apps.delivery.kinds import GitMerge
from apps.delivery.models import Suite, Task
from apps.delivery.state import transitions
from apps.repos import diffs, names
from apps.repos.changes import FileDiff
from apps.repos.mirror import Mirror

LOOK_SECONDS = 2
"""A task announces each change of its status, but nobody announces a new card."""
SHOWN_BYTES = 4_000
Outcome = AutofixRun.Outcome
Status = Task.Status


def await_check(run: AutofixRun, suite: Suite, lease: Lease) -> bool:
    """Waits for the check. Ends the run and gives False if the check needs a decision, such as on a new host."""
    try:
        tree_runs.wait(lease, [suite], "the check, which is running")
    except Wait as wait:
        if not (card := _awaited_card(Job.objects.filter(kind=suites.JOB, subject=suite.pk))):
            raise Wait(str(wait), seconds=LOOK_SECONDS) from None
        _end(run, lease, Outcome.QUEUED, f"The check waits for a decision: {card.sentence}. Then run it again.", card)
        return False
    return True


def follow(run: AutofixRun, lease: Lease) -> None:
    lease.watch(control.team_topic(run.project_id))
    run.task = task = Task.objects.select_related("change", "run", "agent", "session").get(pk=run.task_id or 0)
    merge = Action.objects.filter(session=task.session_id, kind=GitMerge.kind).order_by("pk").last()
    if task.status == Status.BLOCKED:
        _explain_block(run, task, lease)
    elif task.status == Status.CANCELLED:
        _end(run, lease, Outcome.QUEUED, f"The check is red, and its repair, task {task.pk}, was cancelled.")
    elif task.status == Status.MERGED:
        _end(run, lease, Outcome.FIXED, f"Pull request #{task.change.number} made the check pass, and is merged.")
    elif task.status == Status.IN_BATCH:
        _end(run, lease, Outcome.QUEUED, f"The repair, task {task.pk}, is in a batch, and waits for its pull request.")
    elif task.status == Status.READY_TO_MERGE and merge:
        whose = f", from run {run.same_as_id}," if run.same_as_id else ""
        _end(run, lease, Outcome.FIXED, f"Pull request #{task.change.number}{whose} makes the check pass.", merge)
    elif card := _awaited_card(Job.objects.filter(session_id=task.session_id)):
        _end(run, lease, Outcome.QUEUED, f"The repair goes on after a decision: {card.sentence}", card)
    else:
        raise Wait("", seconds=LOOK_SECONDS)


def cancel(task: Task) -> None:
    """Cancels the repair, unless a person has it or it is being published."""
    with session_lock(task.session_id):
        task.refresh_from_db()
        if not (task.is_finished or task.taken_over_by_id or tasks.is_being_written(task)):
            transitions.cancel(task)


def protected_changes(run: AutofixRun, base: str, commit: str) -> list[FileDiff]:
    try:
        files = diffs.diff(Mirror.of(run.project_id), base, commit)
    except diffs.DiffTooLarge:
        return []
    return [file for file in files if rules.protected_changes(run.protected, [file])]


def _awaited_card(jobs: JobQuerySet) -> Action | None:
    """The card that one of the jobs waits for. It may be another task's, as that of a shared budget is."""
    topics = [topic for job in jobs.open().filter(lease_until=None) for topic in job.topics]
    ids = [topic.removeprefix("action:") for topic in topics if topic.startswith("action:")]
    return Action.objects.pending().filter(pk__in=ids).first()


def _end(run: AutofixRun, lease: Lease, outcome: Outcome, reason: str, card: Action | None = None) -> None:
    run.decision = card
    with lease.atomic():
        reports.close(run, outcome, reason)


def _explain_block(run: AutofixRun, task: Task, lease: Lease) -> None:
    history, change = History(run), task.change
    theirs = history.mirror.tip(change.branch) if task.blocked_in == Status.READY_TO_PUBLISH else None
    if history.rewritten:
        if not change.published:
            with cards.writing(run, lease):
                cancel(task)
        history.halt(lease)
    elif theirs and not history.mirror.is_ancestor(theirs, change.head):
        run.log("deny", f"Push {change.branch}", f"It is no fast-forward from {theirs[:8]}.")
        _end(run, lease, Outcome.HALTED, f"Nothing was forced or merged. {task.failure_reason}")
    elif task.failure and task.failure_origin == "infra":
        with lease.atomic():
            reports.unavailable(run, task.failure)
    elif not change.published and not task.taken_over_by_id and (problem := _problem(run, task)):
        _queue(run, task, problem, lease)
    else:
        _end(run, lease, Outcome.QUEUED, f"The repair is blocked, and waits in the inbox. {task.failure_reason}")


def _problem(run: AutofixRun, task: Task) -> Problem | None:
    """The problem for the inbox. None if the agent simply failed: it gave no reason and changed no protected path."""
    assert run.before
    rounds = task.change.rounds.order_by("-number") if task.failure_origin == "model" else ()
    touched = next(filter(None, (protected_changes(run, one.base, one.commit) for one in rounds)), [])
    if not touched and "blocked" not in ((task.run and task.run.result) or {}):
        return None
    refused = rules.protected_changes(run.protected, touched)
    words, kept = reports.words_of(task), names.listed(refused) or "the check"
    return Problem(
        run=run.pk,
        check=run.command,
        target=run.target,
        output=head_and_tail(run.before.output, SHOWN_BYTES),
        account=words.account,
        refused=refused,
        patch=diffs.patch(touched, SHOWN_BYTES),
        recommendation=words.recommendation or f"Leave {kept} unchanged, and fix the cause of what the check reports.",
    )


def _queue(run: AutofixRun, task: Task, problem: Problem, lease: Lease) -> None:
    """Replaces the blocked task with the problem's card, so that the inbox holds the problem once."""
    if problem.refused:
        cause = f"The agent's fix changed {names.listed(problem.refused)}, which is protected, so it was not made."
    else:
        cause = "The agent found no mechanical fix."
    with cards.writing(run, lease):
        cancel(task)
        cards.ask(run, problem, lease, task.agent)
        reports.close(run, Outcome.QUEUED, f"{cause} The problem is in the inbox, with a recommendation.")
