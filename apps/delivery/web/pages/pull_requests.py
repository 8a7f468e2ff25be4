"""A project's open pull requests, and the ways for a person's own branch to become one."""

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_POST

from apps.accounts import access
from apps.accounts.authentication import person
from apps.accounts.models import MemberRole
from apps.delivery.commands import submitted_branches
from apps.delivery.models import Task
from apps.delivery.state import waiting
from apps.projects.lookups import project_of


@require_GET
def listing(request: HttpRequest, pk: int) -> HttpResponse:
    project = project_of(request, pk)
    role = access.role_of(person(request), project.workspace_id) or 0
    tasks = (
        project.tasks.unfinished().filter(Q(change__number__isnull=False) | Task.WITHOUT_AGENT).select_related("agent")
    )
    reasons = waiting.reasons(tasks := tasks.order_by("pk"))
    context = {
        "project": project,
        "rows": [{"task": task, "waiting_for": reasons.get(task.pk)} for task in tasks],
        "may_submit": role >= MemberRole.DEVELOPER,
        "promotions": submitted_branches.promotions(project) if role >= MemberRole.MAINTAINER else [],
    }
    return render(request, "delivery/pull_requests.html", context)


@require_POST
def submit(request: HttpRequest, pk: int) -> HttpResponse:
    typed = {name: request.POST.get(name, "") for name in ("branch", "target", "title")}
    return redirect(submitted_branches.submit(person(request), project_of(request, pk), **typed))


@require_POST
def promote(request: HttpRequest, pk: int) -> HttpResponse:
    source, into = request.POST.get("source", ""), request.POST.get("into", "")
    return redirect(submitted_branches.promote(person(request), project_of(request, pk), source, into))
