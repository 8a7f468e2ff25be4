"""Moves a task by the table in `machine`, with the event and all else that goes with the move.

Call these under the task's session lock. Each also saves whatever else was changed on the task.
"""

from django.utils import timezone

from apps.actions import lifecycle
from apps.actions.models import Action
from apps.agents import control
from apps.agents.engine import steering
from apps.agents.models import Keep
from apps.core import schedule
from apps.core.failures import Failure, ModelFailure, PolicyFailure
from apps.core.models import Job
from apps.delivery.events import Checked, Merged, SentBack, TaskBlocked, TaskMoved
from apps.delivery.models import Task
from apps.delivery.state import answers, denials, developers, job_names, machine
from apps.delivery.state.feedback import word
from apps.delivery.state.machine import Cause
from apps.projects.models import Agent
from apps.repos import checkouts
from apps.timeline import sessions
from apps.timeline.record import record
from apps.timeline.vocabulary import BRABO, Actor

MAX_ROUNDS = 3
Status = Task.Status


def _save(task: Task, cause: Cause, failure: Failure | None = None) -> None:
    machine.advance(task, cause)
    task.moved_at = timezone.now()
    task.set_failure(failure)
    task.save()
    schedule.announce(control.team_topic(task.project_id))


def move(task: Task, cause: Cause, actor: Actor = BRABO) -> None:
    _save(task, cause)
    record(task.session_id, TaskMoved(task=task.pk, status=task.status), actor)


def submit(task: Task) -> None:
    """Starts a new task whose commits are already on its branch, in the transaction that made it."""
    task.incoming = True
    _save(task, Cause.SUBMITTED)
    sessions.activate(task.session_id)
    schedule.start(job_names.TASK, task.pk, task.session_id)


def block(task: Task, failure: Failure) -> None:
    """Stops the task's agents and withdraws its cards. It then waits for a person."""
    control.halt(task.session_id, "The task was blocked.")
    answers.cut_short(task)
    actions = Action.objects.filter(session_id=task.session_id)
    lifecycle.void(actions, "the task was blocked")
    for begun in actions.filter(status=Action.Status.APPROVED):
        lifecycle.finish(begun, failure)
    _save(task, Cause.HALTED, failure)
    record(task.session_id, TaskBlocked(task=task.pk, origin=failure.origin, reason=task.failure_reason))
    denials.tell_agent(task)
    if task.blocked_in in (Status.IN_PROGRESS, Status.IN_REVIEW) and not task.is_paused:
        developers.count_blocked(task)


def send_back(task: Task, cause: Cause, objection: str, feedback: str, keep: Keep = Keep.LATEST) -> None:
    """Continues the agent's own conversation with what is wrong. A person's branch waits for the person instead."""
    if not task.kind.has_agent:
        block(task, PolicyFailure(f"{objection} Push a fix to {task.change.branch}, and the gates run again."))
        return
    if not task.run:
        # A person took it over before any agent had begun.
        task.agent = Agent.named(task.project_id, task.role, task.role)
        task.run = control.start(task.session, task.agent, task.role, task.pk, task_id=task.pk)
    denials.tell_agent(task)
    record(task.session_id, SentBack(agent=task.run.agent.name, objection=objection))
    move(task, cause)
    control.resume(task.run, feedback, keep)


def has_unread_words(task: Task) -> bool:
    """Whether a person wrote something that the task's own agent has not read, even if a reviewer has."""
    if not task.run:
        return False
    task.run.refresh_from_db()
    return bool(steering.unheard(task.run))


def send_back_to_read(task: Task, cause: Cause) -> None:
    """Returns work that passed its gates to its agent, for what a person wrote after the hand-in."""
    task.failed_rounds = 0
    send_back(task, cause, "A message came after the work was handed in.", word("unread"))


def fail_round(task: Task, cause: Cause, objection: str, feedback: str) -> None:
    """Counts a failed round, and sends the work back, or blocks it after too many."""
    task.failed_rounds += 1
    if task.failed_rounds < MAX_ROUNDS or not task.kind.has_agent:
        send_back(task, cause, objection, feedback)
    else:
        block(task, ModelFailure(f"The work did not pass in {MAX_ROUNDS} rounds. {objection}"))


def expect_commits(task: Task, cause: Cause = Cause.PUSHED_TO, reason: str = "new commits came in") -> None:
    """Has the task's job bring in what others pushed to its branch."""
    interrupt(task, reason)
    task.incoming, task.taken_over_by, task.failed_rounds = True, None, 0
    move(task, cause)


def block_as_rewritten(task: Task) -> None:
    """Blocks published work whose target was rewritten. Only a person can take the removed commits out of it."""
    branch, target = task.change.branch, task.change.target
    expect_commits(task)
    why = f"{target} was rewritten since this work began, so merging would bring back commits that were removed."
    block(task, PolicyFailure(f"{why} Rebase {branch} and retry, or retry as it is to review them in its diff."))


def publish_again(task: Task) -> None:
    """Takes published work back to its first card, since it needs a new pull request. A blocked task stays blocked."""
    if not machine.allows(task, Cause.PULL_REQUEST_NEEDED):
        return
    if task.status == Status.BLOCKED:
        machine.advance(task, Cause.PULL_REQUEST_NEEDED)
        task.save()
    else:
        move(task, Cause.PULL_REQUEST_NEEDED)


def interrupt(task: Task, reason: str) -> None:
    """Takes the task from whatever works on it, so that nobody acts on what they read before."""
    control.halt(task.session_id, reason.capitalize() + ".")
    answers.cut_short(task)
    lifecycle.void(Action.objects.filter(session_id=task.session_id), reason)
    schedule.stop(Job.objects.filter(session_id=task.session_id))
    schedule.start(job_names.TASK, task.pk, task.session_id)


def merged(task: Task, commit: str, *, by_brabo: bool) -> None:
    """Records the merge and ends the task. One that went into its batch's branch waits there for the batch."""
    task.change.merged_commit = commit
    task.change.save(update_fields=["merged_commit", "target"])
    record(task.session_id, Merged(target=task.change.target, commit=commit, by_brabo=by_brabo))
    if task.batch and task.change.target == task.batch.branch:
        interrupt(task, "the task was merged into its batch")
        move(task, Cause.MERGED_INTO_BATCH)
        schedule.start(job_names.WATCH, task.project_id, None)
    else:
        _end(task, Cause.MERGED, BRABO)
        schedule.start(job_names.DELETE_BRANCH, task.pk, None)


def checked(task: Task) -> None:
    """Ends a task that was only to get its evidence and review."""
    _save(task, Cause.CHECKED)
    record(task.session_id, Checked(task=task.pk))
    control.close_session(task.session_id, cut_short=False)


def cancel(task: Task, actor: Actor = BRABO) -> None:
    _end(task, Cause.CANCELLED, actor)


def _end(task: Task, cause: Cause, actor: Actor) -> None:
    move(task, cause, actor)
    control.close_session(task.session_id, cut_short=cause == Cause.CANCELLED)
    if task.checkout_id:
        checkouts.discard(task.checkout_id)
