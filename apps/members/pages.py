"""The Members page, choosing a workspace, and joining one by invitation."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login, logout
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from apps.accounts import access
from apps.accounts.authentication import CHOSEN_WORKSPACE, person
from apps.accounts.forms import ProfileForm, cleaned, password_form
from apps.accounts.models import Invitation, MemberRole, Membership, User, Workspace
from apps.core import edits
from apps.members import members

MEANINGS = {
    MemberRole.VIEWER: "Reads everything, and changes nothing.",
    MemberRole.DEVELOPER: "Also starts and steers tasks, answers questions and decides commands.",
    MemberRole.MAINTAINER: (
        "Also decides hosts, pull requests, merges and budgets, and sets up projects and their rules."
    ),
    MemberRole.OWNER: "Also manages credentials, containment and members, and so is trusted with this machine.",
}


def _workspace(request: HttpRequest, pk: int) -> Workspace:
    return get_object_or_404(access.workspaces_of(person(request)), pk=pk)


def _membership(request: HttpRequest, pk: int) -> Membership:
    return get_object_or_404(Membership, pk=pk, workspace__in=access.workspaces_of(person(request)))


def _page(request: HttpRequest, workspace: Workspace, **extra: Any) -> HttpResponse:
    user = person(request)
    listed = list(workspace.memberships.select_related("user").order_by("-role", "pk"))
    owners = [membership for membership in listed if membership.role == MemberRole.OWNER]
    context = {
        "workspace": workspace,
        "members": listed,
        "only_owner": owners[0] if len(owners) == 1 else None,
        "is_owner": access.has_role(user, workspace.pk, MemberRole.OWNER),
        "may_create": access.is_an_owner(user),
        "invitations": Invitation.objects.open().filter(inviter__workspace=workspace).order_by("pk"),
        "meanings": MEANINGS.items(),
        "is_local": not settings.CSRF_TRUSTED_ORIGINS,
    }
    return render(request, "accounts/members.html", context | extra)


def _done(request: HttpRequest, message: str) -> HttpResponse:
    messages.success(request, message)
    return redirect("member-settings")


@require_GET
def show(request: HttpRequest) -> HttpResponse:
    return _page(request, access.workspace_of(person(request)))


@require_POST
@never_cache
def invite(request: HttpRequest, pk: int) -> HttpResponse:
    workspace = _workspace(request, pk)
    secret = members.invite(person(request), workspace, request.POST.get("name", ""), request.POST.get("role", ""))
    # Without a public address, the owner's own way to Brabo is the best guess at their colleague's.
    origin = settings.BRABO_URL if settings.CSRF_TRUSTED_ORIGINS else request.build_absolute_uri("/").rstrip("/")
    return _page(request, workspace, link=f"{origin}{reverse('join', args=[secret])}")


@require_POST
def revoke(request: HttpRequest, pk: int) -> HttpResponse:
    user = person(request)
    members.revoke(user, get_object_or_404(Invitation, pk=pk, inviter__workspace__in=access.workspaces_of(user)))
    return _done(request, "The invitation is revoked.")


@require_POST
def change_role(request: HttpRequest, pk: int) -> HttpResponse:
    with members.lock():
        membership = _membership(request, pk)
        edits.check(request.POST, membership.role)
        members.change_role(person(request), membership, request.POST.get("role", ""))
    return _done(request, f"The role of {membership.user.display_name} is saved.")


@require_POST
def remove(request: HttpRequest, pk: int) -> HttpResponse:
    user, membership = person(request), _membership(request, pk)
    members.remove(user, membership)
    if not access.workspaces_of(user).exists():
        logout(request)
    return _done(request, f"{membership.user.display_name} is no longer a member of {membership.workspace.name}.")


@require_POST
def rename(request: HttpRequest, pk: int) -> HttpResponse:
    with members.lock():
        workspace = _workspace(request, pk)
        edits.check(request.POST, workspace.name)
        members.rename(person(request), workspace, request.POST.get("name", ""))
    return _done(request, "The name is saved.")


@require_POST
def create_workspace(request: HttpRequest) -> HttpResponse:
    workspace = members.create_workspace(person(request), request.POST.get("name", ""))
    request.session[CHOSEN_WORKSPACE] = workspace.pk
    return _done(request, f"You are now in {workspace.name}. Invite its members, then connect a model.")


@require_POST
def choose(request: HttpRequest, pk: int) -> HttpResponse:
    request.session[CHOSEN_WORKSPACE] = _workspace(request, pk).pk
    back = request.POST.get("next", "")
    return redirect(back if back.startswith("/") and url_has_allowed_host_and_scheme(back, None) else "member-settings")


@login_not_required
@never_cache
@require_http_methods(["GET", "POST"])
def join(request: HttpRequest, secret: str) -> HttpResponse:
    """Shows an invitation, and accepts it on POST. A GET uses nothing up, since chat programs preview links."""
    if not (invitation := members.invitation_of(secret)):
        return render(request, "accounts/invitation_spent.html", {"reason": members.SPENT}, status=410)
    sent = request.POST if request.method == "POST" else None
    profile = ProfileForm(sent, instance=User())
    password = password_form(profile.instance, sent, ask_for_old=False)
    if sent is None:
        context = {"invitation": invitation, "secret": secret, "fields": [*profile, *password]}
        return render(request, "accounts/join.html", context)
    if request.user.is_authenticated:
        workspace = members.accept(person(request), invitation.pk)
    else:
        cleaned(profile)
        cleaned(password)
        workspace = members.accept(password.save(commit=False), invitation.pk)
        login(request, profile.instance)
    request.session[CHOSEN_WORKSPACE] = workspace.pk
    messages.success(request, f"You have joined {workspace.name}.")
    return redirect("home")
