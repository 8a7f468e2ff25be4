"""A project's network page: the hosts that its sandboxes may and may not reach."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from apps.accounts import access
from apps.accounts.authentication import person
from apps.projects.lookups import project_of
from apps.sandbox import backends
from apps.sandbox.egress import hosts
from apps.sandbox.kinds import NetworkAccess
from apps.sandbox.models import Host

HINTS = {
    Host.Effect.ALLOWED: "A public host, on ports 80 and 443 unless you give another.",
    Host.Effect.NEVER: "Refused without asking.",
    Host.Effect.PRIVATE: "One host and port inside your network, such as a package mirror. Only an owner lists these.",
}


@require_http_methods(["GET", "POST"])
def network(request: HttpRequest, pk: int) -> HttpResponse:
    user, project = person(request), project_of(request, pk)
    if request.method == "POST":
        row = hosts.put(user, project, request.POST.get("host", ""), request.POST.get("effect", ""))
        messages.success(request, f"{row.name} is saved. It applies from the next connection on.")
        return redirect("project-network", pk)
    role = access.role_of(user, project.workspace_id) or 0
    context = {
        "project": project,
        "hosts": Host.objects.filter(project=project).select_related("set_by").order_by("effect", "name"),
        "pending": project.actions.pending().filter(kind=NetworkAccess.kind).order_by("pk"),
        "effects": {effect: hint for effect, hint in HINTS.items() if role >= hosts.ROLE_NEEDED[effect]},
        "contained": backends.is_contained(project.workspace_id),
    }
    return render(request, "sandbox/network.html", context)


@require_POST
def remove(request: HttpRequest, pk: int, host_id: int) -> HttpResponse:
    row = get_object_or_404(Host, project=project_of(request, pk), pk=host_id)
    hosts.remove(person(request), row)
    messages.success(request, f"{row.name} is off the list.")
    return redirect("project-network", pk)
