"""What was spent, added up from the calls."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from datetime import datetime
from typing import Any

from django.db.models import Count, F, Q, QuerySet, Sum
from django.utils import timezone

from apps.accounts.models import Workspace
from apps.llm.models import Call, unpriced_charge
from apps.llm.money import count, dollars
from apps.llm.spending import budgets

_TOKENS = F("input_tokens") + F("output_tokens")
_TOTALS = {
    "micros": Sum("cost", default=0),
    "calls": Count("pk"),
    "tokens": Sum(_TOKENS, default=0),
    "input": Sum("input_tokens", default=0),
    "cached": Sum("cached_tokens", default=0),
    "unpriced_tokens": Sum(_TOKENS, filter=Q(cost=None), default=0),
    "unpriced_cached": Sum("cached_tokens", filter=Q(cost=None), default=0),
    "estimated_calls": Count("pk", filter=Q(estimated=True)),
}


@dataclass(frozen=True)
class Spent:
    micros: int = 0
    calls: int = 0
    tokens: int = 0
    input: int = 0
    cached: int = 0
    unpriced_tokens: int = 0
    unpriced_cached: int = 0
    estimated_calls: int = 0

    @property
    def charge(self) -> int:
        """What budgets count."""
        return self.micros + unpriced_charge(self.unpriced_tokens, self.unpriced_cached)

    @property
    def estimated(self) -> bool:
        return self.estimated_calls > 0

    @property
    def unpriced(self) -> bool:
        return self.unpriced_tokens > 0

    @property
    def cache_hit_rate(self) -> float | None:
        """The share of input tokens that were read from the provider's cache, from 0 to 1."""
        return self.cached / self.input if self.input else None

    def __add__(self, other: "Spent") -> "Spent":
        return Spent(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))

    def __str__(self) -> str:
        """Such as "$0.42", "~$0.42" with an estimate in it, or "12.5k tokens" where there is no price."""
        parts = [dollars(self.micros)] if self.micros or not self.unpriced else []
        if self.unpriced:
            parts.append(f"{count(self.unpriced_tokens)} tokens")
        return "~" * self.estimated + " + ".join(parts)


def settled(
    *,
    task_id: int | None = None,
    session_id: int | None = None,
    project_id: int | None = None,
    workspace_id: int | None = None,
    since: datetime | None = None,
) -> QuerySet[Call]:
    wanted = {
        "task_id": task_id,
        "session_id": session_id,
        "project_id": project_id,
        "workspace_id": workspace_id,
        "started_at__gte": since,
    }
    given = {name: value for name, value in wanted.items() if value is not None}
    return Call.objects.filter(**given).exclude(outcome=Call.Outcome.RUNNING)


def total(calls: QuerySet[Call]) -> Spent:
    return Spent(**calls.aggregate(**_TOTALS))


def grouped(calls: QuerySet[Call], field: str) -> defaultdict[Any, Spent]:
    """The totals for each value of a field. A key with no calls reads as nothing spent."""
    return defaultdict(Spent, {row.pop(field): Spent(**row) for row in calls.values(field).annotate(**_TOTALS)})


def spent(
    *,
    task_id: int | None = None,
    session_id: int | None = None,
    project_id: int | None = None,
    workspace_id: int | None = None,
    since: datetime | None = None,
) -> Spent:
    return total(
        settled(task_id=task_id, session_id=session_id, project_id=project_id, workspace_id=workspace_id, since=since)
    )


def spent_by_task(task_ids: Iterable[int]) -> defaultdict[int, Spent]:
    return grouped(settled().filter(task_id__in=task_ids), "task_id")


def spent_today_by_project(workspace: Workspace) -> defaultdict[int, Spent]:
    return grouped(settled(workspace_id=workspace.pk, since=budgets.midnight(workspace, timezone.now())), "project_id")
