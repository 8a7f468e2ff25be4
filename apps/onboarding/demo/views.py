"""Starting a tour, its first and last page, and the sign-in link that leads there."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from apps.accounts.authentication import person
from apps.accounts.views import sign_in_link
from apps.core.failures import Failure
from apps.core.refusals import Conflict
from apps.onboarding.demo import guide, provider, script, tours


@require_POST
def start(request: HttpRequest) -> HttpResponse:
    begin = tours.start if "anew" in request.POST else tours.take_up
    try:
        # The port that the server listens on, whichever one the browser came by.
        project = begin(person(request), int(request.META["SERVER_PORT"]))
    except Failure as failure:
        raise Conflict(f"The tour cannot start. {failure}") from failure
    return redirect("tour-page", project.pk)


def page(request: HttpRequest, pk: int) -> HttpResponse:
    user = person(request)
    project = get_object_or_404(provider.projects().visible_to(user), pk=pk)
    if request.method == "POST":
        return redirect("brief", tours.send_brief(user, project).pk)
    context = {"project": project, "script": script.load(), "step": guide.next_step(project)}
    return render(
        request, "demo/tour.html", {**context, "tasks": project.tasks.select_related("agent").order_by("moved_at")}
    )


@login_not_required
@never_cache
def enter(request: HttpRequest, pk: int, secret: str) -> HttpResponse:
    """Signs in by link and leads straight to the tour, since setting a password can wait."""
    usual = sign_in_link(request, secret)
    return redirect("tour-page", pk) if request.user.is_authenticated else usual
