"""The wizard, as other pages show it."""

from typing import Any

from django import template

from apps.accounts.models import User
from apps.actions.models import Action
from apps.onboarding import drafts

register = template.Library()


@register.inclusion_tag("onboarding/_stalled.html")
def stalled_set_ups(user: User) -> dict[str, Any]:
    """Lists the person's plans that stopped at a failed step, since a plan goes on after its page is closed."""
    failed = {"steps__action__status": Action.Status.FAILED, "steps__acknowledged": False}
    return {"drafts": drafts.unfinished(user).filter(**failed)}
