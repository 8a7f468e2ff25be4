"""A task's last step: its merge card, its wait in the queue, and what follows from the queue's answer."""

from typing import Any

from apps.actions.models import Action
from apps.core.leases import Lease
from apps.delivery import kinds
from apps.delivery.development import incoming_commits
from apps.delivery.merge_queue import queue_job
from apps.delivery.models import MergeEntry, Round, Task
from apps.delivery.publishing import batch_ci, cards, host_report
from apps.repos.hosts import connections


def merge(task: Task, lease: Lease) -> None:
    change, round = task.change, task.change.latest_round
    assert round
    incoming_commits.await_reverts(task, lease)
    if change.url and change.described != round.pk and (host := connections.of(task.project_id)):
        host_report.describe(host, task, round, lease)
    kind = kinds.BatchMerge if task.batch_id else kinds.GitMerge
    push = _push_that_decided_the_merge(task, round)
    condition: dict[str, Any] = {"when_checks_pass": True, "checks": push.payload["checks"]} if push else {}
    if task.batch_id:
        condition = {"ci": _sign_at_batch_merge(task, round)}
    action = cards.await_approval(
        task, lease, kind(**cards.payload(change, round), red_target=change.red_target, **condition), push
    )
    entry = queue_job.join(change, action, lease)

    def has_outcome() -> bool:
        entry.refresh_from_db()
        return bool(entry.outcome)

    lease.wait_for(task.topic, has_outcome)
    if entry.outcome in (MergeEntry.Outcome.CONFLICT, MergeEntry.Outcome.DUPLICATE, MergeEntry.Outcome.RED):
        incoming_commits.bring_target_in(task, entry, lease)
    elif entry.outcome == MergeEntry.Outcome.RED_TARGET:
        with lease.atomic():
            change.red_target = True
            change.save()
    elif not push and (failure := entry.action.failure):
        raise failure


def _sign_at_batch_merge(task: Task, round: Round) -> str:
    """It is found out once for a card, as a push's is."""
    ended = [Action.Status.VOIDED, Action.Status.FAILED]
    if earlier := cards.of_round(task, round, kinds.BatchMerge).exclude(status__in=ended).order_by("pk").last():
        return str(earlier.payload.get("ci", ""))
    return batch_ci.sign_at_merge(task, round, connections.of(task.project_id))


def _push_that_decided_the_merge(task: Task, round: Round) -> Action | None:
    """The push whose approval also covered this merge. It serves once: after a mishap, the merge asks as usual."""
    same = {"payload__commit": round.commit, "payload__target": task.change.target}
    pushes = cards.of_round(task, round, kinds.GitPush).filter(status=Action.Status.EXECUTED, **same)
    if task.batch_id or task.change.red_target or not (push := pushes.filter(answer=[kinds.AND_MERGE.answer]).first()):
        return None
    ended = cards.of_round(task, round, kinds.GitMerge).filter(status__in=[Action.Status.VOIDED, Action.Status.FAILED])
    return None if ended.exists() else push
