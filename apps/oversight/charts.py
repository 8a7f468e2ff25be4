"""A bar chart over time, as `oversight/_chart.html` draws it, and the figures that go with one."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    label: str
    value: str
    note: str = ""


@dataclass(frozen=True)
class Point:
    """What happened in one stretch of time. `value` is `size` as it is shown."""

    label: str
    value: str
    count: int
    size: float


@dataclass(frozen=True)
class Bar(Point):
    """A point's place in its chart, in percent of the chart's height and width."""

    length: float
    start: float
    width: float


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    measure: str
    counts: str
    since: str
    peak: str
    bars: list[Bar]
    figures: Sequence[Figure] = ()


def bars(points: Sequence[Point | None], shortest: float = 0) -> list[Bar]:
    """Places the points side by side. None leaves a gap."""
    peak, step = max((point.size for point in points if point), default=0) or 1, 100 / len(points)
    return [
        Bar(**vars(point), length=max(100 * point.size / peak, shortest), start=step * (at + 0.12), width=step * 0.76)
        for at, point in enumerate(points)
        if point
    ]
