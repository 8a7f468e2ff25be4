"""Whether the machines' workers are alive, and are given their work."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta

import redis
from django.conf import settings
from django.db.models import Q
from django.db.models.functions import Now
from django.urls import reverse
from django.utils import timezone
from pydantic import BaseModel

from apps.accounts import access
from apps.accounts.models import User
from apps.core import leases
from apps.core.models import Job, Machine
from apps.core.refusals import Conflict, Forbidden
from apps.oversight.findings import Finding, Workspaces
from apps.oversight.wording import counted, duration

OVERDUE = timedelta(minutes=5)
REDIS_SECONDS = 2


class WorkerState(BaseModel):
    name: str
    alive: bool
    heard_at: datetime | None
    jobs: int
    """That it holds now."""


def roll_call() -> list[WorkerState]:
    alive = set(Machine.objects.alive().values_list("name", flat=True))
    held = Counter(Job.objects.leased().values_list("machine", flat=True))
    return [
        WorkerState(name=one.name, alive=one.name in alive, heard_at=one.reconciled_at, jobs=held[one.name])
        for one in Machine.objects.order_by("name")
    ]


def _since(moment: datetime | None) -> str:
    return f"for {duration(timezone.now() - moment)}" if moment else "yet"


def dead_reconciler(workspaces: Workspaces) -> Iterator[Finding]:
    if not Machine.objects.alive().exists():
        last = Machine.objects.exclude(reconciled_at=None).order_by("reconciled_at").last()
        cure = "so no work starts and nobody is notified. Read logs/worker.log in the data folder, and restart Brabo."
        said = f"No reconciler has run {_since(last.reconciled_at if last else None)}, {cure}"
        yield Finding("reconciler", said, reverse("health"))


def silent_workers(workspaces: Workspaces) -> Iterator[Finding]:
    workers, link = roll_call(), reverse("health")
    any_alive = any(worker.alive for worker in workers)
    others = "Other workers take its jobs." if any_alive else "No other worker takes its jobs."
    for worker in workers:
        if not worker.alive:
            cure = f"{others} Start it again, or forget it if it is gone for good."
            said = f"The worker {worker.name} has not been heard from {_since(worker.heard_at)}. {cure}"
            yield Finding(f"worker:{worker.name}", said, link)
    if not any_alive:
        return
    if not _broker_answers():
        yield Finding("broker", "Redis does not answer, so no job reaches a worker. Run `brabo doctor`.", link)
    if kinds := _overdue():
        late = f"{counted(len(kinds), 'job')} ({', '.join(sorted(set(kinds)))})"
        said = f"No worker has taken {late} in {duration(OVERDUE)}, though threads are free. Restart Brabo."
        yield Finding("overdue", said, link)


def _broker_answers() -> bool:
    patience = {"socket_timeout": REDIS_SECONDS, "socket_connect_timeout": REDIS_SECONDS}
    try:
        with redis.Redis.from_url(settings.REDIS_URL, **patience) as client:
            return bool(client.ping())
    except redis.RedisError:
        return False


def _overdue() -> list[str]:
    """The kind of each job that is late. One that queues behind a full pool is not."""
    pools = {name: kind.pool for name, kind in leases.KINDS.items()}
    known = Job.objects.filter(kind__in=pools)
    busy = Counter(pools[kind] for kind in known.leased().filter(remote="").values_list("kind", flat=True))
    late = known.open().filter(Q(lease_until=None, due_at__lt=Now() - OVERDUE) | Q(lease_until__lt=Now() - OVERDUE))
    return [
        kind for kind in late.values_list("kind", flat=True) if busy[pools[kind]] < settings.BRABO_POOLS[pools[kind]]
    ]


def forget(user: User, machine: Machine) -> None:
    """Deletes a silent worker's row. If it comes back, it is known again."""
    if not access.is_an_owner(user):
        raise Forbidden("Only an owner can forget a worker.")
    if not Machine.objects.filter(pk=machine.pk).exclude(pk__in=Machine.objects.alive()).delete()[0]:
        raise Conflict("This worker is alive. Stop it first.")
