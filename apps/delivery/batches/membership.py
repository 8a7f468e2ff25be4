"""Moves tasks into a batch and out of it. Call under the project's lock."""

from apps.agents import control
from apps.core import schedule
from apps.core.locks import session_lock
from apps.core.models import Job
from apps.core.refusals import Conflict
from apps.delivery.commands import tasks
from apps.delivery.events import BatchJoined, BatchLeft
from apps.delivery.models import Batch, Task
from apps.delivery.models.tasks import TaskQuerySet
from apps.delivery.state import cards, job_names, transitions
from apps.timeline.record import record
from apps.timeline.vocabulary import Actor


def eligible(project_id: int) -> TaskQuerySet:
    """Agents' work that is in no batch, and has no pull request yet."""
    ours = Task.objects.filter(project=project_id, batch=None, change__number=None).unfinished()
    return ours.exclude(Task.WITHOUT_AGENT).exclude(
        change__branch__in=Batch.objects.filter(project=project_id).values("branch")
    )


def enrol(task: Task, batch: Batch, actor: Actor) -> None:
    with session_lock(task.session_id):
        task.refresh_from_db()
        if not eligible(batch.project_id).filter(pk=task.pk).exists() or tasks.is_being_written(task):
            why = "is finished, is in a batch, or has a pull request of its own"
            raise Conflict(f"“{task.title}” {why}. Leave it out.", "tasks")
        if task.change.target != batch.target:
            raise Conflict(
                f"“{task.title}” goes into {task.change.target}, and the batch into {batch.target}.", "tasks"
            )
        record(task.session_id, BatchJoined(batch=batch.pk, title=batch.title, branch=batch.branch), actor)
        _redirect(task, batch, batch.branch, "the task joined a batch")


def release(task: Task, batch: Batch) -> None:
    """Makes a task that its batch was merged without a task of its own. It also needs the session's lock."""
    record(task.session_id, BatchLeft(batch=batch.pk, title=batch.title, target=batch.target))
    transitions.publish_again(task)
    _redirect(task, None, batch.target, "its batch was merged")


def _redirect(task: Task, batch: Batch | None, target: str, reason: str) -> None:
    """Gives the task another batch and target. Its agents work on, but its job, which read the old target, restarts."""
    task.batch, task.change.target, task.change.red_target = batch, target, False
    task.change.save(update_fields=["target", "red_target"])
    cards.ask_again(task, reason)
    if (job := Job.objects.open().filter(kind=job_names.TASK, subject=task.pk)).exists() or task.change.published:
        schedule.stop(job)
        schedule.start(job_names.TASK, task.pk, task.session_id)
    schedule.announce(control.team_topic(task.project_id))
