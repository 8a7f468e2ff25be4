"""The pages that choose models and set budgets."""

from typing import Any

from django.db import transaction
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from apps.accounts.authentication import person
from apps.accounts.models import Workspace
from apps.llm import budgets, choice, money, preferences
from apps.llm.models import Model, Scope
from apps.llm.views.shared import page, saved, workspace_of
from apps.projects.models import Project
from apps.timeline.models import Session

BUDGETS = {
    "task": "Each task",
    "session": "Each session",
    "day": "Each project, a day",
    "month": "The workspace, a month",
}


def model_settings(request: HttpRequest) -> HttpResponse:
    workspace = workspace_of(request)
    slots = preferences.workspace_slots(workspace)
    if request.method == "POST":
        preferences.choose(person(request), workspace.pk, slots, request.POST)
        return saved(request)
    chosen = choice.assignments(workspace.pk)
    return page(
        request,
        "models",
        workspace.pk,
        slots=slots,
        offered=preferences.offered(workspace.pk),
        providers=workspace.providers.connected()
        .annotate(model_count=Count("offered", filter=Q(offered__in=Model.objects.for_chat())))
        .order_by("name"),
        projects=[(one, choice.first(choice.ladder(project_id=one.pk), chosen)) for one in workspace.projects.all()],
    )


def _budget_fields(workspace: Workspace, project: Project | None) -> list[dict[str, Any]]:
    own, usual = preferences.budget_of(workspace, project), budgets.limits(workspace.pk, None)
    return [
        {
            "name": scope,
            "title": "This project, a day" if project and scope == Scope.DAY else BUDGETS[scope],
            "amount": money.in_dollars(getattr(own, scope)),
            "inherited": usual[Scope(scope)] if project else None,
        }
        for scope in preferences.scopes_of(project)
    ]


def budget_settings(request: HttpRequest) -> HttpResponse:
    workspace = workspace_of(request)
    if request.method == "POST":
        preferences.set_budget(person(request), workspace, None, request.POST)
        return saved(request)
    return page(
        request,
        "budgets",
        workspace.pk,
        workspace=workspace,
        fields=_budget_fields(workspace, None),
        zones=preferences.time_zones(),
        projects=[(project, budgets.today(project)) for project in workspace.projects.all()],
        month=budgets.this_month(workspace),
    )


def project_models(request: HttpRequest, pk: int) -> HttpResponse:
    user = person(request)
    project = get_object_or_404(Project.objects.visible_to(user), pk=pk)
    workspace, slots = project.workspace, preferences.project_slots(project)
    if request.method == "POST":
        with transaction.atomic():
            preferences.choose(user, workspace.pk, slots, request.POST)
            preferences.set_budget(user, workspace, project, request.POST)
        return saved(request)
    offered, fields = preferences.offered(workspace.pk), _budget_fields(workspace, project)
    return page(request, "project", workspace.pk, project=project, slots=slots, offered=offered, fields=fields)


def session_model(request: HttpRequest, pk: int) -> HttpResponse:
    session = get_object_or_404(Session.objects.visible_to(person(request)), pk=pk)
    if request.method == "POST":
        typed = request.POST
        preferences.choose_for_session(person(request), session, typed.get("model", ""), typed.get("effort"))
    return render(request, "llm/_session_model.html", {"session": session})
