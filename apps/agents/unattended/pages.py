"""The panel that lets a project work unattended, and its two buttons."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.views.decorators.http import require_POST

from apps.accounts.authentication import person
from apps.agents.unattended import shifts, suspend_warning
from apps.llm.spending import budgets
from apps.projects.lookups import project_of
from apps.projects.models import Project

CHANGED = {"HX-Trigger": "brabo:changed"}


def context(project: Project) -> dict[str, Any]:
    """The values for `agents/_unattended.html`."""
    shift = budgets.shift_of(project.pk)
    running = {"until": shifts.as_typed(shift), "shared": budgets.of_shift(shift)} if shift else {}
    return {"shift": shift, "sleep_warning": suspend_warning.warning(), **running}


@require_POST
def start(request: HttpRequest, pk: int) -> HttpResponse:
    typed = request.POST
    shifts.start(person(request), project_of(request, pk), typed.get("until", ""), typed.get("budget", ""))
    return HttpResponse(headers=CHANGED)


@require_POST
def end(request: HttpRequest, pk: int) -> HttpResponse:
    shifts.end(person(request), project_of(request, pk))
    return HttpResponse(headers=CHANGED)


urlpatterns = [
    path("projects/<int:pk>/unattended/", start, name="unattended-start"),
    path("projects/<int:pk>/unattended/end/", end, name="unattended-end"),
]
