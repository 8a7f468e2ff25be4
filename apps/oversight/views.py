"""The Health page, and the page of a session's figures."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_GET, require_POST

from apps.accounts import access
from apps.accounts.authentication import person
from apps.core.models import Machine
from apps.llm.web.pages.shared import workspace_of
from apps.oversight import invariants, session_figures, trends, workers
from apps.timeline.lookups import session_of


@require_GET
def health(request: HttpRequest) -> HttpResponse:
    workspace = workspace_of(request)
    days = next((days for days in trends.PERIODS if str(days) == request.GET.get("days")), 7)
    context = {
        "health": invariants.health([workspace.pk]),
        "trends": trends.Trends(workspace, days),
        "periods": trends.PERIODS,
        "may_forget": access.is_an_owner(person(request)),
    }
    return render(request, "oversight/health.html", context)


@require_POST
def forget_worker(request: HttpRequest, name: str) -> HttpResponse:
    workers.forget(person(request), get_object_or_404(Machine, name=name))
    return redirect("health")


@require_GET
def measure(request: HttpRequest, pk: int) -> HttpResponse:
    session = session_of(request, pk)
    return render(request, "oversight/measure.html", {"session": session, "figures": session_figures.measure(session)})
