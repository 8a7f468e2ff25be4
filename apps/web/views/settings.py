"""The first run's way through set-up, and the workspace's sandbox settings."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from apps.accounts import access
from apps.accounts.authentication import person
from apps.accounts.models import MemberRole
from apps.core import machines
from apps.core.locks import release_connection
from apps.llm.providers import choice
from apps.onboarding.demo import provider
from apps.projects.models import Project
from apps.sandbox import availability, backends


def first_run(request: HttpRequest) -> HttpResponse:
    """Leads to the first step that is still to be done."""
    user = person(request)
    if not user.has_usable_password():
        return redirect("welcome")
    if not choice.has_model(access.workspace_of(user).pk):
        return redirect(reverse("connect-model", query={"next": request.path}))
    own = Project.objects.visible_to(user).exclude(pk__in=provider.projects())
    return redirect("home" if own.exists() else "project-new")


def sandbox(request: HttpRequest) -> HttpResponse:
    user = person(request)
    workspace = access.workspace_of(user)
    if request.method == "POST":
        uncontained = request.POST.get("uncontained") == "on"
        backends.set_uncontained(user, workspace.pk, uncontained)
        messages.success(request, f"Uncontained mode is {'on' if uncontained else 'off'}.")
        return redirect("sandbox-settings")
    release_connection()
    context = {
        "found": None if machines.only_others_at_work() else availability.probe(),
        "contained": backends.is_contained(workspace.pk),
        "is_owner": access.has_role(user, workspace.pk, MemberRole.OWNER),
    }
    return render(request, "web/sandbox.html", context)
