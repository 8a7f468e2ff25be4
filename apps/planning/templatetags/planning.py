"""Planning in templates: the pipeline, and the pieces of cards."""

from collections.abc import Iterable, Sequence
from typing import Any

from django import template

from apps.planning.backlog.drafts import ModuleDraft
from apps.planning.stages import Stage
from apps.planning.web.pages import diagrams

register = template.Library()
COLUMNS_ON_A_CARD = 3


@register.inclusion_tag("planning/_pipeline.html")
def pipeline(stage: Stage | None) -> dict[str, Any]:
    return {"stages": list(Stage), "current": stage}


@register.inclusion_tag("planning/_drawing.html")
def module_map(modules: Sequence[ModuleDraft]) -> dict[str, Any]:
    return {"drawing": diagrams.module_map(modules, columns=COLUMNS_ON_A_CARD), "label": "Module map"}


@register.filter
def paired_with(first: Iterable[object], second: Sequence[object] | None) -> list[tuple[object, object]]:
    return [(one, second[at] if second else None) for at, one in enumerate(first)]
