"""Gives a task its starting point: a base, a branch name, a test command and a checkout."""

from itertools import count

from apps.actions import lifecycle
from apps.core.failures import InfraFailure
from apps.core.leases import Lease
from apps.core.locks import project_lock
from apps.delivery.development import batch_branch
from apps.delivery.models import Change, Task
from apps.delivery.state import cards, project_settings
from apps.repos import branch_names, checkouts, host_retries
from apps.repos.mirror import Mirror

NO_BRANCH = "The repository has no branch"


def head_of(mirror: Mirror, branch: str) -> str:
    if tip := mirror.tip(branch):
        return tip
    raise InfraFailure(
        f"{NO_BRANCH} {branch}. Create or restore it, then retry. "
        "If it was the project's target and has been renamed, save the new name in the project's settings."
    )


def unused_name(mirror: Mirror, wanted: str) -> str:
    stem = branch_names.usable(mirror, wanted)
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if not mirror.tip(name) and not branch_names.is_blocked(mirror, name))


def rename_blocked_branches(task: Task, mirror: Mirror, lease: Lease) -> bool:
    """Renames the task's branch and its batch's, if one such as `feature` blocks them. Says whether it did."""
    change, batch = task.change, task.batch
    before = (change.branch, change.target)
    owns_its_branch = task.kind.has_agent and task.kind != Task.Kind.BATCH
    if owns_its_branch and not change.published and branch_names.is_blocked(mirror, change.branch):
        change.branch = unused_name(mirror, change.branch)
    if batch and change.target == batch.branch:
        change.target = branch_names.usable(mirror, batch.branch)
    if (change.branch, change.target) == before:
        return False
    with project_lock(task.project_id), lease.atomic():
        if batch and change.target != before[1]:
            Change.objects.filter(task__batch=batch, target=batch.branch).update(target=change.target)
            batch.branch = change.target
            batch.save(update_fields=["branch"])
        change.save(update_fields=["branch", "target"])
        lifecycle.void(cards.of(task), "its branch was renamed")
    return True


def branch_off(task: Task, lease: Lease) -> None:
    """Starts the work, once, under an unused branch name: from the target's head, or a repair from its red commit."""
    if task.checkout_id:
        return
    change, mirror = task.change, Mirror.of(task.project_id)
    with host_retries.with_repository():
        mirror.fetch()
        rename_blocked_branches(task, mirror, lease)
        batch_branch.prepare(task, mirror)
    base = change.base if task.kind == Task.Kind.REPAIR and change.base else head_of(mirror, change.target)
    change.branch = unused_name(mirror, change.branch)
    change.base, change.parents = base, [base]
    if task.kind != Task.Kind.REPAIR:
        task.test_command = project_settings.test_command_for(task.project, base)
    with lease.atomic():
        task.checkout = checkouts.create(task.project_id, base, change.branch)
        task.save(update_fields=["checkout", "test_command"])
        change.save(update_fields=["branch", "base", "parents"])
