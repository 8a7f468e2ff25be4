"""Durations, and the warning that the pages on which people decide share."""

from typing import Any

from django import template

from apps.accounts.models import User
from apps.oversight import decision_load, wording

register = template.Library()
register.filter("duration", wording.duration)
register.filter("counted", wording.counted)


@register.inclusion_tag("oversight/_haste.html")
def haste_warning(user: User) -> dict[str, Any]:
    return {"run": decision_load.hasty_approvals(user.pk), "limit": decision_load.HASTY}
