"""Takes unfinished work along when its target is renamed or its repository moves. Call under the project's lock."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from apps.accounts.models import User
from apps.core import schedule
from apps.core.locks import session_lock
from apps.core.models import Job
from apps.core.refusals import Conflict
from apps.delivery.commands import tasks
from apps.delivery.models import Batch, Change, Task
from apps.delivery.models.tasks import TaskQuerySet
from apps.delivery.state import cards, job_names, transitions
from apps.projects.models import Project

Status = Task.Status


def retarget(project: Project, gone: Collection[str], target: str) -> None:
    """Points the tasks and batches that were to go into a branch that is gone at the new target."""
    for task in project.tasks.unfinished().filter(change__target__in=gone).order_by("pk"):
        with _changing(task, f"its target is now {target}"):
            task.change.target, task.change.red_target = target, False
    for batch in Batch.objects.open().filter(project=project, target__in=gone):
        Batch.objects.filter(pk=batch.pk).update(target=target)
        _restart(job_names.BATCH, batch.pk, None)


def move_pulls(project: Project, carried: Mapping[int, str], *, to_a_host: bool) -> None:
    """Gives each pull request that came along its new address, which `carried` has by its change's id.

    The others are opened again, since at the new place their numbers may be those of other people's.
    """
    changes = Change.objects.filter(task__project=project)
    for pk, url in carried.items():
        changes.filter(pk=pk).update(url=url)
    left = changes.exclude(pk__in=carried).exclude(number=None)
    left.filter(task__status=Status.CANCELLED).exclude(url="").update(closed=True)
    for task in (
        project.tasks.unfinished().filter(change__in=left if to_a_host else left.exclude(url="")).order_by("pk")
    ):
        with _changing(task, "the repository has moved"):
            change = task.change
            change.number, change.url, change.published, change.described, change.checks = None, "", "", None, []
            transitions.publish_again(task)


def blocked_with(project: Project, words: str) -> TaskQuerySet:
    """The tasks that the machine or the repository stopped, for a reason with these words."""
    blocked = Task.objects.filter(project=project, status=Status.BLOCKED, failure_origin="infra", taken_over_by=None)
    return blocked.filter(failure_reason__contains=words).order_by("pk")


def resume(user: User, project: Project, words: str) -> None:
    """Retries the tasks that were blocked with these words, and wakes the jobs that wait with them."""
    for task in blocked_with(project, words):
        tasks.retry(user, task)
    for job in Job.objects.open().filter(waiting_for__contains=words):
        schedule.start(job.kind, job.subject, job.session_id)


@contextmanager
def _changing(task: Task, reason: str) -> Iterator[None]:
    """Locks the task for a change, then asks its cards again and restarts its job, which read the old values."""
    with session_lock(task.session_id):
        task.refresh_from_db()
        if tasks.is_being_written(task):
            raise Conflict(f"“{task.title}” is being written to the repository. Try again in a moment.")
        yield
        task.change.save()
        cards.ask_again(task, reason)
        _restart(job_names.TASK, task.pk, task.session_id)


def _restart(kind: str, subject: int, session_id: int | None) -> None:
    schedule.stop(Job.objects.filter(kind=kind, subject=subject))
    schedule.start(kind, subject, session_id)
