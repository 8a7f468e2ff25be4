"""What the Psychologist reads: which sessions are finished, which of their events count, and those as text."""

import json
from collections.abc import Iterable

from django.db.models import Exists, OuterRef, Q, QuerySet

from apps.agents.events import RunFailed, ToolCalled, ToolReturned
from apps.agents.models import Run
from apps.core.text import head_and_tail, one_line
from apps.delivery.events import TaskBlocked
from apps.delivery.models import Task
from apps.planning.events import PlanningStopped
from apps.timeline.events import AgentMessage
from apps.timeline.models import Event, Session

LARGE = 150
"""Events, which is some fifty steps."""
LINE = 240


def finished(sessions: QuerySet[Session]) -> QuerySet[Session]:
    """The sessions whose work is over. A blocked task's and an answered question's count, though they stay open."""
    closed = ~Q(status__in=[Session.Status.CREATED, Session.Status.ACTIVE])
    answered = Q(~Exists(Run.objects.active().filter(session=OuterRef("pk"))), kind=Session.Kind.ASK)
    return sessions.exclude(project=None).filter(closed | answered | Q(task__status=Task.Status.BLOCKED))


def events(project_id: int, session_id: int) -> QuerySet[Event]:
    """The session's events, without set-up steps and without anything that an analyst did."""
    own = Event.objects.filter(session=session_id, session__project=project_id)
    return own.exclude(session__kind=Session.Kind.ANALYSIS).exclude(type__startswith="set_up_").order_by("seq")


def last_work(project_id: int, session_id: int) -> int:
    """The id of the last event in which an agent said or did something, or 0."""
    work = events(project_id, session_id).filter(type__in=[AgentMessage.type, ToolCalled.type])
    return work.values_list("pk", flat=True).last() or 0


def is_heavy(session: Session) -> bool:
    failures = session.events.filter(type__in=[RunFailed.type, TaskBlocked.type, PlanningStopped.type])
    return session.last_seq > LARGE or session.cut_short or failures.exists()


def outline(shown: Iterable[Event]) -> str:
    return "\n".join(f"#{event.seq} {one_line(_gist(event), LINE)}" for event in shown)


def _gist(event: Event) -> str:
    """The event's sentence and, for a tool's result, the end of its output, which tells most."""
    if isinstance(payload := event.payload, ToolReturned):
        return f"{event.sentence}: {' '.join(payload.output[-LINE:].split())[-LINE // 2 - 40 :]}"
    return event.sentence


def in_full(shown: list[Event], limit: int) -> str:
    """The events with all their fields, each cut to an equal share of `limit` bytes."""
    return "\n\n".join(head_and_tail(_whole(event), limit // len(shown)) for event in shown)


def _whole(event: Event) -> str:
    fields = {name: value for name, value in event.data.items() if value != "" and name not in ("call", "message_id")}
    lines = (f"{name}: {v if isinstance(v, str) else json.dumps(v, ensure_ascii=False)}" for name, v in fields.items())
    return "\n".join([f"#{event.seq} {event.type} by {event.actor_name} at {event.created_at:%H:%M:%S}", *lines])
