"""Publishes a commit that passed its gates: the card, the push and the pull request."""

from typing import Any

from django.db.models import Max
from django.utils import timezone

from apps.actions import lifecycle
from apps.actions.models import Action
from apps.actions.proposals import Proposal
from apps.analysis.inspection import sensitive
from apps.core import schedule
from apps.core.failures import InfraFailure
from apps.core.leases import Lease, Wait
from apps.core.locks import project_lock
from apps.delivery import kinds
from apps.delivery.development import batch_branch, incoming_commits, instructions, task_base
from apps.delivery.events import Published
from apps.delivery.models import Change, DeliverySettings, Round, Task
from apps.delivery.publishing import batch_ci, cards, ci, commit_address, host_report
from apps.delivery.state import job_names, project_settings, transitions
from apps.delivery.state.machine import Cause
from apps.repos import diffs, host_retries, publishing
from apps.repos.hosts import connections
from apps.repos.hosts.interface import PullRequest
from apps.repos.mirror import Mirror
from apps.timeline.record import record


def publish(task: Task, lease: Lease) -> None:
    round = task.change.latest_round
    assert round
    if commit_address.opened_new_round(task, round, lease):
        return
    if not task.change.published:
        task_base.rename_blocked_branches(task, Mirror.of(task.project_id), lease)
    action = cards.await_approval(task, lease, _publishing(task, round))
    if not action.started_at and _is_outdated(task, action, lease):
        return
    # After a crash the intent is already stored. Each effect below looks at the world first, so it is safe to repeat.
    lifecycle.begin(lease, action)
    try:
        with host_retries.with_repository():
            pull = _push_and_open(task, round, lease)
    except publishing.Diverged:
        with lease.atomic():
            _yield_to_person(task, action)
    except Wait:
        with lease.atomic():
            lifecycle.postpone(action)
        raise
    else:
        _published(task, round, action, pull, lease)


def _push_and_open(task: Task, round: Round, lease: Lease) -> PullRequest | None:
    change = task.change
    if round.commit != change.published:
        publishing.push(Mirror.of(task.project_id), change.branch, round.commit)
        with lease.atomic():
            change.published, change.parents, change.red_target, change.checks = round.commit, [round.commit], False, []
            change.save()
    host = None if change.number or task.batch_id else connections.of(task.project_id)
    # A task that joined the branch after the card was made must not reach CI on that card's approval.
    if host and task.carried_batch and Mirror.of(task.project_id).fresh_tip(change.branch) != round.commit:
        raise publishing.Diverged(change.branch)
    return host_report.ensure_pull(host, task, round) if host else None


def _is_outdated(task: Task, action: Action, lease: Lease) -> bool:
    """Whether the branch had to be renamed, or the target was rewritten.

    Checked here for work that has not left yet, or only for a batch. For the rest, the merge queue checks.
    """
    change, mirror = task.change, Mirror.of(task.project_id)
    was_batched = task.batch_id or Action.objects.filter(session=task.session_id, kind=kinds.BatchPush.kind).exists()
    if change.number or (change.published and not was_batched):
        return False
    mirror.fetch()
    if task_base.rename_blocked_branches(task, mirror, lease):
        return True
    batch_branch.prepare(task, mirror)
    tip = task_base.head_of(mirror, change.target)
    if rewritten := not mirror.is_ancestor(change.base, tip):
        incoming_commits.start_over_on(task, tip, lease, action)
    return rewritten


def _publishing(task: Task, round: Round) -> Proposal:
    """The proposal to push the round. It is the same while the round lasts, so that a repeat finds its action."""
    change, mirror = task.change, Mirror.of(task.project_id)
    files = diffs.diff(mirror, round.base, round.commit)
    instructing = instructions.changed(mirror, round.base, round.commit)
    if change.number or (task.batch_id and round.parent):
        pushed = {file.path for file in diffs.diff(mirror, round.parent, round.commit)}
        files = [file for file in files if pushed & {file.path, file.old_path}]
        instructing &= instructions.changed(mirror, round.parent, round.commit)
    instructing.update(sensitive.instructions(files))
    touched = {"workflows": sensitive.workflows(files), "instructions": sorted(instructing)}
    kind = _kind_of_publishing(task)
    return kind(
        **cards.payload(change, round), **touched, **_about_ci(task, round, kind), test_command=_proposed(task, round)
    )


def _about_ci(task: Task, round: Round, kind: type[kinds.Publishing]) -> dict[str, Any]:
    """The card's fields about CI. They are found out once for a card, since what the host says changes."""
    if earlier := cards.of_round(task, round, kind).order_by("pk").last():
        return {name: value for name, value in earlier.payload.items() if name in ("ci", "offers_merge", "checks")}
    mirror, host, batch = Mirror.of(task.project_id), connections.of(task.project_id), task.carried_batch
    hands_over_batch = kind is kinds.BatchPrOpen and host and batch and batch_ci.has_unseen_code(batch)
    if kind is kinds.PrOpen or not (hands_over_batch or ci.has_new_code(mirror, round)):
        return {}
    with host_retries.with_repository():
        mirror.fetch()
    checks = ci.check_names(task, host)
    sign = ci.sign_of(task, round, mirror, host, checks)
    if kind is kinds.BatchPush:
        sign = batch_ci.sign_at_push(task, round, mirror, host, sign)
    if sign and kind is kinds.GitPush and task.change.url and checks is not None and round.test_result != "failed":
        return {"ci": sign, "offers_merge": True, "checks": checks}
    return {"ci": sign}


def _kind_of_publishing(task: Task) -> type[kinds.Publishing]:
    if task.change.number:
        return kinds.GitPush
    if task.batch_id:
        return kinds.BatchPush
    return kinds.BatchPrOpen if task.kind == Task.Kind.BATCH else kinds.PrOpen


def _proposed(task: Task, round: Round) -> str:
    command = round.tests.command if task.kind == Task.Kind.FOUNDATION and round.tests else ""
    return command if command and command != DeliverySettings.of(task.project_id).test_command else ""


def _published(task: Task, round: Round, action: Action, pull: PullRequest | None, lease: Lease) -> None:
    change, first = task.change, not task.change.number
    with project_lock(task.project_id), lease.atomic():
        if not change.number and not task.batch_id:
            last = Change.objects.filter(task__project=task.project_id).aggregate(last=Max("number"))["last"] or 0
            change.number, change.url = (pull.number, pull.url) if pull else (last + 1, "")
            change.opened_at = timezone.now()
            change.save()
        if command := action.payload["test_command"]:
            project_settings.store(task.project_id, test_command=command)
        lifecycle.finish(action)
        record(task.session_id, Published(number=change.number, branch=change.branch, commit=round.commit, first=first))
        transitions.move(task, Cause.PUBLISHED)
        schedule.start(job_names.WATCH, task.project_id, None)


def _yield_to_person(task: Task, action: Action) -> None:
    failure = InfraFailure(f"Someone else has pushed to {task.change.branch}, so Brabo did not.")
    lifecycle.finish(action, failure)
    if task.change.published:
        transitions.expect_commits(task)
    else:
        cure = "Rename or delete that branch and retry, or take the task over and hand it back to include it."
        transitions.block(task, InfraFailure(f"{failure} {cure}"))
