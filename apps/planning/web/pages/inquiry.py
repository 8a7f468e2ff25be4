"""Ask: a question's page, and turning its answer into a task."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_GET, require_POST

from apps.accounts.authentication import person
from apps.planning.models import Inquiry
from apps.planning.roles import inquiries
from apps.planning.web.pages.shared import show
from apps.projects.lookups import project_of, row_of


@require_POST
def ask(request: HttpRequest, pk: int) -> HttpResponse:
    question, files = request.POST.get("question", ""), request.POST.getlist("attachments")
    inquiry = inquiries.ask(person(request), project_of(request, pk), question, files)
    return redirect("inquiry", inquiry.pk)


@require_GET
def page(request: HttpRequest, pk: int) -> HttpResponse:
    inquiry = row_of(request, Inquiry, pk)
    context = {"inquiry": inquiry, "session": inquiry.session, "run": inquiries.run_of(inquiry)}
    return show(request, "planning/inquiry.html", inquiry.project, answered=inquiries.answer_of(inquiry), **context)


@require_POST
def make_task(request: HttpRequest, pk: int) -> HttpResponse:
    return redirect(inquiries.make_task(person(request), row_of(request, Inquiry, pk), request.POST.get("title", "")))
