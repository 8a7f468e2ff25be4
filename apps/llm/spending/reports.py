"""The Spend page's figures and charts for a stretch of days, and its CSV export."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import QuerySet
from django.db.models.functions import TruncDate
from django.utils import timezone

from apps.accounts.models import Workspace
from apps.core import spreadsheets
from apps.llm import money
from apps.llm.models import Call
from apps.llm.spending import budgets, ledger
from apps.llm.spending.ledger import Spent
from apps.projects.models import Project

PERIODS = (7, 30, 90, 365)
MOST_ROWS = 12
COLUMNS = [
    *("started_at", "project__name", "session_id", "task_id", "agent", "model", "purpose", "outcome"),
    *("input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens", "reasoning_tokens", "estimated", "cost"),
]


@dataclass(frozen=True)
class Figure:
    label: str
    value: str
    note: str = ""


FIGURES: list[Callable[["Report"], Figure]] = []


def figure(function: Callable[["Report"], Figure]) -> Callable[["Report"], Figure]:
    """Adds a figure to the top of the page. Higher apps use it for what only they know."""
    FIGURES.append(function)
    return function


@dataclass(frozen=True)
class Bar:
    label: Any
    spent: Spent
    length: float
    """In percent of the longest."""
    start: float
    width: float
    """Its place among the others, in percent of them all."""


@dataclass(frozen=True)
class Report:
    workspace: Workspace
    project: Project | None
    days: int

    @cached_property
    def since(self) -> datetime:
        return budgets.midnight(self.workspace, timezone.now()) - timedelta(days=self.days - 1)

    @property
    def calls(self) -> QuerySet[Call]:
        project_id = self.project.pk if self.project else None
        return ledger.settled(workspace_id=self.workspace.pk, project_id=project_id, since=self.since)

    @cached_property
    def total(self) -> Spent:
        return ledger.total(self.calls)

    @property
    def in_tokens(self) -> bool:
        """Bars measure money, unless none was spent."""
        return not self.total.micros

    @property
    def figures(self) -> list[Figure]:
        return [make(self) for make in FIGURES]

    def _size(self, spent: Spent) -> int:
        return spent.tokens if self.in_tokens else spent.micros

    def _bars(self, totals: Mapping[Any, Spent]) -> list[Bar]:
        longest, step = max(map(self._size, totals.values()), default=0) or 1, 100 / max(len(totals), 1)
        return [
            Bar(label, spent, 100 * self._size(spent) / longest, step * (at + 0.12), step * 0.76)
            for at, (label, spent) in enumerate(totals.items())
        ]

    @cached_property
    def by_day(self) -> list[Bar]:
        totals = ledger.grouped(self.calls.annotate(day=TruncDate("started_at", tzinfo=self.since.tzinfo)), "day")
        return self._bars({day: totals[day] for day in (self.since.date() + timedelta(n) for n in range(self.days))})

    @property
    def peak(self) -> str:
        size = max(self._size(bar.spent) for bar in self.by_day)
        return f"{money.count(size)} tokens" if self.in_tokens else "~" * self.total.estimated + money.dollars(size)

    @property
    def breakdowns(self) -> dict[str, list[Bar]]:
        return {
            "project": self._breakdown("project", {None: "No project", **self.project_names}),
            "agent": self._breakdown("agent", {"": "No agent"}),
            "model": self._breakdown("model", {"": "No model"}),
        }

    @cached_property
    def project_names(self) -> dict[int, str]:
        """By id. Projects of one name are told apart by their numbers."""
        names = dict(self.workspace.projects.order_by("name", "pk").values_list("pk", "name"))
        uses = Counter([*names.values(), "No project"])
        return {pk: name if uses[name] == 1 else f"{name} (project {pk})" for pk, name in names.items()}

    def _breakdown(self, field: str, labels: Mapping[Any, str]) -> list[Bar]:
        totals = ledger.grouped(self.calls, field)
        ranked = sorted(totals, key=lambda key: (self._size(totals[key]), totals[key].tokens), reverse=True)
        shown = {labels.get(key, key): totals[key] for key in ranked[:MOST_ROWS]}
        if rest := ranked[MOST_ROWS:]:
            shown[f"{len(rest)} more"] = sum((totals[key] for key in rest), Spent())
        return self._bars(shown)

    def write_csv(self, file: Any) -> None:
        spreadsheets.write_csv(file, self._rows())

    def _rows(self) -> Iterator[list[object]]:
        """One a call."""
        zone = ZoneInfo(self.workspace.time_zone)
        yield [*(name.removesuffix("__name").removesuffix("_id") for name in COLUMNS[:-1]), "cost_usd", "project_id"]
        for started, *cells, cost, project in self.calls.order_by("pk").values_list(*COLUMNS, "project").iterator():
            moment = started.astimezone(zone).isoformat(timespec="seconds")
            yield [moment, *cells, money.plain(money.in_dollars(cost)), project]


@figure
def _spent(report: Report) -> Figure:
    total = report.total
    note = f"{total.estimated_calls:,} estimated" if total.estimated else ""
    return Figure(
        "Spent", str(total), ", ".join(filter(None, [f"{total.calls:,} call{'s' * (total.calls != 1)}", note]))
    )


@figure
def _cache(report: Report) -> Figure:
    total = report.total
    return Figure("Cache hit rate", money.percent(total.cache_hit_rate), f"of {money.count(total.input)} input tokens")


@figure
def _month(report: Report) -> Figure:
    month = budgets.this_month(report.workspace)
    note = "with no limit" if month.limit is None else f"of the workspace's {money.dollars(month.limit)}"
    return Figure("Budget used this month", month.spent, note)
