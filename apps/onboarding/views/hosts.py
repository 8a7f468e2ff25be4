"""The Hosts tab of Settings."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from apps.accounts import access
from apps.accounts.authentication import person
from apps.accounts.models import MemberRole
from apps.onboarding import hosts
from apps.repos.models import Connection


def _connection(request: HttpRequest, pk: int) -> Connection:
    return get_object_or_404(Connection, pk=pk, workspace__in=access.workspaces_of(person(request)))


@sensitive_post_parameters("token")
def settings(request: HttpRequest) -> HttpResponse:
    user = person(request)
    workspace = access.workspace_of(user)
    if request.method == "POST":
        added = hosts.add(user, workspace.pk, *(request.POST.get(name, "") for name in ("host", "url", "token")))
        messages.success(request, f"Connected as {added}.")
        return redirect("host-settings")
    role = access.role_of(user, workspace.pk) or 0
    context = {
        "connections": workspace.connections.prefetch_related("repositories__project").order_by("pk"),
        "is_owner": role >= MemberRole.OWNER,
        "is_maintainer": role >= MemberRole.MAINTAINER,
    }
    return render(request, "onboarding/hosts.html", context)


@require_POST
def test(request: HttpRequest, pk: int) -> HttpResponse:
    hosts.test(person(request), connection := _connection(request, pk))
    messages.success(request, f"The token of {connection} works, and has the permissions that Brabo needs.")
    return redirect("host-settings")


@require_POST
@sensitive_post_parameters("token")
def replace_token(request: HttpRequest, pk: int) -> HttpResponse:
    old = _connection(request, pk)
    new = hosts.replace_token(person(request), old, request.POST.get("token", ""))
    if new.login == old.login:
        messages.success(request, "The token is replaced. Retry any task that the old one blocked.")
    else:
        messages.success(request, f"Brabo now works as {new}. Give that account write access to the repositories.")
    return redirect("host-settings")


@require_POST
def remove(request: HttpRequest, pk: int) -> HttpResponse:
    hosts.remove(person(request), connection := _connection(request, pk))
    messages.success(request, f"Removed {connection} and its token. Revoke the token on the host too.")
    return redirect("host-settings")
