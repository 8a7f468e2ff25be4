"""What pages need to know of the ways in, and of a person's workspaces."""

from typing import Any

from django import template
from django.conf import settings

from apps.accounts import access
from apps.accounts.models import User
from apps.core.refusals import Forbidden

register = template.Library()


@register.simple_tag
def identity_provider() -> str:
    """The identity provider's name, or blank if there is none."""
    return str(settings.BRABO_OIDC["name"]) if settings.BRABO_OIDC else ""


@register.simple_tag
def shown_workspace(user: User) -> int | None:
    """The id of the workspace that the page shows, if the person has one."""
    try:
        return access.membership_of(user).workspace_id
    except Forbidden:
        return None


@register.inclusion_tag("accounts/_switcher.html", takes_context=True)
def workspace_switcher(context: template.Context) -> dict[str, Any]:
    """Shows the choice of workspace to someone who is in several."""
    user = context["user"]
    if len(workspaces := list(access.workspaces_of(user))) < 2:
        return {}
    return {"workspaces": workspaces, "current": access.workspace_of(user), "here": context["request"].path}
