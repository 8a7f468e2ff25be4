"""What planning's pages share: finding what was asked for, and answering a change."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from apps.accounts import access
from apps.accounts.authentication import person
from apps.accounts.models import MemberRole
from apps.planning.web import lookups
from apps.planning.web.lookups import M
from apps.projects.models import Project


def project_of(request: HttpRequest, pk: int) -> Project:
    return get_object_or_404(Project.objects.visible_to(person(request)).select_related("repository"), pk=pk)


def row_of(request: HttpRequest, model: type[M], pk: int) -> M:
    return get_object_or_404(lookups.visible(model, person(request)), pk=pk)


def show(request: HttpRequest, template: str, project: Project, **context: Any) -> HttpResponse:
    """`may_act` only chooses what to show. The functions that the buttons call check for themselves."""
    may_act = (access.role_of(person(request), project.workspace_id) or 0) >= MemberRole.DEVELOPER
    return render(request, template, {"project": project, "may_act": may_act, **context})


def changed() -> HttpResponse:
    """The page refetches its live regions, so what is typed or ticked elsewhere on it stays."""
    return HttpResponse(headers={"HX-Trigger": "brabo:changed"})
