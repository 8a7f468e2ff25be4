"""Waiting for results that jobs of their own produce, and that every task which asks for them shares."""

from collections.abc import Sequence

from apps.core import schedule
from apps.core.leases import Lease
from apps.core.models import Job
from apps.delivery.models.checks import Look
from apps.delivery.models.rounds import Suite


def await_all(lease: Lease, kind: str, results: Sequence[Suite | Look], reason: str) -> None:
    """Returns when each has an outcome. A job that stopped with its asker's session is restarted by the next."""
    while pending := [one for one in results if not _has_outcome(one)]:
        for one in pending:
            if not Job.objects.open().filter(kind=kind, subject=one.pk).exists():
                with lease.atomic():
                    schedule.start(kind, one.pk, lease.job.session_id)
        lease.join(kind, pending[0].pk, reason)
    for one in results:
        if one.failure:
            raise one.failure


def _has_outcome(result: Suite | Look) -> bool:
    result.refresh_from_db()
    return bool(result.outcome)
