"""What the settings pages share."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from apps.accounts import access
from apps.accounts.authentication import person
from apps.accounts.models import MemberRole, Workspace
from apps.llm.vendors import VENDORS


def workspace_of(request: HttpRequest) -> Workspace:
    return access.workspace_of(person(request))


def page(request: HttpRequest, name: str, workspace_id: int, **context: Any) -> HttpResponse:
    role = access.role_of(person(request), workspace_id) or 0
    rights = {"is_owner": role >= MemberRole.OWNER, "is_maintainer": role >= MemberRole.MAINTAINER}
    return render(request, f"llm/{name}.html", {**context, **rights, "vendors": VENDORS})


def saved(request: HttpRequest) -> HttpResponse:
    messages.success(request, "Saved. It applies from each agent's next call.")
    return redirect(request.path)
