import random
from itertools import combinations

import pytest

from apps.planning.backlog.drafts import ModuleDraft, Outsider
from apps.planning.web.pages import diagrams


def module(name, *depends_on, **more):
    return ModuleDraft(name=name, description="A part.", depends_on=depends_on, **more)


@pytest.mark.parametrize(("count", "links"), [(1, 0), (25, 0), (25, 1), (25, 4)])
def test_no_boxes_overlap_and_what_is_used_is_below(count, links):
    names, dice = [f"m{at}" for at in range(count)], random.Random(count + links)
    modules = [module(name, *dice.sample(names[:at], min(at, links))) for at, name in enumerate(names)]
    drawing = diagrams.module_map(modules)
    boxes = {box.name: box for box in drawing.boxes}
    assert all(boxes[one.name].y < boxes[other].y for one in modules for other in one.depends_on)
    assert all(a.y != b.y or abs(a.x - b.x) > a.width for a, b in combinations(drawing.boxes, 2))
    assert all(0 < box.x < drawing.width - box.width and box.y + box.height < drawing.height for box in drawing.boxes)
    assert drawing.width < 1400


def test_modules_that_share_a_container_are_one_even_when_containers_use_each_other():
    modules = [module("a", "b", container="Web app"), module("b", "c"), module("c", container="web App")]
    around = [
        Outsider(name="顾客", kind="person", modules=["a"]),
        Outsider(name="Mail", kind="system", modules=["gone"]),
    ]
    drawing = diagrams.containers(modules, around)
    assert [box.name for box in sorted(drawing.boxes, key=lambda box: box.y)] == ["顾客", "Web app", "b", "Mail"]
    assert len(drawing.heads) == 3
