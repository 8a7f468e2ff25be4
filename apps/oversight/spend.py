"""The Spend page's figures and charts for a stretch of days, and its CSV export."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import QuerySet
from django.db.models.functions import TruncDate
from django.utils import timezone
from django.utils.dateformat import format as format_date

from apps.accounts.models import Workspace
from apps.core import spreadsheets
from apps.delivery.models import Task
from apps.llm import money
from apps.llm.models import Call
from apps.llm.spending import budgets, ledger
from apps.llm.spending.ledger import Spent
from apps.oversight.charts import Chart, Figure, Point, bars
from apps.oversight.wording import counted
from apps.projects.models import Project

PERIODS = (7, 30, 90, 365)
MOST_ROWS = 12
COLUMNS = [
    *("started_at", "project__name", "session_id", "task_id", "agent", "model", "purpose", "outcome"),
    *("input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens", "reasoning_tokens", "estimated", "cost"),
]


@dataclass(frozen=True)
class Share:
    """A row of a breakdown. `length` is in percent of the longest."""

    label: str
    spent: Spent
    length: float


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
        """Whether bars measure tokens, as they do when no money was spent."""
        return not self.total.micros

    @property
    def figures(self) -> list[Figure]:
        total, month = self.total, budgets.this_month(self.workspace)
        estimated = f", {total.estimated_calls:,} estimated" if total.estimated else ""
        limit = "with no limit" if month.limit is None else f"of the workspace's {money.dollars(month.limit)}"
        hits = money.percent(total.cache_hit_rate)
        return [
            Figure("Spent", str(total), counted(total.calls, "call") + estimated),
            Figure("Cache hit rate", hits, f"of {money.count(total.input)} input tokens"),
            Figure("Budget used this month", month.spent, limit),
            self.per_merged_pull_request(),
        ]

    def per_merged_pull_request(self) -> Figure:
        """Divides all that the period spent, because work that was planned, blocked or cancelled is part of the price.

        A batch counts as its tasks.
        """
        merged = Task.objects.filter(
            Task.NOT_A_BATCH, project__workspace=self.workspace, status=Task.Status.MERGED, moved_at__gte=self.since
        )
        if not (count := (merged.filter(project=self.project) if self.project else merged).count()):
            return Figure("Cost per merged PR", "–", "none was merged")
        total = self.total
        each = replace(total, micros=round(total.micros / count), unpriced_tokens=round(total.unpriced_tokens / count))
        return Figure("Cost per merged PR", str(each), f"all spend, over {count:,} merged")

    def _size(self, spent: Spent) -> int:
        return spent.tokens if self.in_tokens else spent.micros

    @cached_property
    def by_day(self) -> Chart:
        totals = ledger.grouped(self.calls.annotate(day=TruncDate("started_at", tzinfo=self.since.tzinfo)), "day")
        days = {day: totals[day] for day in (self.since.date() + timedelta(n) for n in range(self.days))}
        points = [
            Point(format_date(day, "D j M"), str(spent), spent.calls, self._size(spent)) if spent.calls else None
            for day, spent in days.items()
        ]
        most = max(map(self._size, days.values()))
        peak = f"{money.count(most)} tokens" if self.in_tokens else "~" * self.total.estimated + money.dollars(most)
        return Chart("spend", "By day", "Spent", "Calls", format_date(self.since, "j M"), peak, bars(points))

    @property
    def breakdowns(self) -> dict[str, list[Share]]:
        return {
            "project": self._breakdown("project", {None: "No project", **self.project_names}),
            "agent": self._breakdown("agent", {"": "No agent"}),
            "model": self._breakdown("model", {"": "No model"}),
        }

    @cached_property
    def project_names(self) -> dict[int, str]:
        """The projects' names by id. Projects of one name are told apart by their numbers."""
        names = dict(self.workspace.projects.order_by("name", "pk").values_list("pk", "name"))
        uses = Counter([*names.values(), "No project"])
        return {pk: name if uses[name] == 1 else f"{name} (project {pk})" for pk, name in names.items()}

    def _breakdown(self, field: str, labels: Mapping[Any, str]) -> list[Share]:
        totals = ledger.grouped(self.calls, field)
        ranked = sorted(totals, key=lambda key: (self._size(totals[key]), totals[key].tokens), reverse=True)
        shown = {labels.get(key, key): totals[key] for key in ranked[:MOST_ROWS]}
        if rest := ranked[MOST_ROWS:]:
            shown[f"{len(rest)} more"] = sum((totals[key] for key in rest), Spent())
        longest = max(map(self._size, shown.values()), default=0) or 1
        return [Share(label, spent, 100 * self._size(spent) / longest) for label, spent in shown.items()]

    def write_csv(self, file: Any) -> None:
        spreadsheets.write_csv(file, self._rows())

    def _rows(self) -> Iterator[list[object]]:
        """The header, then one row for each call."""
        zone = ZoneInfo(self.workspace.time_zone)
        yield [*(name.removesuffix("__name").removesuffix("_id") for name in COLUMNS[:-1]), "cost_usd", "project_id"]
        for started, *cells, cost, project in self.calls.order_by("pk").values_list(*COLUMNS, "project").iterator():
            moment = started.astimezone(zone).isoformat(timespec="seconds")
            yield [moment, *cells, money.plain(money.in_dollars(cost)), project]
