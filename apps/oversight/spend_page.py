"""The Spend page and its export."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from apps.llm.web.pages.shared import workspace_of
from apps.oversight import spend


def _report(request: HttpRequest) -> spend.Report:
    workspace = workspace_of(request)
    days = next((days for days in spend.PERIODS if str(days) == request.GET.get("days")), 30)
    project = next((one for one in workspace.projects.all() if str(one.pk) == request.GET.get("project")), None)
    return spend.Report(workspace, project, days)


def show(request: HttpRequest) -> HttpResponse:
    return render(request, "oversight/spend.html", {"report": _report(request), "periods": spend.PERIODS})


def export(request: HttpRequest) -> HttpResponse:
    report = _report(request)
    name = f"brabo-spend-since-{report.since:%Y-%m-%d}.csv"
    response = HttpResponse(content_type="text/csv; charset=utf-8")
    response["Content-Disposition"] = f'attachment; filename="{name}"'
    report.write_csv(response)
    return response
