"""A project's batches, one batch, and the forms on them."""

from collections.abc import Callable

from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_GET, require_POST

from apps.accounts import access
from apps.accounts.authentication import person
from apps.accounts.models import User
from apps.agents import stops
from apps.agents.unattended import pages
from apps.delivery.batches import control, membership
from apps.delivery.models import Batch, Task
from apps.delivery.state import batch_contents, waiting
from apps.delivery.web.pages.viewer import number, numbers
from apps.projects.lookups import project_of, row_of
from apps.projects.models import Project

PAGE = 25
Status = Task.Status


def may_change(user: User, project: Project) -> bool:
    return access.has_role(user, project.workspace_id, control.ROLE_NEEDED)


@require_GET
def listing(request: HttpRequest, pk: int) -> HttpResponse:
    project = project_of(request, pk)
    batches = project.batches.select_related("pull").annotate(
        total=Count("tasks", filter=~Q(tasks__status=Status.CANCELLED)),
        landed=Count("tasks", filter=Q(tasks__status__in=[Status.IN_BATCH, Status.MERGED])),
        blocked=Count("tasks", filter=Q(tasks__status=Status.BLOCKED))
        - Count("tasks", filter=stops.by_a_person("tasks__")),
        paused=Count("tasks", filter=stops.by_a_person("tasks__")),
    )
    context = {
        "project": project,
        "page": Paginator(batches.order_by("-pk"), PAGE).get_page(request.GET.get("page")),
        "may_change": may_change(person(request), project),
        "eligible": membership.eligible(project.pk).defer("description", "context").order_by("pk"),
        **pages.context(project),
    }
    return render(request, "delivery/batches/listing.html", context)


@require_GET
def page(request: HttpRequest, pk: int) -> HttpResponse:
    batch = row_of(request, Batch, pk)
    items, pull = batch_contents.items(batch), batch.pull
    context = {
        "project": batch.project,
        "batch": batch,
        "items": items,
        "landed": sum(item.has_landed for item in items),
        "total": sum(item.task.status != Status.CANCELLED for item in items),
        "trouble": batch_contents.trouble(batch),
        "pull_waits_for": waiting.reasons([pull]).get(pull.pk) if pull else None,
        "may_change": batch.is_open and may_change(person(request), batch.project),
        "eligible": membership.eligible(batch.project_id).filter(change__target=batch.target).order_by("pk"),
        **pages.context(batch.project),
    }
    return render(request, "delivery/batches/batch.html", context)


@require_POST
def create(request: HttpRequest, pk: int) -> HttpResponse:
    chosen, title = numbers(request.POST, "tasks"), request.POST.get("title", "")
    return redirect(control.create(person(request), project_of(request, pk), chosen, title))


def _button(press: Callable[[HttpRequest, Batch], None]) -> Callable[[HttpRequest, int], HttpResponse]:
    @require_POST
    def view(request: HttpRequest, pk: int) -> HttpResponse:
        press(request, batch := row_of(request, Batch, pk))
        return redirect(batch)

    return view


add = _button(lambda request, batch: control.add(person(request), batch, numbers(request.POST, "tasks")))
drop = _button(lambda request, batch: control.drop(person(request), batch, number(request.POST, "task")))
open_pull = _button(lambda request, batch: control.open_pull(person(request), batch))
cancel = _button(lambda request, batch: control.cancel(person(request), batch))

urlpatterns = [
    path("projects/<int:pk>/batches/", listing, name="batches"),
    path("projects/<int:pk>/batches/new/", create, name="batch-new"),
    path("batches/<int:pk>/", page, name="batch"),
    path("batches/<int:pk>/add/", add, name="batch-add"),
    path("batches/<int:pk>/drop/", drop, name="batch-drop"),
    path("batches/<int:pk>/pull-request/", open_pull, name="batch-pull"),
    path("batches/<int:pk>/cancel/", cancel, name="batch-cancel"),
    *pages.urlpatterns,
]
