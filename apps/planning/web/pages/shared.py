"""What planning's pages share: showing a project's page, and answering a change."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from apps.accounts import access
from apps.accounts.authentication import person
from apps.accounts.models import MemberRole
from apps.projects.models import Project


def show(request: HttpRequest, template: str, project: Project, **context: Any) -> HttpResponse:
    """Renders a project's page. `may_act` only chooses what to show: what the buttons call checks for itself."""
    may_act = access.has_role(person(request), project.workspace_id, MemberRole.DEVELOPER)
    return render(request, template, {"project": project, "may_act": may_act, **context})


def changed() -> HttpResponse:
    """Has the page refetch its live regions, so that what is typed or ticked elsewhere on it stays."""
    return HttpResponse(headers={"HX-Trigger": "brabo:changed"})
