"""A project's Audits tab, and one audit's page."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from apps.accounts import access
from apps.accounts.authentication import person
from apps.accounts.models import MemberRole
from apps.delivery.web.pages.viewer import numbers
from apps.oversight.audits import control, tally
from apps.oversight.models import STATES, Audit
from apps.oversight.wording import counted
from apps.projects.lookups import project_of, row_of
from apps.projects.models import Project

AUDITS_A_PAGE, ITEMS_A_PAGE = 25, 100
TABS = {"gap": "Gaps", "excepted": "Excepted", "done": "Done"}


def _rights(request: HttpRequest, project: Project) -> dict[str, Any]:
    role = access.role_of(person(request), project.workspace_id) or 0
    return {"project": project, "may_scope": role >= control.ROLE_NEEDED, "may_work": role >= MemberRole.DEVELOPER}


@require_http_methods(["GET", "POST"])
def listing(request: HttpRequest, pk: int) -> HttpResponse:
    project = project_of(request, pk)
    if request.method == "POST":
        given = {name: request.POST.get(name, "") for name in ("title", "instruction", "command", "glob")}
        return redirect(control.create(person(request), project, **given))
    open_first = Audit.objects.filter(project=project).order_by("-closed_at", "-pk")
    page = Paginator(open_first, AUDITS_A_PAGE).get_page(request.GET.get("page"))
    audits = list(page)
    tallies, scanning = tally.of(audits), control.being_scanned(audits)
    rows = [(audit, tallies[audit.pk], audit.pk in scanning) for audit in audits]
    return render(request, "oversight/audits.html", {**_rights(request, project), "page": page, "rows": rows})


@require_GET
def page(request: HttpRequest, pk: int) -> HttpResponse:
    audit = row_of(request, Audit, pk)
    state = next((state for state in STATES if state == request.GET.get("state")), "gap")
    items = audit.items.filter(STATES[state]).select_related("task", "excepted_by").order_by("name")
    counts = tally.of([audit])[audit.pk]
    context = {
        **_rights(request, audit.project),
        "audit": audit,
        "tally": counts,
        "scanning": bool(control.being_scanned([audit])),
        "state": state,
        "tabs": [(name, label, getattr(counts, name)) for name, label in TABS.items()],
        "page": Paginator(items, ITEMS_A_PAGE).get_page(request.GET.get("page")),
        "group_size": control.GROUP,
        "largest_group": control.LARGEST_GROUP,
    }
    return render(request, "oversight/audit.html", context)


@require_POST
def rescan(request: HttpRequest, pk: int) -> HttpResponse:
    control.rescan(person(request), row_of(request, Audit, pk))
    return redirect("audit", pk)


@require_POST
def make_tasks(request: HttpRequest, pk: int) -> HttpResponse:
    audit, size = row_of(request, Audit, pk), request.POST.get("group_size", "").strip()
    made = control.make_tasks(person(request), audit, int(size) if size.isdecimal() and len(size) < 10 else 0)
    messages.success(request, f"Made {counted(len(made), 'task')}. The audit is scanned again after each merge.")
    return redirect(audit)


@require_POST
def except_items(request: HttpRequest, pk: int) -> HttpResponse:
    audit = row_of(request, Audit, pk)
    control.except_items(person(request), audit, numbers(request.POST, "items"), request.POST.get("reason", ""))
    return redirect(audit)


@require_POST
def restore_items(request: HttpRequest, pk: int) -> HttpResponse:
    audit = row_of(request, Audit, pk)
    control.restore_items(person(request), audit, numbers(request.POST, "items"))
    return redirect(audit)


@require_POST
def close(request: HttpRequest, pk: int) -> HttpResponse:
    control.close(person(request), row_of(request, Audit, pk))
    return redirect("audit", pk)
