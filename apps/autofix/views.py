"""A project's Autofix page, and the page of one run's report."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from apps.accounts import access
from apps.accounts.authentication import person
from apps.actions.models import Action
from apps.autofix import cron, reports, triggers
from apps.autofix.kinds import AcceptHistory, Problem
from apps.autofix.models import AutofixRun, Schedule
from apps.core import edits
from apps.core.locks import project_lock
from apps.delivery.models import DeliverySettings
from apps.projects.lookups import project_of, row_of

RUNS_A_PAGE = 25


def _stored(schedule: Schedule) -> list[object]:
    return [schedule.command, schedule.protect, schedule.cron, schedule.time_zone]


def overview(request: HttpRequest, pk: int) -> HttpResponse:
    project, schedule = project_of(request, pk), Schedule.of(pk)
    runs = AutofixRun.objects.filter(project=project).select_related("invoked_by").defer("report").order_by("-pk")
    context = {
        "project": project,
        "schedule": schedule,
        "stored": _stored(schedule),
        "in_words": cron.in_words(schedule.cron) if schedule.cron else "",
        "suggested_check": DeliverySettings.of(pk).test_command or "",
        "zones": cron.zones(),
        "page": Paginator(runs, RUNS_A_PAGE).get_page(request.GET.get("page")),
        "busy": runs.unfinished().exists(),
        "decisions": Action.objects.pending().filter(project=project, kind__in=[AcceptHistory.kind, Problem.kind]),
        "may_change": access.has_role(person(request), project.workspace_id, triggers.ROLE_NEEDED),
    }
    return render(request, "autofix/overview.html", context)


@require_POST
def save(request: HttpRequest, pk: int) -> HttpResponse:
    given = {name: request.POST.get(name, "") for name in ("check", "cron", "time_zone")}
    project = project_of(request, pk)
    with project_lock(pk):
        edits.check(request.POST, _stored(Schedule.of(pk)))
        triggers.configure(person(request), project, protect=request.POST.getlist("protect"), **given)
    messages.success(request, "The check and its schedule are saved.")
    return redirect("autofix", pk)


@require_POST
def run_now(request: HttpRequest, pk: int) -> HttpResponse:
    return redirect(triggers.start(person(request), project_of(request, pk), "Run now"))


def report(request: HttpRequest, pk: int) -> HttpResponse:
    run = row_of(request, AutofixRun, pk)
    shown = reports.of(run)
    stopped = [entry for entry in shown.guard if entry.verdict in ("deny", "warn")]
    context = {"project": run.project, "run": run, "report": shown, "stopped": stopped}
    return render(request, "autofix/report.html", context)
