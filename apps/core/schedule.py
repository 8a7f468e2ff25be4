"""Declaring kinds of job, and starting, waking and stopping jobs, inside the transaction that causes it."""

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from django.db import connection
from django.db.models import F
from django.db.models.functions import Now

from apps.core.failures import Failure
from apps.core.models import LEASE, Job, JobQuerySet

if TYPE_CHECKING:
    from apps.core.leases import Lease

NUDGES = "brabo_nudges"
KINDS: dict[str, "JobKind"] = {}
RECONCILERS: list[Callable[[], None]] = []
# Every nudge runs this, so it is one statement. The conditions are those of `Job.objects.due` and `leased`.
_RESERVE = """
WITH chosen AS (
    SELECT due.id FROM json_to_recordset(%(pools)s) AS pool(kinds text[], threads int), LATERAL (
        SELECT id FROM core_job
        WHERE kind = ANY(pool.kinds) AND ended_at IS NULL AND id <> ALL(%(at_work)s::bigint[])
        AND (lease_until IS NULL AND due_at <= statement_timestamp() OR lease_until <= statement_timestamp())
        AND (machine IN ('', %(machine)s) OR machine NOT IN (
            SELECT name FROM core_machine WHERE reconciled_at > statement_timestamp() - %(lease)s
        ))
        ORDER BY due_at
        LIMIT greatest(0, pool.threads - (
            SELECT count(*) FROM core_job
            WHERE machine = %(machine)s AND kind = ANY(pool.kinds) AND lease_until > statement_timestamp()
            AND id <> ALL(%(aside)s::bigint[])
        ))
        FOR UPDATE SKIP LOCKED
    ) AS due
), reserved AS (
    UPDATE core_job SET machine = %(machine)s, fence = fence + 1, lease_until = statement_timestamp() + %(lease)s
    WHERE id = ANY(ARRAY(SELECT id FROM chosen)) RETURNING id, fence, kind, due_at
)
SELECT id, fence, kind FROM reserved ORDER BY due_at
"""


@dataclass(frozen=True)
class JobKind:
    """`work` may be called again at any time, so it starts from what the rows say.

    It returns when the job is over, or raises `Wait`. Any other exception ends the job, and `fail`
    records it on the subject in the same transaction. A kind with no `fail` says why, and tries again later.
    """

    name: str
    pool: Literal["agents", "git", "suites"]
    work: Callable[["Lease"], None]
    fail: Callable[[int, Failure], None] | None = None
    outlasts_outages: bool = True
    """It waits for a repository or a host that does not answer. Otherwise that is its failure."""
    follows_sessions: bool = False
    """One is started for each session that closes, with the session as its subject."""

    def __post_init__(self) -> None:
        KINDS[self.name] = self


def reconciler(function: Callable[[], None]) -> Callable[[], None]:
    """Registers a quick function that looks at rows and changes rows. It runs every few seconds."""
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


def reserve(
    machine: str, pools: Mapping[str, int], at_work: Collection[int], aside: Collection[int] = ()
) -> list[tuple[int, int, str]]:
    """Gives the machine as many due jobs as each pool has free threads: the id, new fence and kind of each.

    The jobs that stand `aside` take up no thread of their pool.
    """
    kinds = [
        {"kinds": [kind.name for kind in KINDS.values() if kind.pool == pool], "threads": threads}
        for pool, threads in pools.items()
    ]
    given: dict[str, Any] = {"pools": json.dumps(kinds), "machine": machine, "at_work": list(at_work), "lease": LEASE}
    with connection.cursor() as cursor:
        cursor.execute(_RESERVE, given | {"aside": list(aside)})
        return list(cursor.fetchall())


def stop(jobs: JobQuerySet) -> None:
    """Ends jobs at once. Moving the fence means that their holders can write nothing more."""
    for job in jobs.open():
        Job.objects.filter(pk=job.pk).update(
            ended_at=Now(), due_at=None, waiting_for="", remote="", fence=F("fence") + 1
        )
        announce(job.topic)
