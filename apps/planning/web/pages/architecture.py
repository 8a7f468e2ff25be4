"""The Architecture page."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_GET

from apps.planning.backlog import module_map
from apps.planning.backlog.drafts import Outsider
from apps.planning.kinds import ConfirmArchitecture
from apps.planning.models import Adr, Architecture
from apps.planning.web.pages import diagrams
from apps.planning.web.pages.shared import show
from apps.projects.lookups import project_of
from apps.projects.models import Project

VIEWS = {"modules": "Module map", "context": "C4 context", "containers": "C4 containers"}


def _drawn(view: str, project: Project, outsiders: list[Outsider], empty: list[str]) -> dict[str, Any]:
    if not (modules := ConfirmArchitecture.of(project.pk).modules):
        return {}
    if view == "context":
        return {"drawing": diagrams.context(project.name, modules, outsiders)}
    if view == "containers":
        drawing = diagrams.containers(modules, outsiders)
        return {"drawing": drawing, "boundary": diagrams.boundary(drawing)}
    return {"drawing": diagrams.module_map(modules, empty)}


@require_GET
def page(request: HttpRequest, pk: int) -> HttpResponse:
    project = project_of(request, pk)
    view = asked if (asked := request.GET.get("view", "")) in VIEWS else "modules"
    architecture, empty = Architecture.of(project.pk), module_map.empty_modules(project.pk)
    outsiders = [Outsider(**one) for one in architecture.outsiders]
    return show(
        request,
        "planning/architecture.html",
        project,
        architecture=architecture,
        outsiders=outsiders,
        modules=project.modules.prefetch_related("depends_on", "stories"),
        empty=empty,
        adrs=Adr.objects.filter(project=project).select_related("task").prefetch_related("modules"),
        views=VIEWS.items(),
        view=view,
        label=VIEWS[view],
        **_drawn(view, project, outsiders, empty),
    )
