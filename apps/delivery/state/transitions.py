"""Every change of a task's status. Call these under its session's lock."""

from django.utils import timezone

from apps.actions import lifecycle
from apps.actions.models import Action
from apps.agents import control
from apps.agents.engine import steering
from apps.agents.models import Keep
from apps.core import schedule
from apps.core.failures import CodeFailure, Failure, ModelFailure, PolicyFailure
from apps.core.models import Job
from apps.delivery.events import Merged, SentBack, TaskBlocked, TaskMoved
from apps.delivery.models import Task
from apps.delivery.state import denials, developers
from apps.delivery.state.feedback import word
from apps.projects.models import Agent
from apps.repos import checkouts
from apps.timeline.record import record
from apps.timeline.vocabulary import BRABO, Actor

JOB, TEAM_JOB, WATCH_JOB = "task", "team", "watch"
MAX_ROUNDS = 3
Status = Task.Status
_OPEN = [Status.IN_PROGRESS, Status.IN_REVIEW, Status.READY_TO_PUBLISH, Status.READY_TO_MERGE, Status.BLOCKED]
MAY_FOLLOW: dict[str, list[Status]] = {
    Status.TODO: [Status.BLOCKED],
    Status.IN_PROGRESS: [Status.TODO, *_OPEN],
    Status.IN_REVIEW: _OPEN,
    Status.READY_TO_PUBLISH: [Status.IN_REVIEW, Status.READY_TO_MERGE, Status.IN_BATCH, Status.BLOCKED],
    Status.READY_TO_MERGE: [Status.IN_REVIEW, Status.READY_TO_PUBLISH, Status.BLOCKED],
    Status.IN_BATCH: _OPEN,
    Status.MERGED: [Status.IN_BATCH, *_OPEN],
    Status.BLOCKED: [Status.TODO, *_OPEN],
    Status.CANCELLED: [Status.TODO, Status.IN_BATCH, *_OPEN],
}


def _save(task: Task, status: str, failure: Failure | None = None) -> None:
    if task.status not in MAY_FOLLOW[status]:
        raise CodeFailure(f"A task cannot go from {task.status} to {status}.")
    task.blocked_in = (task.blocked_in or task.status) if failure else ""
    task.status, task.moved_at = status, timezone.now()
    task.set_failure(failure)
    task.save()
    schedule.announce(control.team_topic(task.project_id))


def move(task: Task, status: str, actor: Actor = BRABO) -> None:
    """Also saves whatever else was changed on the task."""
    _save(task, status)
    record(task.session_id, TaskMoved(task=task.pk, status=status), actor)


def block(task: Task, failure: Failure) -> None:
    control.halt(task.session_id, "The task was blocked.")
    actions = Action.objects.filter(session_id=task.session_id)
    lifecycle.void(actions, "the task was blocked")
    for begun in actions.filter(status=Action.Status.APPROVED):
        lifecycle.finish(begun, failure)
    _save(task, Status.BLOCKED, failure)
    record(task.session_id, TaskBlocked(task=task.pk, origin=failure.origin, reason=task.failure_reason))
    denials.tell_agent(task)
    if task.blocked_in in (Status.IN_PROGRESS, Status.IN_REVIEW) and not task.is_paused:
        developers.note_blocked(task)


def send_back(task: Task, objection: str, feedback: str, keep: Keep = Keep.LATEST) -> None:
    """Continues the agent's own conversation with what is wrong. A person's branch waits for the person instead."""
    if not task.role:
        block(task, PolicyFailure(f"{objection} Push a fix to {task.change.branch}, and the gates run again."))
        return
    if not task.run:
        # A person took it over before any agent had begun.
        task.agent = Agent.named(task.project_id, task.role, task.role)
        task.run = control.start(task.session, task.agent, task.role, task.pk, task_id=task.pk)
    denials.tell_agent(task)
    record(task.session_id, SentBack(agent=task.run.agent.name, objection=objection))
    move(task, Status.IN_PROGRESS)
    control.resume(task.run, feedback, keep)


def has_unread_words(task: Task) -> bool:
    """A reviewer may have read them, but only the task's own agent can act on them."""
    if not task.run:
        return False
    task.run.refresh_from_db()
    return bool(steering.unheard(task.run))


def send_back_to_read(task: Task) -> None:
    """Returns work that passed its gates to its agent, for what a person wrote after the hand-in."""
    task.failed_rounds = 0
    send_back(task, "A message came after the work was handed in.", word("unread"))


def fail_round(task: Task, objection: str, feedback: str) -> None:
    task.failed_rounds += 1
    if task.failed_rounds < MAX_ROUNDS or not task.role:
        send_back(task, objection, feedback)
    else:
        block(task, ModelFailure(f"The work did not pass in {MAX_ROUNDS} rounds. {objection}"))


def expect_commits(task: Task, reason: str = "new commits came in") -> None:
    """Has the task's job bring in what others pushed to its branch."""
    interrupt(task, reason)
    task.incoming, task.taken_over_by, task.failed_rounds = True, None, 0
    move(task, Status.IN_REVIEW)


def block_as_rewritten(task: Task) -> None:
    """The branch's history is published, so only the person can take the removed commits out of it."""
    branch, target = task.change.branch, task.change.target
    expect_commits(task)
    cause = f"{target} was rewritten since this work began, so merging would bring back commits that were removed."
    block(task, PolicyFailure(f"{cause} Rebase {branch} and retry, or retry as it is to review them in its diff."))


def interrupt(task: Task, reason: str) -> None:
    """Takes the task from whatever works on it, so that nobody acts on what they read before."""
    control.halt(task.session_id, reason.capitalize() + ".")
    lifecycle.void(Action.objects.filter(session_id=task.session_id), reason)
    schedule.stop(Job.objects.filter(session_id=task.session_id))
    schedule.start(JOB, task.pk, task.session_id)


def merged(task: Task, commit: str, *, by_brabo: bool) -> None:
    """Into its batch's branch, it is not done yet: the batch's pull request has to take it further."""
    task.change.merged_commit = commit
    task.change.save(update_fields=["merged_commit", "target"])
    record(task.session_id, Merged(target=task.change.target, commit=commit, by_brabo=by_brabo))
    if task.batch and task.change.target == task.batch.branch:
        interrupt(task, "the task was merged into its batch")
        move(task, Status.IN_BATCH)
        schedule.start(WATCH_JOB, task.project_id, None)
    else:
        end(task, Status.MERGED)


def end(task: Task, status: Status, actor: Actor = BRABO) -> None:
    move(task, status, actor)
    control.close_session(task.session_id, cut_short=status == Status.CANCELLED)
    if task.checkout_id:
        checkouts.discard(task.checkout_id)
