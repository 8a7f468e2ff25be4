"""Home and the Inbox: what needs a person, what is happening, and what it cost."""

from datetime import UTC, datetime, timedelta

from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from apps.accounts import access
from apps.accounts.authentication import person
from apps.actions.models import Action
from apps.delivery.models import Task
from apps.delivery.web import merge_approvals
from apps.llm.providers import choice
from apps.llm.spending import ledger
from apps.planning.web.pages import needs
from apps.projects.models import Project
from apps.web import overview

SHOWN = 8
SHOWN_ASSUMED = 20
INBOX_PAGE = 20
VISIT_GAP = timedelta(minutes=30)
FIRST_VISIT_LOOKS_BACK = timedelta(days=7)


def _last_visit(request: HttpRequest) -> datetime:
    """When the previous visit ended. Loads that follow each other closely are one visit, and an open tab is none."""
    now = timezone.now().timestamp()
    since, seen = request.session.get("visit", [now - FIRST_VISIT_LOOKS_BACK.total_seconds(), now])
    if "Live-Refresh" not in request.headers:
        since = seen if now - seen > VISIT_GAP.total_seconds() else since
        request.session["visit"] = [since, now]
    return datetime.fromtimestamp(since, UTC)


def home(request: HttpRequest) -> HttpResponse:
    user = person(request)
    workspace = access.workspace_of(user)
    tasks = overview.listed(Task.objects.visible_to(user).filter(project__archived_at=None)).order_by("-moved_at")
    decisions, blocked, planning = overview.decisions(user), overview.blocked(user), needs.of(user)
    since, at_rest = _last_visit(request), [Task.Status.IN_BATCH, Task.Status.MERGED, Task.Status.CANCELLED]
    finished, assumed = tasks.filter(status__in=at_rest, moved_at__gt=since), overview.assumed(user, since)
    under_way = tasks.exclude(status__in=[*at_rest, Task.Status.BLOCKED]).exclude(
        session__in=Action.objects.pending().values("session")
    )
    counts, spent = overview.task_counts(user), ledger.spent_today_by_project(workspace)
    for other in access.workspaces_of(user).exclude(pk=workspace.pk):
        spent.update(ledger.spent_today_by_project(other))
    every = list(Project.objects.visible_to(user).select_related("repository").order_by("name"))
    projects = [project for project in every if not project.archived_at]
    context = {
        "has_model": choice.has_model(workspace.pk),
        "decisions": decisions[:SHOWN],
        "blocked": overview.rows(overview.listed(blocked)[:SHOWN]),
        "needs": planning[:SHOWN],
        "planning": overview.being_planned(user, SHOWN),
        "needs_you": decisions.count() + len(planning) + blocked.count(),
        "finished": overview.rows(finished[:SHOWN]),
        "finished_count": finished.count(),
        "assumed": assumed[:SHOWN_ASSUMED],
        "assumed_count": assumed.count(),
        "under_way": overview.rows(under_way[:SHOWN]),
        "under_way_count": under_way.count(),
        "archived_count": len(every) - len(projects),
        "projects": [(project, counts[project.pk], spent[project.pk]) for project in projects],
    }
    return render(request, "web/home.html", context)


def _count(decisions: QuerySet[Action], blocked: QuerySet[Task], planning: list[needs.Need]) -> int:
    return decisions.count() + blocked.count() + len(planning)


def inbox(request: HttpRequest) -> HttpResponse:
    """One list across its pages: the decisions, then what planning needs, then the blocked tasks."""
    user, mine = person(request), "mine" in request.GET
    decisions, blocked, planning = overview.decisions(user), overview.blocked(user), needs.of(user)
    own = overview.own_decisions(user), blocked.filter(owner=user), [one for one in planning if user.pk in one.people]
    counts = {"all": _count(decisions, blocked, planning), "mine": _count(*own)}
    if mine:
        decisions, blocked, planning = own
    asked = decisions.count()
    before_blocked = asked + len(planning)
    page = Paginator(range(counts["mine" if mine else "all"]), INBOX_PAGE).get_page(request.GET.get("page"))
    start, stop = (page.number - 1) * INBOX_PAGE, page.number * INBOX_PAGE
    context = {
        "page": page,
        "mine": mine,
        "counts": counts,
        "needs_you": counts["all"],
        "merges": 0 if mine else merge_approvals.pending(user).count(),
        "decisions": decisions[start:stop],
        "needs": planning[max(start - asked, 0) : max(stop - asked, 0)],
        "blocked": blocked[max(start - before_blocked, 0) : max(stop - before_blocked, 0)],
    }
    return render(request, "web/inbox.html", context)
