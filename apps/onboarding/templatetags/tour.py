"""The banner on a tour's pages."""

from typing import Any

from django import template
from django.template.context import Context

from apps.accounts.models import User
from apps.onboarding.demo import guide, provider, tours
from apps.projects.models import Project

register = template.Library()
SUBJECTS = ("task", "session", "brief", "inquiry")
SHARED_PAGES = ("home", "inbox")


def _tour_shown(context: Context, user: User) -> Project | None:
    """The tour that the page belongs to. Home and the inbox belong to one only while there is no real project."""
    if getattr(context["request"].resolver_match, "url_name", "") in SHARED_PAGES:
        tour = tours.latest(user)
        return tour if tour and not Project.objects.visible_to(user).exclude(pk__in=provider.projects()) else None
    ids = [getattr(context.get("project"), "pk", 0), *(getattr(context.get(one), "project_id", 0) for one in SUBJECTS)]
    project_id = next(filter(None, ids), None)
    return provider.projects().filter(pk=project_id).first() if project_id else None


@register.filter
def is_tour(project: Project | None) -> bool:
    return bool(project and provider.projects().filter(pk=project.pk).exists())


@register.inclusion_tag("demo/banner.html", takes_context=True)
def tour_banner(context: Context, user: User) -> dict[str, Any]:
    tour = _tour_shown(context, user)
    return {"tour": tour, "step": tour and guide.next_step(tour), "path": context["request"].path}
