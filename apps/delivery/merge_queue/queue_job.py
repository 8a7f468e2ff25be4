"""One queue for each target. Its job works off the approved merges, a group at a time."""

from contextlib import suppress

from django.db.models import Min
from django.utils import timezone

from apps.actions.models import Action
from apps.core import schedule
from apps.core.failures import Failure
from apps.core.leases import Lease, Wait, excusing_a_full_disk
from apps.core.locks import session_lock
from apps.delivery.merge_queue import queued_merge
from apps.delivery.merge_queue.groups import Group
from apps.delivery.models import Change, MergeEntry, MergeQueue
from apps.repos import host_retries
from apps.repos.publishing import TargetMoved

JOB = "merge_queue"


def join(change: Change, action: Action, lease: Lease) -> MergeEntry:
    with lease.atomic():
        queue = MergeQueue.objects.get_or_create(project_id=change.task.project_id, target=change.target)[0]
        fields = {"queue": queue, "change": change, "approved_at": action.decided_at or action.created_at}
        entry, new = MergeEntry.objects.get_or_create(action=action, defaults=fields)
        if new:
            schedule.start(JOB, queue.pk, None)
    return entry


def work(lease: Lease) -> None:
    queue = MergeQueue.objects.get(pk=lease.subject)
    waiting = MergeEntry.objects.filter(queue=queue)
    while entries := list(waiting.ready().select_related("action", "change__task", "tests")):
        _take_a_step(Group(queue, entries, lease))
    if soonest := waiting.queued().aggregate(at=Min("parked_until"))["at"]:
        raise Wait("", seconds=max((soonest - timezone.now()).total_seconds(), 0))


def _take_a_step(group: Group) -> None:
    try:
        with excusing_a_full_disk(), host_retries.with_repository(), suppress(queued_merge.Withdrawn, TargetMoved):
            group.step()
    except Failure as failure:
        _fail(group.at_issue, failure)
    except Wait as wait:
        if wait.seconds is None:
            raise
        for entry in group.entries:
            with suppress(queued_merge.Withdrawn):
                queued_merge.park(entry, group.lease, str(wait), wait.seconds)


def fail(queue_id: int, failure: Failure) -> None:
    """Fails the entry whose turn it was, and lets the others go on."""
    if entry := MergeEntry.objects.ready().filter(queue=queue_id).first():
        _fail(entry, failure)
        schedule.start(JOB, queue_id, None)


def _fail(entry: MergeEntry, failure: Failure) -> None:
    with session_lock(entry.action.session_id):
        if MergeEntry.objects.queued().filter(pk=entry.pk).exists():
            queued_merge.leave(entry, MergeEntry.Outcome.FAILED, failure)
