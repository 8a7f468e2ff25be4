"""A batch's job: it reverts what was dropped, opens the one pull request, and ends the batch once that is merged."""

from contextlib import suppress

from apps.actions.models import Action
from apps.agents import control
from apps.core import schedule
from apps.core.leases import Lease, Wait
from apps.core.locks import project_lock, session_lock
from apps.delivery import kinds
from apps.delivery.batches import membership, reverting
from apps.delivery.commands import tasks
from apps.delivery.development import batch_branch, task_base
from apps.delivery.events import BatchChanged
from apps.delivery.models import Batch, Task
from apps.delivery.state import feedback, job_names, transitions
from apps.projects.models import Agent
from apps.repos import checkouts, host_retries, publishing
from apps.repos.hosts import connections
from apps.repos.mirror import Mirror
from apps.timeline import sessions
from apps.timeline.record import record
from apps.timeline.vocabulary import BRABO, Actor

BRIEF_SECONDS = 60
Status = Task.Status


def advance(lease: Lease) -> None:
    batch = Batch.objects.get(pk=lease.subject)
    lease.watch(control.team_topic(batch.project_id))
    with host_retries.with_repository():
        while batch.is_open:
            if batch.pull and batch.pull.status == Status.MERGED:
                _deliver(batch, _merged_head(batch.pull), batch.pull.change.merged_commit, lease)
            elif batch.dropping:
                _revert(batch, lease)
            elif _has_nothing_left(batch):
                _end_empty(batch, lease)
            elif _is_time_for_pull(batch):
                _open_pull(batch, lease)
            else:
                _keep_pull_current(batch, lease)
                # Nothing announces the end of a brief, so a batch that waits only for its tasks looks again.
                is_announced = batch.tasks.unfinished().exists() and not batch.wants_pull
                raise Wait("", seconds=None if is_announced else BRIEF_SECONDS)
            batch.refresh_from_db()


def record_change(batch: Batch, what: str, actor: Actor = BRABO, reason: str = "") -> None:
    session = sessions.standing(batch.project)
    with session_lock(session.pk):
        record(session.pk, BatchChanged(batch=batch.pk, title=batch.title, what=what, reason=reason), actor)


def being_dropped(batch: Batch) -> list[Task]:
    return list(batch.tasks.filter(pk__in=batch.dropping).select_related("change"))


def _has_nothing_left(batch: Batch) -> bool:
    """Whether the batch has no unfinished task, and no open brief that may yet add one."""
    if batch.tasks.unfinished().exists() or (batch.pull and not batch.pull.is_finished):
        return False
    return not (batch.planned_in and batch.planned_in.is_open)


def _end_empty(batch: Batch, lease: Lease) -> None:
    with project_lock(batch.project_id), lease.atomic():
        batch.refresh_from_db()
        if batch.is_open and _has_nothing_left(batch):
            batch.status = Batch.Status.CANCELLED
            batch.save()
            record_change(batch, "cancelled", reason="No task was left in it.")


def _is_time_for_pull(batch: Batch) -> bool:
    """Whether a person asked, or every task is on the branch, or is stuck, or comes after one that is.

    A task is stuck when it is blocked, or held for a person, or is outside the batch and waits for its merge.
    """
    members = batch.tasks.unfinished()
    if batch.pull_id or not members.filter(status=Status.IN_BATCH).exists():
        return False
    # A merge that needed no person must land first, or it would take its code into the pull request, and so to CI.
    merges = Action.objects.filter(kind=kinds.BatchMerge.kind, task_id__in=members.values("pk"))
    if merges.filter(status=Action.Status.APPROVED).exists():
        return False
    waiting = batch.project.tasks.filter(status=Status.TODO)
    stuck = {
        *batch.project.tasks.filter(status=Status.BLOCKED).values_list("pk", flat=True),
        *waiting.filter(held_for__startswith=Task.HELD_FOR_A_PERSON).values_list("pk", flat=True),
        *waiting.exclude(batch=batch).filter(after__in=members).values_list("pk", flat=True),
    }
    while behind := set(waiting.filter(after__in=stuck).exclude(pk__in=stuck).values_list("pk", flat=True)):
        stuck |= behind
    return batch.wants_pull or not members.exclude(status=Status.IN_BATCH).exclude(pk__in=stuck).exists()


def _description(batch: Batch) -> str:
    members = batch.tasks.order_by("pk")
    landed, left_out = list(members.filter(status=Status.IN_BATCH)), list(members.exclude(status=Status.IN_BATCH))
    return feedback.word("batch", landed=landed, left_out=left_out).strip()


def _open_pull(batch: Batch, lease: Lease) -> None:
    """Makes the task that is the batch's pull request. It is a dev's, so that an objection has an agent to go to."""
    mirror = Mirror.of(batch.project_id)
    mirror.fetch()
    head, tip = task_base.head_of(mirror, batch.branch), task_base.head_of(mirror, batch.target)
    if mirror.is_ancestor(head, tip):
        _deliver(batch, head, tip, lease)
        return
    with project_lock(batch.project_id), lease.atomic():
        batch.refresh_from_db()
        if not batch.is_open or batch.dropping:
            return
        batch.pull = tasks.add(
            batch.project,
            BRABO,
            change={"branch": batch.branch, "target": batch.target},
            title=f"Batch: {batch.title}",
            description=_description(batch),
            agent=Agent.named(batch.project_id, "dev", "dev"),
            checkout=checkouts.create(batch.project_id, head, batch.branch),
            created_by=batch.created_by,
        )
        batch.wants_pull = False
        batch.save()
        transitions.submit(batch.pull)


def _keep_pull_current(batch: Batch, lease: Lease) -> None:
    if (pull := batch.pull) and not pull.is_finished and (text := _description(batch)) != pull.description:
        with session_lock(pull.session_id), lease.atomic():
            Task.objects.filter(pk=pull.pk).update(description=text)


def _revert(batch: Batch, lease: Lease) -> None:
    """Reverts the dropped tasks. The commit is stored before its push, so that after a crash it is not made again."""
    mirror, dropped = Mirror.of(batch.project_id), being_dropped(batch)
    mirror.fetch()
    tip = task_base.head_of(mirror, batch.branch)
    if batch.revert and mirror.is_ancestor(batch.revert["commit"], tip):
        _end_drop(batch, batch.revert["tasks"], lease)
        return
    try:
        commit = reverting.revert_commit(mirror, batch, tip, task_base.head_of(mirror, batch.target), dropped)
        batch.revert = {"commit": commit, "tasks": batch.dropping}
    except reverting.Entangled as tangle:
        _end_drop(batch, batch.dropping, lease, refusal=str(tangle))
        return
    with project_lock(batch.project_id), lease.atomic():
        batch.save(update_fields=["revert"])
    with suppress(publishing.TargetMoved):
        publishing.advance(mirror, batch.branch, tip, batch.revert["commit"])


def _end_drop(batch: Batch, task_ids: list[int], lease: Lease, refusal: str = "") -> None:
    with project_lock(batch.project_id):
        batch.refresh_from_db()
        batch.dropping, batch.revert = [pk for pk in batch.dropping if pk not in task_ids], None
        if refusal:
            record_change(batch, "could not drop work from", reason=refusal)
        else:
            for task in batch.tasks.filter(pk__in=task_ids, status=Status.IN_BATCH):
                with session_lock(task.session_id):
                    transitions.cancel(task)
        if batch.pull and not batch.tasks.filter(status=Status.IN_BATCH).exists():
            with session_lock(batch.pull.session_id):
                if emptied := Task.objects.unfinished().filter(pk=batch.pull_id or 0).first():
                    transitions.cancel(emptied)
                    batch.pull = None
        batch.save()
        schedule.announce(batch.topic)
        schedule.start(job_names.WATCH, batch.project_id, None)
        lease.check()


def _merged_head(pull: Task) -> str:
    """The pull request's head when it was merged. On a host it may have commits that Brabo had not yet seen."""
    host = connections.of(pull.project_id) if pull.change.url else None
    return host.pull(pull.change.number or 0).head if host else pull.change.published


def _deliver(batch: Batch, head: str, tip: str, lease: Lease) -> None:
    """Ends a merged batch. Its tasks that git shows in the target are merged, and the others go on by themselves."""
    mirror, members = Mirror.of(batch.project_id), batch.tasks.unfinished().select_related("change")
    arrived = [
        task.pk
        for task in members.filter(status=Status.IN_BATCH)
        if mirror.is_ancestor(task.change.published, tip) or batch_branch.holds(mirror, head, task)
    ]
    with project_lock(batch.project_id):
        for task in members.order_by("pk"):
            with session_lock(task.session_id):
                task.refresh_from_db()
                if tasks.is_being_written(task):
                    raise Wait(f"“{task.title}” to be written to {batch.branch}", seconds=1)
                if task.pk in arrived and task.status == Status.IN_BATCH:
                    task.change.target = batch.target
                    transitions.merged(task, tip, by_brabo=True)
                elif not task.is_finished:
                    membership.release(task, batch)
        if Batch.objects.open().filter(pk=batch.pk).update(status=Batch.Status.MERGED, dropping=[]):
            record_change(batch, "merged")
        lease.check()
