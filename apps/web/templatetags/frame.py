"""What the frame around every page needs to know."""

from django import template
from django.template.context import Context
from django.urls import reverse
from django.utils.html import format_html

from apps.accounts.models import User
from apps.projects.models import Project
from apps.sandbox.models import Containment
from apps.web import overview

register = template.Library()


@register.simple_tag(takes_context=True)
def inbox_count(context: Context) -> int:
    """Home and the Inbox have counted already."""
    return int(context["needs_you"]) if "needs_you" in context else overview.count_needs(context["user"])


@register.simple_tag
def uncontained(user: User) -> bool:
    return Containment.objects.filter(workspace__memberships__user=user, uncontained=True).exists()


@register.simple_tag(takes_context=True)
def archived_project(context: Context) -> Project | None:
    """The project that the page belongs to, if it is archived."""
    subjects = (context.get(name) for name in ("task", "session", "brief", "inquiry", "batch", "audit"))
    project = context.get("project") or next((one.project for one in subjects if one and hasattr(one, "project")), None)
    return project if isinstance(project, Project) and project.archived_at else None


@register.simple_tag(takes_context=True)
def nav_link(context: Context, label: str, route: str, *arguments: int) -> str:
    url = reverse(route, args=arguments)
    if context["request"].path == url:
        return format_html('<a href="{}" aria-current="page">{}</a>', url, label)
    return format_html('<a href="{}">{}</a>', url, label)
