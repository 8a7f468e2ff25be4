"""Starting, waking and stopping jobs, inside the transaction that causes it."""

from collections.abc import Callable

from django.db import connection
from django.db.models import F
from django.db.models.functions import Now

from apps.core.models import Job, JobQuerySet

NUDGES = "brabo_nudges"
RECONCILERS: list[Callable[[], None]] = []


def reconciler(function: Callable[[], None]) -> Callable[[], None]:
    """Registers a quick function that looks at rows and changes rows.

    It runs every few seconds, and mostly finds nothing. Building a query with subqueries costs more than running it,
    so build such a query once, or first ask a simple one.
    """
    RECONCILERS.append(function)
    return function


def nudge() -> None:
    """PostgreSQL delivers this when the transaction commits. Losing it only delays."""
    with connection.cursor() as cursor:
        cursor.execute(f"NOTIFY {NUDGES}")


def start(kind: str, subject: int, session_id: int | None) -> Job:
    """Makes the subject's job due, whether it is new, waiting, at work or ended."""
    job = Job(kind=kind, subject=subject, session_id=session_id, due_at=Now())
    Job.objects.bulk_create(
        [job],
        update_conflicts=True,
        unique_fields=["kind", "subject"],
        update_fields=["due_at", "ended_at", "session_id"],
    )
    nudge()
    return job


def announce(topic: str) -> None:
    """Wakes the jobs that watch a topic, once this commits. It locks no job, so it fits anywhere in the lock order."""
    with connection.cursor() as cursor:
        cursor.execute(f"INSERT INTO core_news (topic) VALUES (%s); NOTIFY {NUDGES}", [topic])


def deliver_news() -> None:
    """A job that is still at work goes round once more."""
    with connection.cursor() as cursor:
        cursor.execute(
            "WITH news AS (DELETE FROM core_news RETURNING topic)"
            " UPDATE core_job SET due_at = statement_timestamp()"
            " WHERE ended_at IS NULL AND topics && ARRAY(SELECT DISTINCT topic FROM news)"
        )


def stop(jobs: JobQuerySet) -> None:
    """Ends jobs at once. Moving the fence means that their holders can write nothing more."""
    for job in jobs.open():
        Job.objects.filter(pk=job.pk).update(
            ended_at=Now(), due_at=None, waiting_for="", remote="", fence=F("fence") + 1
        )
        announce(job.topic)
