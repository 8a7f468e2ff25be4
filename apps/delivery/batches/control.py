"""What a person does with a batch: start it, add to it, drop from it, ask for its pull request, cancel it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.utils.text import slugify

from apps.accounts import access
from apps.accounts.models import MemberRole, User
from apps.core import schedule
from apps.core.failures import Failure
from apps.core.locks import project_lock, session_lock
from apps.core.refusals import Conflict, Refusal
from apps.core.text import one_line
from apps.delivery.batches import batch_job, membership, reverting
from apps.delivery.commands import tasks
from apps.delivery.development import task_base
from apps.delivery.events import TaskDropped
from apps.delivery.models import Batch, Task
from apps.delivery.state import batch_contents, job_names, project_settings, transitions
from apps.projects.models import Project
from apps.repos.mirror import Mirror
from apps.timeline.models import Session
from apps.timeline.record import record
from apps.timeline.vocabulary import Actor

ROLE_NEEDED = MemberRole.MAINTAINER
"""Its tasks are pushed with no card, and that card is a maintainer's."""
Status = Task.Status


def create(user: User, project: Project, task_ids: Sequence[int], title: str = "") -> Batch:
    access.require(user, project.workspace_id, ROLE_NEEDED)
    with project_lock(project.pk):
        first, *others = chosen = _chosen(project, task_ids)
        usual = one_line(first.title, 150) + (f" and {len(others)} more" if others else "")
        return begin(user, project, title.strip() or usual, chosen)


def begin(user: User, project: Project, title: str, chosen: Sequence[Task], planned_in: Session | None = None) -> Batch:
    """Starts a batch with these tasks. Its branch is made when the first needs it. Call under the project's lock."""
    access.require(user, project.workspace_id, ROLE_NEEDED)
    title = tasks.checked_words(title, "")["title"]
    target = chosen[0].change.target if chosen else project_settings.target_of(project)
    batch = Batch.objects.create(project=project, title=title, target=target, planned_in=planned_in, created_by=user)
    batch.branch = f"brabo/batch-{batch.pk}-{slugify(title)[:40]}".rstrip("-_")
    batch.save()
    batch_job.record_change(batch, "started", Actor.of(user))
    for task in chosen:
        membership.enrol(task, batch, Actor.of(user))
    schedule.start(job_names.BATCH, batch.pk, None)
    return batch


def _chosen(project: Project, task_ids: Sequence[int]) -> list[Task]:
    if not task_ids:
        raise Refusal("Choose at least one task.", "tasks")
    found = list(project.tasks.filter(pk__in=task_ids).order_by("pk"))
    if unknown := set(task_ids) - {task.pk for task in found}:
        raise Refusal(f"Task {min(unknown)} is not in this project.", "tasks")
    return found


@contextmanager
def _changing(user: User, batch: Batch) -> Iterator[None]:
    access.require(user, batch.project.workspace_id, ROLE_NEEDED)
    with project_lock(batch.project_id):
        batch.refresh_from_db()
        if not batch.is_open or (batch.pull and batch.pull.status == Status.MERGED):
            raise Conflict(f"This batch is already {'merged' if batch.is_open else batch.status}.")
        yield
        batch.save()
        schedule.start(job_names.BATCH, batch.pk, None)


def add(user: User, batch: Batch, task_ids: Sequence[int]) -> None:
    with _changing(user, batch):
        for task in _chosen(batch.project, task_ids):
            membership.enrol(task, batch, Actor.of(user))


def open_pull(user: User, batch: Batch) -> None:
    """Asks for the pull request now. Tasks that arrive later are added to it, and it asks again."""
    with _changing(user, batch):
        if batch.pull and not batch.pull.is_finished:
            raise Conflict("This batch has its pull request already.")
        if not batch.tasks.filter(status=Status.IN_BATCH).exists():
            raise Conflict(f"No task has been merged into {batch.branch} yet.")
        batch.pull, batch.wants_pull = None, True


def drop(user: User, batch: Batch, task_id: int) -> None:
    """Cancels the task and its dependants. The batch's job reverts those that are on the branch."""
    access.require(user, batch.project.workspace_id, ROLE_NEEDED)
    _check_revert(batch, _to_drop(batch, task_id))
    with _changing(user, batch):
        for task in (dropped := _to_drop(batch, task_id)):
            with session_lock(task.session_id):
                along_with = "" if task.pk == task_id else dropped[0].title
                record(task.session_id, TaskDropped(title=batch.title, along_with=along_with), Actor.of(user))
                task.refresh_from_db()
                if task.status == Status.IN_BATCH:
                    batch.dropping.append(task.pk)
                else:
                    tasks.cancel(user, task)
        if any(task.pk in batch.dropping for task in dropped):
            _withdraw_pull(user, batch)


def _to_drop(batch: Batch, task_id: int) -> list[Task]:
    members = list(batch.tasks.unfinished().exclude(pk__in=batch.dropping).prefetch_related("after"))
    if not (task := next((one for one in members if one.pk == task_id), None)):
        raise Conflict(f"Task {task_id} is not in this batch, or not any more.", "task")
    return batch_contents.with_dependants(task, members)


def _check_revert(batch: Batch, dropped: list[Task]) -> None:
    if not (landed := [task for task in dropped if task.status == Status.IN_BATCH]):
        return
    try:
        mirror = Mirror.of(batch.project_id)
        mirror.fetch()
        tip, target = task_base.head_of(mirror, batch.branch), task_base.head_of(mirror, batch.target)
        reverting.revert_commit(mirror, batch, tip, target, [*landed, *batch_job.being_dropped(batch)])
    except reverting.Entangled as tangle:
        raise Conflict(f"{tangle} Drop that work first, or request the change on the pull request.") from None
    except Failure as failure:
        raise Conflict(str(failure)) from failure


def _withdraw_pull(user: User, batch: Batch) -> None:
    """Sends the pull request back to its gates, so that no approval outlasts a drop. Work on it goes on."""
    if (pull := batch.pull) and not pull.is_finished:
        with tasks.locked_for(user, pull):
            if pull.status != Status.IN_PROGRESS and not pull.taken_over_by_id:
                transitions.expect_commits(pull, reason="a task was dropped from the batch")


def cancel(user: User, batch: Batch) -> None:
    """Cancels its pull request and its tasks. The branch stays in the repository."""
    with _changing(user, batch):
        for task in [*filter(None, [batch.pull]), *batch.tasks.all()]:
            with session_lock(task.session_id):
                task.refresh_from_db()
                if task.status == Status.IN_BATCH:
                    transitions.cancel(task, Actor.of(user))
                elif not task.is_finished:
                    tasks.cancel(user, task)
        batch.status, batch.dropping = Batch.Status.CANCELLED, []
        batch_job.record_change(batch, "cancelled", Actor.of(user))
