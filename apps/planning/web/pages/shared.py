"""What planning's pages share: showing a project's page, and answering a change."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from apps.accounts import access
from apps.accounts.authentication import person
from apps.accounts.models import MemberRole
from apps.projects.models import Project


def show(request: HttpRequest, template: str, project: Project, **context: Any) -> HttpResponse:
    """`may_act` only chooses what to show. The functions that the buttons call check for themselves."""
    may_act = access.has_role(person(request), project.workspace_id, MemberRole.DEVELOPER)
    return render(request, template, {"project": project, "may_act": may_act, **context})


def changed() -> HttpResponse:
    """The page refetches its live regions, so what is typed or ticked elsewhere on it stays."""
    return HttpResponse(headers={"HX-Trigger": "brabo:changed"})
