"""Lays boxes and arrows out in rows, with what is used below what uses it. No arrow passes through a box."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from itertools import pairwise
from statistics import fmean

WIDTH, HEIGHT = 184, 100
GAP, ROW_GAP, MARGIN = 20, 56, 28
SWEEPS = 4


@dataclass(eq=False)
class Box:
    """It has a fixed size, and the browser wraps its text, whatever the script."""

    name: str
    detail: str = ""
    text: str = ""
    look: str = ""
    tier: int = 0
    """Every box of a tier is drawn above those of the next."""
    width: int = WIDTH
    height: int = HEIGHT
    row: int = 0
    x: int = 0
    trace: str = ""
    """The path of the arrows that leave it."""

    @property
    def y(self) -> int:
        return MARGIN + self.row * (HEIGHT + ROW_GAP)

    @property
    def middle(self) -> int:
        return self.x + self.width // 2


@dataclass(frozen=True)
class Drawing:
    boxes: Sequence[Box]
    width: int
    height: int
    lines: list[str]
    heads: list[str]

    @property
    def across(self) -> int:
        """Its width in boxes, by which the stylesheet stops it from shrinking until it is unreadable."""
        return min(self.width // (WIDTH + GAP), 7)


Arrow = tuple[Box, Box]


def draw(boxes: Sequence[Box], arrows: Iterable[Arrow], columns: int) -> Drawing:
    arrows = list(dict.fromkeys(arrow for arrow in arrows if arrow[0] is not arrow[1]))
    above = _without_cycles(boxes, arrows)
    _assign_rows(boxes, above, columns)
    lanes: dict[tuple[Box, bool, int], Box] = {}
    routes = [_route(arrow, lanes) for arrow in arrows]
    steps = list(dict.fromkeys(step for route in routes for step in pairwise(route)))
    width = _arrange([*boxes, *lanes.values()], steps)
    height = max(box.y for box in boxes) + HEIGHT + MARGIN
    for (user, _), route in zip(arrows, routes, strict=True):
        user.trace += "".join(_line(*step) for step in pairwise(route))
    lines = [_line(*step) for step in steps]
    return Drawing(boxes, width, height, lines, list(dict.fromkeys(_head(*arrow) for arrow in arrows)))


def _without_cycles(boxes: Sequence[Box], arrows: list[Arrow]) -> dict[Box, list[Box]]:
    """For each box, those that must be above it. Containers may use each other, and then one arrow points up."""
    above: dict[Box, list[Box]] = {box: [] for box in boxes}
    for user, used in arrows:
        reached = [user]
        for box in reached:
            reached += [other for other in above[box] if other not in reached]
        if used in reached:
            above[user].append(used)
        else:
            above[used].append(user)
    return above


def _assign_rows(boxes: Sequence[Box], above: dict[Box, list[Box]], columns: int) -> None:
    filled: Counter[int] = Counter()
    placed: list[Box] = []
    for box in sorted(TopologicalSorter(above).static_order(), key=lambda box: box.tier):
        higher = [*above[box], *(other for other in placed if other.tier < box.tier)]
        box.row = max((other.row + 1 for other in higher), default=0)
        while filled[box.row] >= columns:
            box.row += 1
        filled[box.row] += 1
        placed.append(box)


def _route(arrow: Arrow, lanes: dict[tuple[Box, bool, int], Box]) -> list[Box]:
    """The arrow's boxes from top to bottom. In between, arrows to one box share a lane: a box with no width."""
    top, bottom = sorted(arrow, key=lambda box: box.row)
    used, rows = arrow[1], range(top.row + 1, bottom.row)
    return [top, *(lanes.setdefault((used, used is top, row), Box("", width=0, row=row)) for row in rows), bottom]


def _arrange(boxes: list[Box], steps: list[Arrow]) -> int:
    """Orders each row by where its neighbours are, which untangles most crossings. Gives the drawing's width."""
    rows = [[box for box in boxes if box.row == row] for row in range(max(box.row for box in boxes) + 1)]
    width = max(map(_span, rows)) + 2 * MARGIN
    uppers: defaultdict[Box, list[Box]] = defaultdict(list)
    lowers: defaultdict[Box, list[Box]] = defaultdict(list)
    for upper, lower in steps:
        uppers[lower].append(upper)
        lowers[upper].append(lower)
    for row in rows:
        _centre(row, width)
    for sweep, neighbours in [(rows[::-1], lowers), (rows, uppers)] * SWEEPS:
        for row in sweep:
            pull = {box: fmean(other.middle for other in neighbours[box] or [box]) for box in row}
            row.sort(key=pull.__getitem__)
            _centre(row, width)
    return width


def _span(row: list[Box]) -> int:
    return sum(box.width + GAP for box in row) - GAP


def _centre(row: list[Box], width: int) -> None:
    x = (width - _span(row)) // 2
    for box in row:
        box.x, x = x, x + box.width + GAP


def _line(upper: Box, lower: Box) -> str:
    """The SVG path between two rows. It is straight at both ends, where a head may be, and runs on through a lane."""
    start, end, bend = upper.y + HEIGHT, lower.y, upper.y + HEIGHT + ROW_GAP // 2
    curve = f"C{upper.middle} {bend} {lower.middle} {bend - 6} {lower.middle} {end - 10}"
    return f"M{upper.middle} {start}v6{curve}V{end if lower.width else end + HEIGHT}"


def _head(user: Box, used: Box) -> str:
    y, back = (used.y, -8) if used.row > user.row else (used.y + HEIGHT, 8)
    return f"M{used.middle} {y}l-4.5 {back}h9z"
