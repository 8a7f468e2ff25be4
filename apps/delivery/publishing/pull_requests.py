"""From a commit that passed its gates to a merged one: the cards, the push, and the merge queue's answer."""

from typing import Any

from django.db.models import Max
from django.utils import timezone

from apps.actions import lifecycle
from apps.actions.models import Action, ActionQuerySet
from apps.actions.proposals import Proposal
from apps.analysis.inspection import sensitive
from apps.core import schedule
from apps.core.failures import InfraFailure, PolicyFailure
from apps.core.leases import Lease, Wait
from apps.core.locks import project_lock
from apps.delivery import kinds
from apps.delivery.development import batch_branch, incoming_commits, instructions, task_base
from apps.delivery.events import Published
from apps.delivery.merge_queue import queue_job
from apps.delivery.models import Change, DeliverySettings, MergeEntry, Round, Task
from apps.delivery.publishing import batch_ci, ci, commit_address, host_report, host_retries
from apps.delivery.state import project_settings, transitions
from apps.delivery.state.machine import Cause
from apps.repos import diffs, publishing
from apps.repos.hosts import connections
from apps.repos.hosts.interface import PullRequest
from apps.repos.mirror import Mirror
from apps.timeline.record import record


def _about(change: Change, round: Round) -> dict[str, Any]:
    red = round.test_result == "failed"
    return {"round": round.pk, "commit": round.commit, "branch": change.branch, "target": change.target, "red": red}


def _approved(task: Task, lease: Lease, proposal: Proposal, approved_with: Action | None = None) -> Action:
    action = lifecycle.propose(
        lease,
        task.session,
        proposal,
        subject=task.topic,
        agent=task.agent,
        task_id=task.pk,
        attempt=task.attempt,
        approved_with=approved_with,
    )
    lifecycle.await_decision(lease, action)
    if action.status == Action.Status.DENIED:
        raise PolicyFailure(f"{action.sentence}: not done. {action.denial}")
    if action.status == Action.Status.VOIDED:
        raise PolicyFailure(f"{action.sentence}: withdrawn, because {action.reason}.")
    return action


def publish(task: Task, lease: Lease) -> None:
    round = task.change.latest_round
    assert round
    if commit_address.opened_new_round(task, round, lease):
        return
    if not task.change.published:
        task_base.give_way(task, Mirror.of(task.project_id), lease)
    action = _approved(task, lease, _publishing(task, round))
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
    if host and task.carried_batch:
        # A task that joined the branch after the card was made must not reach CI on that card's approval.
        (mirror := Mirror.of(task.project_id)).fetch()
        if mirror.tip(change.branch) != round.commit:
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
    if task_base.give_way(task, mirror, lease):
        return True
    batch_branch.prepare(task, mirror)
    tip = task_base.head_of(mirror, change.target)
    if rewritten := not mirror.is_ancestor(change.base, tip):
        incoming_commits.start_over_on(task, tip, lease, action)
    return rewritten


def _publishing(task: Task, round: Round) -> Proposal:
    """The same for as long as the round lasts, so that a repeat finds its action."""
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
    return kind(**_about(change, round), **touched, **_about_ci(task, round, kind), test_command=_proposed(task, round))


def _actions(task: Task, round: Round, kind: type[Proposal]) -> ActionQuerySet:
    """Those of the task's present attempt."""
    return Action.objects.filter(kind=kind.kind, subject=task.topic, attempt=task.attempt, payload__round=round.pk)


def _about_ci(task: Task, round: Round, kind: type[kinds.Publishing]) -> dict[str, Any]:
    """For a push that a preset might let run. It is found out once for a card, since what the host says changes."""
    if earlier := _actions(task, round, kind).order_by("pk").last():
        return {name: value for name, value in earlier.payload.items() if name in ("ci", "offers_merge", "checks")}
    mirror, host, batch = Mirror.of(task.project_id), connections.of(task.project_id), task.carried_batch
    hands_over_batch = kind is kinds.BatchPrOpen and host and batch and batch_ci.has_unseen_code(batch)
    if kind is kinds.PrOpen or not (hands_over_batch or ci.has_new_code(mirror, round)):
        return {}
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
    return kinds.BatchPrOpen if task.carried_batch else kinds.PrOpen


def _proposed(task: Task, round: Round) -> str:
    command = round.tests.command if task.sets_test_command and round.tests else ""
    return command if command != DeliverySettings.of(task.project_id).test_command else ""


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
        schedule.start(transitions.WATCH_JOB, task.project_id, None)


def _yield_to_person(task: Task, action: Action) -> None:
    failure = InfraFailure(f"Someone else has pushed to {task.change.branch}, so Brabo did not.")
    lifecycle.finish(action, failure)
    if task.change.published:
        transitions.expect_commits(task)
    else:
        cure = "Rename or delete that branch and retry, or take the task over and hand it back to include it."
        transitions.block(task, InfraFailure(f"{failure} {cure}"))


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
    action = _approved(task, lease, kind(**_about(change, round), red_target=change.red_target, **condition), push)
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
    if earlier := _actions(task, round, kinds.BatchMerge).exclude(status__in=ended).order_by("pk").last():
        return str(earlier.payload.get("ci", ""))
    return batch_ci.sign_at_merge(task, round, connections.of(task.project_id))


def _push_that_decided_the_merge(task: Task, round: Round) -> Action | None:
    """The decision serves once, for the commit and target on its card. After any mishap, the merge asks as usual."""
    same = {"payload__commit": round.commit, "payload__target": task.change.target}
    pushes = _actions(task, round, kinds.GitPush).filter(status=Action.Status.EXECUTED, **same)
    ended = _actions(task, round, kinds.GitMerge).filter(status__in=[Action.Status.VOIDED, Action.Status.FAILED])
    push = pushes.filter(answer=[kinds.AND_MERGE.answer]).first()
    return push if push and not (task.batch_id or task.change.red_target or ended.exists()) else None
