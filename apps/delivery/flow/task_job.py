"""A task's job: it takes the next step that the task's status calls for, until it must wait."""

from collections.abc import Callable

from apps.core.failures import Failure
from apps.core.leases import Lease
from apps.delivery.commands import takeover
from apps.delivery.development import commits, handover, incoming_commits, plans
from apps.delivery.merge_queue import merge_card
from apps.delivery.models import Task
from apps.delivery.publishing import pull_requests
from apps.delivery.review import gates
from apps.delivery.state import transitions
from apps.repos import host_retries

STEPS: dict[str, Callable[[Task, Lease], None]] = {
    Task.Status.IN_PROGRESS: handover.collect,
    Task.Status.IN_REVIEW: gates.judge,
    Task.Status.READY_TO_PUBLISH: pull_requests.publish,
    Task.Status.READY_TO_MERGE: merge_card.merge,
}


def drive(lease: Lease) -> None:
    with host_retries.with_repository():
        while True:
            task = Task.objects.select_related("project", "session", "change", "agent", "carries").get(pk=lease.subject)
            if not (step := _next_step(task)):
                return
            step(task, lease)


def _next_step(task: Task) -> Callable[[Task, Lease], None] | None:
    if task.status == Task.Status.BLOCKED and task.taken_over_by_id and not task.handed_commit:
        return takeover.store_work
    if task.status == Task.Status.IN_PROGRESS and task.is_planning:
        return plans.settle
    if task.status == Task.Status.IN_REVIEW and task.incoming:
        return incoming_commits.bring_in
    if task.status == Task.Status.READY_TO_PUBLISH and commits.closes_too_early(task):
        return handover.reword
    return STEPS.get(task.status)


def fail(task_id: int, failure: Failure) -> None:
    task = Task.objects.get(pk=task_id)
    if _next_step(task):
        task.taken_over_by = None
        transitions.block(task, failure)
