"""What a red check leads to: a new repair, unless an earlier one or its decision still stands."""

import re

from apps.actions import lifecycle
from apps.actions.models import Action
from apps.autofix import briefing, cards, repair_progress, reports
from apps.autofix.kinds import Problem
from apps.autofix.models import AutofixRun
from apps.autofix.role import Autofix
from apps.core.leases import Lease
from apps.core.text import one_line
from apps.delivery.checks import suites
from apps.delivery.checks.catalogue import rules
from apps.delivery.commands import tasks
from apps.delivery.models import Change, Task
from apps.repos import names
from apps.repos.mirror import Mirror
from apps.timeline.vocabulary import BRABO, Actor

# Times, counts, line numbers, addresses and temporary names differ between two runs that meet the same problem.
NOISE = re.compile(r"/tmp/\S+|\b(?:0x)?[0-9a-f]{7,}\b|\d+")
Outcome = AutofixRun.Outcome


def arrange(run: AutofixRun, lease: Lease) -> None:
    """Ends the run, or gives it a task to follow."""
    last = run.earlier.exclude(task=None).last()
    task = last.task if last else None
    if not (last and task):
        _start(run, lease)
    elif task.is_finished or _has_landed(run, task):
        if _decision_stands(run, last):
            _repeat_decision(run, last, lease)
        else:
            _start(run, lease)
    elif task.role != Autofix.name:
        _leave_to(run, last, lease, f"Task {task.pk}, which was made from a decision on this check, is still open.")
    elif task.change.number:
        _try_open_repair(run, last, task, lease)
    elif _is_stuck(task) and not _same_problem(run, last):
        _start(run, lease)
    else:
        _follow_earlier_task(run, last, task, lease)


def withdraw(run: AutofixRun, why: str = "the check passes now") -> str:
    """Clears the inbox of this check's earlier problem. Names a pull request that is left, which is a person's."""
    lifecycle.void(cards.about(run, Problem).pending().filter(payload__check=run.command), why)
    spare = ""
    for task in Task.objects.unfinished().filter(role=Autofix.name, autofix_runs__in=run.earlier).distinct():
        if task.change.published:
            work = f"Pull request #{task.change.number}" if task.change.number else f"Task {task.pk}"
            spare = f" {work}, from an earlier run, may no longer be needed."
        else:
            repair_progress.cancel(task)
    return spare


def _start(run: AutofixRun, lease: Lease) -> None:
    with cards.writing(run, lease):
        withdraw(run, "the check fails differently now")
        run.task = tasks.add(
            run.project,
            Actor.of(run.invoked_by) if run.invoked_by else BRABO,
            change={"target": run.target, "base": run.commit},
            title=f"Repair the check “{one_line(run.command, 53)}”",
            description=briefing.goal(run),
            context=briefing.failure(run, protected=run.protected),
            role=Autofix.name,
            test_command=run.command,
            must_pass=True,
            protected=run.protected,
            created_by=run.invoked_by,
        )
        run.save()


def _has_landed(run: AutofixRun, task: Task) -> bool:
    """Whether the target has the task's commit. The status lags, as a merge on the host takes seconds to be noticed."""
    published = task.change.published
    return bool(published) and Mirror.of(run.project_id).is_ancestor(published, run.commit)


def _is_stuck(task: Task) -> bool:
    return task.status == Task.Status.BLOCKED and not task.taken_over_by_id


def _same_problem(run: AutofixRun, last: AutofixRun) -> bool:
    """Whether both runs met the same files or the same complaints, with the same paths protected."""
    assert run.before and last.before
    ours, theirs = (set(NOISE.sub("#", one.output).split("\n")) for one in (run.before, last.before))
    return set(run.protected) == set(last.protected) and (run.before.key == last.before.key or ours == theirs)


def _decision_stands(run: AutofixRun, last: AutofixRun) -> bool:
    card, undone = last.decision, (Action.Status.PENDING, Action.Status.APPROVED, Action.Status.DENIED)
    was_green = run.earlier.filter(pk__gt=last.pk, outcome=Outcome.CLEAN).exists()
    return (
        bool(card and card.kind == Problem.kind and card.status in undone)
        and not was_green
        and _same_problem(run, last)
    )


def _repeat_decision(run: AutofixRun, last: AutofixRun, lease: Lease) -> None:
    assert last.decision
    if last.decision.status == Action.Status.DENIED:
        _leave_to(run, last, lease, "The check fails as before, and the decision was to leave that problem.")
    else:
        _leave_to(run, last, lease, "The check fails as before, and that problem is already in the inbox.")


def _inherit(run: AutofixRun, last: AutofixRun) -> None:
    run.task, run.same_as_id = last.task, last.same_as_id or last.pk


def _leave_to(run: AutofixRun, last: AutofixRun, lease: Lease, reason: str) -> None:
    _inherit(run, last)
    run.decision = last.decision
    with lease.atomic():
        reports.close(run, Outcome.QUEUED, reason)


def _follow_earlier_task(run: AutofixRun, last: AutofixRun, task: Task, lease: Lease) -> None:
    """Follows the earlier task. A person's run also retries one that a key or the network had blocked."""
    _inherit(run, last)
    with cards.writing(run, lease):
        if run.invoked_by and _is_stuck(task) and task.failure_origin == "infra":
            tasks.retry(run.invoked_by, task)
        run.save()


def _try_open_repair(run: AutofixRun, last: AutofixRun, task: Task, lease: Lease) -> None:
    """Runs the check with the open pull request merged, since there is never a second one for the same check."""
    fault = "" if run.with_open_repair else _request_trial(run, task.change, lease)
    if run.with_open_repair:
        if not repair_progress.await_check(run, run.with_open_repair, lease):
            return
        fault = "" if run.with_open_repair.passed else "the check would still fail with it merged"
    if fault:
        cure = "Merge it, ask for changes or cancel it, and the next run goes on from there."
        _leave_to(run, last, lease, f"Pull request #{task.change.number} is open for this check, but {fault}. {cure}")
    else:
        _follow_earlier_task(run, last, task, lease)


def _request_trial(run: AutofixRun, change: Change, lease: Lease) -> str:
    """Asks for the check on the target with the change merged, or says why that would prove nothing."""
    mirror, merged = Mirror.of(run.project_id), change.published
    if touched := rules.protected_changes(run.protected, repair_progress.protected_changes(run, change.base, merged)):
        return f"it changes {names.listed(touched)}, which this run protects"
    if not mirror.is_ancestor(change.base, run.commit):
        return f"it was built on a history that {run.target} no longer has"
    if (merge := mirror.merge(run.commit, merged)).conflicts:
        return f"it now conflicts with {run.target}"
    if merge.tree != mirror.tree(merged):
        merged = mirror.commit(merge.tree, [run.commit, merged], author="brabo", message="A trial merge")
    run.with_open_repair = suites.request(run.project_id, merged, run.command)
    with lease.atomic():
        run.save()
    return ""
