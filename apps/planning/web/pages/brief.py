"""A brief's page and its buttons, and the list of a project's briefs and questions."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_GET, require_POST

from apps.accounts.authentication import person
from apps.delivery.web.pages.batches import may_change
from apps.planning import brief_batch, briefs, stages
from apps.planning.backlog import coverage
from apps.planning.models import Brief
from apps.planning.web.pages.shared import changed, show
from apps.projects.lookups import project_of, row_of
from apps.timeline.models import Session

PAGE = 25


@require_GET
def listed(request: HttpRequest, pk: int) -> HttpResponse:
    project = project_of(request, pk)
    sessions = project.sessions.filter(kind__in=[Session.Kind.BRIEF, Session.Kind.ASK]).order_by("-pk")
    page = Paginator(sessions, PAGE).get_page(request.GET.get("page"))
    shown = Brief.objects.filter(session__in=list(page)).select_related("session").defer("text")
    progress = {one.brief.session_id: one for one in stages.of(shown)}
    rows = [(session, progress.get(session.pk)) for session in page]
    return show(request, "planning/briefs.html", project, page=page, rows=rows)


@require_POST
def submit(request: HttpRequest, pk: int) -> HttpResponse:
    text, files = request.POST.get("text", ""), request.POST.getlist("attachments")
    return redirect("brief", briefs.submit(person(request), project_of(request, pk), text, files).pk)


@require_GET
def page(request: HttpRequest, pk: int) -> HttpResponse:
    brief = row_of(request, Brief, pk)
    return show(
        request,
        "planning/brief.html",
        brief.project,
        brief=brief,
        session=brief.session,
        progress=stages.of([brief])[0],
        coverage=coverage.of(brief.project_id),
        plan=brief.plans.last(),
        batch=brief_batch.open_batch(brief),
        may_batch=brief.session.is_open and may_change(person(request), brief.project),
    )


@require_POST
def ready(request: HttpRequest, pk: int) -> HttpResponse:
    briefs.mark_ready(person(request), row_of(request, Brief, pk))
    return changed()


@require_POST
def retry(request: HttpRequest, pk: int) -> HttpResponse:
    briefs.retry(person(request), row_of(request, Brief, pk))
    return changed()


@require_POST
def discard(request: HttpRequest, pk: int) -> HttpResponse:
    briefs.discard(person(request), brief := row_of(request, Brief, pk))
    return redirect("briefs", brief.project_id)


@require_POST
def run_as_batch(request: HttpRequest, pk: int) -> HttpResponse:
    brief_batch.run_as_batch(person(request), row_of(request, Brief, pk))
    return changed()
