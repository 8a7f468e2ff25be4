"""The Health page's figures and charts for a stretch of time."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import TypeVar

from django.utils import timezone

from apps.accounts.models import Workspace
from apps.llm import money
from apps.llm.spending import budgets
from apps.oversight import decision_load, merge_wait
from apps.oversight.charts import Bar, Chart, Figure, Point, bars
from apps.oversight.wording import counted, duration

PERIODS = {1: "Last 24 hours", 7: "Last 7 days", 30: "Last 30 days"}
HOURS_A_BAR = {1: 1, 7: 6, 30: 24}
T = TypeVar("T", merge_wait.Merge, decision_load.Decision)


@dataclass(frozen=True)
class Trends:
    workspace: Workspace
    days: int

    @cached_property
    def starts(self) -> list[datetime]:
        """When each bar begins, by the workspace's clock."""
        now, step = timezone.now(), timedelta(hours=HOURS_A_BAR[self.days])
        midnight = budgets.midnight(self.workspace, now)
        last = midnight + (now - midnight) // step * step
        return [last - back * step for back in reversed(range(timedelta(self.days) // step))]

    def label(self, start: datetime) -> str:
        return f"{start:%a} {start.day} {start:%b}" + (f", {start:%H:%M}" if HOURS_A_BAR[self.days] < 24 else "")

    @property
    def since(self) -> str:
        return self.label(self.starts[0])

    @property
    def charts(self) -> list[Chart]:
        return [self._integration(), self._decisions()]

    def _plot(
        self, rows: list[T], size: Callable[[list[T]], float], show: Callable[[float], str]
    ) -> tuple[str, list[Bar]]:
        """The size of the longest bar, and the bars. A stretch in which nothing happened has none."""
        ends = [*self.starts[1:], None]
        groups = [
            [row for row in rows if start <= row.at and not (end and row.at >= end)]
            for start, end in zip(self.starts, ends, strict=True)
        ]
        points = [
            Point(self.label(start), show(size(group)), len(group), size(group)) if group else None
            for start, group in zip(self.starts, groups, strict=True)
        ]
        return show(max((point.size for point in points if point), default=0)), bars(points, shortest=1)

    def _integration(self) -> Chart:
        merges = merge_wait.merges([self.workspace.pk], self.starts[0])
        figures = [
            Figure("Median wait", duration(merge_wait.typical(merges)), "from approval to merge"),
            Figure("Longest wait", duration(max((one.seconds for one in merges), default=None)), "of any one merge"),
            Figure("Merged", f"{len(merges):,}", "through the queue"),
            Figure("In the queue", f"{merge_wait.queued([self.workspace.pk]).count():,}", "now"),
        ]
        plot = self._plot(merges, lambda some: merge_wait.typical(some) or 0, duration)
        return Chart("integration", "Integration wait", "Median wait", "Merges", self.since, *plot, figures)

    def _decisions(self) -> Chart:
        load = decision_load.load([self.workspace.pk], self.starts[0])
        followed = f"of {counted(len(load.recommendations), 'answer')}"
        figures = [
            Figure("Decisions an hour", f"{load.busiest_hour:,}", "in the busiest hour"),
            Figure("Time to decide", duration(load.seconds_to_decide), "the median"),
            Figure("Approved", money.percent(load.share_approved), f"of {counted(len(load.decisions), 'decision')}"),
            Figure("As recommended", money.percent(load.share_followed), followed),
        ]
        plot = self._plot(load.decisions, lambda some: decision_load.Load(some).busiest_hour, "{:,.0f} an hour".format)
        return Chart("decisions", "Decision load", "Busiest hour", "Decisions", self.since, *plot, figures)
