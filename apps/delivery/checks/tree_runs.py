"""The one way to run something on a commit's tree: in a fresh sandbox, with the project's environment.

`sandbox` is for any job that does so. Where the result is a `TreeRun`, each task that asks for it shares one job.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, TypeVar

from apps.core import schedule
from apps.core.failures import Failure, InfraFailure
from apps.core.leases import Lease
from apps.core.locks import project_lock
from apps.core.models import Job
from apps.core.text import head_and_tail
from apps.delivery.models import DeliverySettings
from apps.delivery.models.checks import TreeRun
from apps.environments import sandboxes
from apps.environments.changes import Tried
from apps.repos.mirror import Mirror
from apps.sandbox.interface import Sandbox

Run = TypeVar("Run", bound=TreeRun)


class SetUpFailed(InfraFailure):
    """The project's environment could not be made. `output` is the whole account, which the reason may shorten."""

    def __init__(self, output: str) -> None:
        super().__init__(head_and_tail(output, 1000))
        self.output = output


@contextmanager
def sandbox(
    project_id: int,
    commit: str,
    lease: Lease,
    tried: Tried | None = None,
    keep_caches: Callable[[], bool] = lambda: False,
) -> Iterator[tuple[Sandbox, int]]:
    """Gives a sandbox that holds the commit, and the seconds that a command may take. Raises `SetUpFailed`."""
    seconds = DeliverySettings.of(project_id).test_seconds
    environment = tried.environment(project_id) if tried else None
    with sandboxes.throwaway(project_id, commit, lease, environment, keep_caches=keep_caches) as ready:
        if ready.problem:
            raise SetUpFailed(ready.problem)
        yield ready.box, seconds


def request(
    model: type[Run], project_id: int, commit: str, *, asker: str = "", varies_with: object = "", **order: Any
) -> Run:
    """Finds or makes the run of `order` on the commit's tree. Its result may be yet to come: see `wait`.

    A run that is not kept still counts for the `asker` that began it. So a caller that starts again after each wait,
    and stores no row, gets to see a time-out and does not ask for ever, while any other gets a try of its own.
    """
    depends_on = [Mirror.of(project_id).tree(commit), sandboxes.key(project_id, commit), *map(str, order.values())]
    depends_on += [str(varies_with)] if varies_with else []
    same = {"project_id": project_id, "key": hashlib.sha256("\n".join(depends_on).encode()).hexdigest()}
    runs = model._default_manager
    with project_lock(project_id):
        own = runs.filter(**same, asker=asker).last() if asker else None
        run = own or runs.get_or_create(**same, kept=True, defaults={"commit": commit, "asker": asker, **order})[0]
        if asker and not run.asker:  # It was begun ahead of need, as the base's tests are.
            run.asker = asker
            run.save(update_fields=["asker"])
        return run


def asker(lease: Lease, since: datetime) -> str:
    """Names one go of a job at its subject, through all its waits."""
    return f"{lease.job.kind} {lease.job.subject} {since.timestamp()}"


def start(lease: Lease, runs: Sequence[TreeRun]) -> None:
    """Starts those that are yet to run. One that stopped with its asker's session is started again by the next."""
    for one in runs:
        if not one.outcome and not Job.objects.open().filter(kind=one.JOB, subject=one.pk).exists():
            with lease.atomic():
                schedule.start(one.JOB, one.pk, lease.job.session_id)


def wait(lease: Lease, runs: Sequence[TreeRun], reason: str) -> None:
    """Starts the runs side by side, and returns when each has an outcome. Until then it raises `Wait`."""
    while pending := [one for one in runs if not _has_outcome(one)]:
        start(lease, pending)
        lease.join(pending[0].JOB, pending[0].pk, reason)
    for one in runs:
        if one.failure:
            raise one.failure


def fail(model: type[TreeRun], run_id: int, failure: Failure) -> None:
    """Records that a run's job failed, which says nothing about the tree."""
    run = model._default_manager.get(pk=run_id)
    run.outcome, run.kept = "not_run", False
    run.set_failure(failure)
    run.save()


def _has_outcome(run: TreeRun) -> bool:
    if not run.outcome:
        run.refresh_from_db()
    return bool(run.outcome)
