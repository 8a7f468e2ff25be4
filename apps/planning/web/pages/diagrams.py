"""The three views of an architecture: its module map, and C4's context and container diagrams."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from apps.planning.backlog import titles
from apps.planning.backlog.drafts import ModuleDraft, Outsider
from apps.planning.web.pages.diagram_layout import HEIGHT, MARGIN, Arrow, Box, Drawing, draw

COLUMNS = 5
PEOPLE, INSIDE, SYSTEMS = range(3)


@dataclass(frozen=True)
class Boundary:
    y: int
    width: int
    height: int


def module_map(modules: Sequence[ModuleDraft], empty: Collection[str] = (), columns: int = COLUMNS) -> Drawing:
    boxes = {module.name: Box(module.name, module.technology, module.description) for module in modules}
    for name in boxes.keys() & empty:
        boxes[name].detail, boxes[name].look = "No story", "unused"
    arrows = [(boxes[module.name], boxes[other]) for module in modules for other in module.depends_on if other in boxes]
    return draw(list(boxes.values()), arrows, columns)


def context(name: str, modules: Sequence[ModuleDraft], outsiders: Sequence[Outsider]) -> Drawing:
    system = Box(name, "Software system", ", ".join(module.name for module in modules), "ours", INSIDE)
    around = [_outsider(one) for one in outsiders]
    return draw([system, *around], [_uses(box, system) for box in around], COLUMNS)


def containers(modules: Sequence[ModuleDraft], outsiders: Sequence[Outsider]) -> Drawing:
    """Draws one box for the modules that name the same container, and one for each module that names none."""
    groups: dict[str, list[ModuleDraft]] = {}
    for module in modules:
        groups.setdefault(titles.key_of(module.container or module.name), []).append(module)
    home: dict[str, Box] = {}
    for group in groups.values():
        home |= dict.fromkeys([module.name for module in group], _container(group))
    arrows = [(home[module.name], home[other]) for module in modules for other in module.depends_on]
    around = [_outsider(one) for one in outsiders]
    for box, one in zip(around, outsiders, strict=True):
        arrows += [_uses(box, home[name]) for name in one.modules if name in home]
    return draw([*dict.fromkeys(home.values()), *around], arrows, COLUMNS)


def boundary(drawing: Drawing) -> Boundary:
    """The frame around the system's own containers."""
    tops = [box.y for box in drawing.boxes if box.tier == INSIDE]
    return Boundary(min(tops) - MARGIN // 2, drawing.width - MARGIN, max(tops) - min(tops) + HEIGHT + MARGIN)


def _container(group: list[ModuleDraft]) -> Box:
    named = (name.strip() for module in group for name in module.technology.split(","))
    technologies = ", ".join(dict.fromkeys(filter(None, named)))
    text = f"Modules: {', '.join(module.name for module in group)}" if group[1:] else group[0].description
    detail = f"Container: {technologies}" if technologies else "Container"
    return Box(group[0].container or group[0].name, detail, text, "ours", INSIDE)


def _outsider(one: Outsider) -> Box:
    if one.kind == "person":
        return Box(one.name, "Person", one.description, "person", PEOPLE)
    return Box(one.name, "Outside system", one.description, "outside", SYSTEMS)


def _uses(outsider: Box, ours: Box) -> Arrow:
    return (outsider, ours) if outsider.tier == PEOPLE else (ours, outsider)
