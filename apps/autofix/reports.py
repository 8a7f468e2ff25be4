"""A run's report, from the stored record alone. It is frozen when the run ends."""

from collections.abc import Iterator
from datetime import datetime

from django.utils import timezone
from pydantic import BaseModel

from apps.accounts.models import MemberRole
from apps.actions.models import Action
from apps.agents.events import RunStarted
from apps.autofix.events import AutofixEnded
from apps.autofix.models import AutofixRun
from apps.autofix.role import Autofix
from apps.autofix.triggers import JOB
from apps.core.failures import Failure
from apps.core.models import Job
from apps.core.text import head_and_tail, storable, storable_json
from apps.delivery.models import Suite, Task
from apps.delivery.state import waiting
from apps.llm.spending import ledger
from apps.notifications.notices import notify
from apps.timeline import sessions
from apps.timeline.events import AgentMessage
from apps.timeline.record import record

WORDS_LIMIT = 8_000
Outcome = AutofixRun.Outcome


class CheckResult(BaseModel):
    commit: str
    result: str
    output: str
    seconds: float | None
    flaky: bool


class GuardEntry(BaseModel):
    verdict: str
    subject: str
    reason: str


class Cause(BaseModel):
    origin: str
    reason: str


class Words(BaseModel):
    """What the agent said, which is no evidence."""

    cause: str = ""
    account: str = ""
    recommendation: str = ""


class Report(BaseModel):
    """Stored reports are never migrated, so a new field needs a default."""

    id: int
    project: int
    outcome: str | None
    reason: str
    waiting_for: str | None
    failure: Cause | None
    invoked_by: str
    invoked_from: str
    started_at: datetime
    ended_at: datetime | None
    versions: dict[str, str]
    model: str | None
    check: str
    target: str
    protected: list[str]
    criteria: list[str]
    last_seen: str | None
    commit_before: str | None
    commit_after: str | None
    check_before: CheckResult | None
    check_after: CheckResult | None
    guard: list[GuardEntry]
    agent_ran: bool
    agent: Words | None
    cost: str | None
    task: int | None
    session: int | None
    branch: str | None
    pull_request: int | None
    pull_request_url: str | None
    decision: int | None
    same_as: int | None


def of(run: AutofixRun) -> Report:
    return Report.model_validate(run.report) if run.report else _build(run)


def close(run: AutofixRun, outcome: Outcome, reason: str) -> None:
    """Ends the run, saves all its changes and freezes its report. Call under the standing session's lock."""
    run.outcome, run.reason, run.ended_at = outcome, storable(reason), timezone.now()
    run.guard = storable_json(run.guard)
    run.report = _build(run).model_dump(mode="json")
    run.save()
    record(sessions.standing(run.project).pk, AutofixEnded(run=run.pk, outcome=outcome, reason=run.reason))


def unavailable(run: AutofixRun, failure: Failure) -> None:
    """Ends the run as unavailable. A schedule with no task has nothing in the inbox, so it notifies once a streak."""
    run.set_failure(failure)
    close(run, Outcome.UNAVAILABLE, str(failure))
    if not run.invoked_by_id and not run.task_id:
        last_that_worked = run.earlier.exclude(outcome=Outcome.UNAVAILABLE).values_list("pk", flat=True).last()
        notify(
            run.project.workspace_id,
            f"autofix:{run.project_id}:unavailable-since:{last_that_worked}",
            title=f"Autofix cannot run in {run.project.name}",
            sentence=run.reason,
            link=run.get_absolute_url(),
            role=MemberRole.MAINTAINER,
        )


def words_of(task: Task) -> Words:
    """What the agent said in its finishing call, or else the last that it wrote."""
    result = (task.run and task.run.result) or {}
    account = result.get("blocked") or result.get("summary")
    if not account:
        said = task.session.events.filter(type=AgentMessage.type, actor_name=task.agent.name if task.agent else "")
        account = said.order_by("seq").values_list("data__text", flat=True).last() or ""
    parts = {"cause": result.get("cause", "").strip() or account, "account": account}
    parts["recommendation"] = result.get("recommendation", "")
    return Words(**{name: head_and_tail(text.strip(), WORDS_LIMIT) for name, text in parts.items()})


def _build(run: AutofixRun) -> Report:
    task = run.task
    change = task.change if task else None
    latest = change.latest_round if change else None
    opened = change if change and change.number else None
    failure = run.failure or (task.failure if task else None)
    # What an earlier run's task did before this run's check is in that run's report.
    since = run.before.created_at if run.before else run.created_at
    repair = task if task and task.role == Autofix.name else None
    calls = repair.session.calls.filter(started_at__gte=since) if repair else None
    used = calls.filter(agent=task.agent.name).order_by("pk").last() if task and task.agent and calls else None
    return Report(
        id=run.pk,
        project=run.project_id,
        outcome=run.outcome or None,
        reason=run.reason,
        waiting_for=None if run.outcome else _waiting_for(run),
        failure=failure and Cause(origin=failure.origin, reason=storable(str(failure))),
        invoked_by=run.invoked_by.display_name if run.invoked_by else "the schedule",
        invoked_from=run.invoked_from,
        started_at=run.created_at,
        ended_at=run.ended_at,
        versions=run.versions,
        model=used.model if used else run.model or None,
        check=run.command,
        target=run.target,
        protected=run.protected,
        criteria=run.criteria,
        last_seen=run.last_seen or None,
        commit_before=run.commit or None,
        commit_after=opened.published if opened else None,
        check_before=_result(run.before),
        check_after=_result(run.with_open_repair or (latest.tests if latest else None)),
        guard=[*run.guard, *(_guard_of(repair, since) if repair else ())],
        agent_ran=bool(repair and repair.session.events.filter(type=RunStarted.type, created_at__gte=since).exists()),
        agent=words_of(repair) if repair and repair.run_id else None,
        cost=str(ledger.total(calls)) if calls else None,
        task=run.task_id,
        session=task.session_id if task else None,
        branch=opened.branch if opened else None,
        pull_request=opened.number if opened else None,
        pull_request_url=(opened.url or None) if opened else None,
        decision=run.decision_id,
        same_as=run.same_as_id,
    )


def _waiting_for(run: AutofixRun) -> str | None:
    if run.task:
        return waiting.reasons([run.task]).get(run.task.pk)
    said = Job.objects.filter(kind=JOB, subject=run.pk).values_list("waiting_for", flat=True).first()
    return f"Waiting for {said}." if said else None


def _result(suite: Suite | None) -> CheckResult | None:
    if not suite or not suite.outcome:
        return None
    facts = {"commit": suite.commit, "output": suite.output, "seconds": suite.seconds, "flaky": suite.flaky}
    return CheckResult.model_validate({"result": suite.outcome, **facts})


def _guard_of(task: Task, since: datetime) -> Iterator[GuardEntry]:
    """Each verdict of policy, and each of the gates, in the order that they came."""
    entries: list[tuple[datetime, str, str, str]] = []
    for action in Action.objects.filter(session=task.session_id, created_at__gte=since):
        asked = action.decided_by_id or action.status in (Action.Status.PENDING, Action.Status.VOIDED)
        verdict = "ask" if asked else "deny" if action.status == Action.Status.DENIED else "allow"
        entries.append((action.created_at, verdict, action.sentence, action.policy_reason))
    for round in task.change.rounds.filter(created_at__gte=since).exclude(outcome=""):
        reason = round.objection or "It changes no protected path, the check passes, and QA and SecOps approve."
        entries.append(
            (round.created_at, "deny" if round.objection else "allow", f"Hand in {round.commit[:8]}", reason)
        )
    return (GuardEntry(verdict=verdict, subject=subject, reason=why) for _, verdict, subject, why in sorted(entries))
