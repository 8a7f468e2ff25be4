"""A session's figures, from its stored events, calls, actions and rounds."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

from django.db.models import Q, QuerySet
from pydantic import BaseModel, ConfigDict

from apps.actions.events import ActionDecided
from apps.actions.models import Action
from apps.agents import stops
from apps.agents.events import RunFailed, ToolCalled, ToolReturned
from apps.core.failures import InfraFailure
from apps.delivery import events as delivery
from apps.delivery.models import Round
from apps.llm.models import Call
from apps.llm.money import DOLLAR
from apps.llm.spending import ledger
from apps.oversight.events import WorkRequeued
from apps.timeline.events import AgentMessage, PersonMessage
from apps.timeline.models import Event, Session

BY_PERSON = Q(actor_kind="person")
INTERVENTIONS = {
    "decisions": BY_PERSON & Q(type=ActionDecided.type),
    "messages": Q(type=PersonMessage.type),
    "reviews": Q(type=delivery.ChangesRequested.type),
    "retries": Q(type=delivery.TaskRetried.type),
    "stops": Q(type=RunFailed.type, data__reason__endswith=stops.STOPPED),
    "takeovers": Q(type=delivery.TaskBlocked.type, data__reason__endswith=stops.TOOK_OVER),
    "waivers": Q(type=delivery.FindingWaived.type),
    "cancellations": BY_PERSON & Q(type=delivery.TaskMoved.type, data__status="cancelled"),
}


class Usage(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    calls: int
    """To a model, failed ones included."""
    tool_calls: int
    silent_turns: int
    """Replies with neither words nor a tool call."""
    input_tokens: int
    """Cached ones included."""
    cached_tokens: int
    output_tokens: int
    cost_usd: float
    """Of the calls whose model has a known price."""
    unpriced_tokens: int
    estimated: bool
    spent: str


class AgentUsage(Usage):
    name: str
    models: list[str]


class GateRounds(BaseModel):
    total: int
    passed: int
    failed: int


class Measurement(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    session: int
    title: str
    status: str
    started_at: datetime
    duration_seconds: float
    """From its start to its last event."""
    events: int
    events_by_type: dict[str, int]
    total: Usage
    agents: list[AgentUsage]
    gate_rounds: GateRounds
    silent_turns: int
    restarts: int
    """Times that an agent's step was cut off by a worker that stopped or fell silent."""
    interventions: int
    interventions_by_kind: dict[str, int]


@dataclass(frozen=True)
class _Turns:
    silent: Counter[str]
    tools: Counter[str]


def measure(session: Session) -> Measurement:
    events, calls = session.events.order_by("seq"), ledger.settled(session_id=session.pk)
    last, by_type = events.last(), Counter(events.values_list("type", flat=True))
    outcomes = Counter(Round.objects.filter(change__task__session=session).values_list("outcome", flat=True))
    interventions = {kind: events.filter(condition).count() for kind, condition in INTERVENTIONS.items()}
    turns, used = _turns(events, calls), sorted(set(calls.values_list("agent", "model")))
    return Measurement(
        session=session.pk,
        title=session.title,
        status=session.status,
        started_at=session.created_at,
        duration_seconds=round((last.created_at - session.created_at).total_seconds(), 3) if last else 0,
        events=by_type.total(),
        events_by_type=dict(by_type.most_common()),
        total=_usage(ledger.total(calls), turns.tools.total(), turns.silent.total()),
        agents=[
            AgentUsage(
                name=name,
                models=[model for agent, model in used if agent == name],
                **_usage(spent, turns.tools[name], turns.silent[name]).model_dump(),
            )
            for name, spent in sorted(ledger.grouped(calls, "agent").items())
        ],
        gate_rounds=GateRounds(total=outcomes.total(), passed=outcomes["passed"], failed=outcomes["failed"]),
        silent_turns=turns.silent.total(),
        restarts=_restarts(session, events, calls),
        interventions=sum(interventions.values()),
        interventions_by_kind=interventions,
    )


def _usage(spent: ledger.Spent, tool_calls: int, silent_turns: int) -> Usage:
    return Usage(
        calls=spent.calls,
        tool_calls=tool_calls,
        silent_turns=silent_turns,
        input_tokens=spent.input,
        cached_tokens=spent.cached,
        output_tokens=spent.tokens - spent.input,
        cost_usd=spent.micros / DOLLAR,
        unpriced_tokens=spent.unpriced_tokens,
        estimated=spent.estimated,
        spent=str(spent),
    )


def _turns(events: QuerySet[Event], calls: QuerySet[Call]) -> _Turns:
    """Counts silent turns and tool calls. A reply's events commit together, so each unbroken stretch is one turn."""
    speech = events.filter(Q(type=ToolCalled.type) | Q(type=AgentMessage.type) & ~Q(data__text=""))
    rows = list(speech.values_list("seq", "actor_name", "type"))
    stretches = groupby((name, seq - at) for at, (seq, name, _) in enumerate(rows))
    answered = Counter(calls.filter(purpose="step", outcome=Call.Outcome.ANSWERED).values_list("agent", flat=True))
    tools = Counter(name for _, name, kind in rows if kind == ToolCalled.type)
    return _Turns(answered - Counter(name for (name, _), _ in stretches), tools)


def _restarts(session: Session, events: QuerySet[Event], calls: QuerySet[Call]) -> int:
    """Counts the steps that were cut off. One that a Stop cut off is no restart, and a requeue counts once."""
    marks = list(events.filter(type__in=[RunFailed.type, WorkRequeued.type]).values_list("type", "created_at"))
    spans = list(calls.filter(outcome=Call.Outcome.INTERRUPTED).values_list("started_at", "ended_at"))
    for action in Action.objects.filter(
        session=session, failure_origin=InfraFailure.origin, subject__startswith="call:"
    ):
        if result := events.filter(type=ToolReturned.type, data__call=action.subject.removeprefix("call:")).first():
            spans.append((action.started_at or action.created_at, result.created_at))
    cut_off = [start for start, end in spans if end and not any(start <= at <= end for _, at in marks)]
    return len(cut_off) + sum(kind == WorkRequeued.type for kind, _ in marks)
