"""Working off due jobs in the test's own thread."""

from django.db.models.functions import Now

from apps.core import leases
from apps.core.models import Job
from apps.core.worker import Worker
from apps.delivery.models import MergeEntry


def drain(limit=200, until=lambda: False):
    """Does what a worker would, one job at a time, until nothing is due or `until()` holds."""
    worker = Worker(send=lambda job_id, fence, kind: worker.perform(job_id, fence))
    worker.pools = dict.fromkeys(worker.pools, 1)
    for _ in range(limit):
        if until():
            return
        if not worker.dispatch():
            worker.reconcile()
            if not worker.dispatch():
                return
    raise AssertionError(f"still due: {list(Job.objects.due().filter(kind__in=leases.KINDS))}")


def skip_timers():
    """Makes every job that waits for a time due now."""
    MergeEntry.objects.update(parked_until=None)
    Job.objects.open().exclude(due_at=None).update(due_at=Now())
