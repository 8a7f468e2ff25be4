"""Links into the Code screen."""

from django import template
from django.utils.safestring import SafeString

from apps.planning.models import Inquiry
from apps.timeline.models import Event, Session
from apps.web.code import links

register = template.Library()
register.simple_tag(links.url, name="code_url")


@register.filter
def cited(markup: SafeString, event: Event) -> SafeString:
    """Links the files and lines that the answer to a question names."""
    if event.actor_kind != "agent" or event.session.kind != Session.Kind.ASK:
        return markup
    inquiry = Inquiry.objects.only("project", "commit").get(session=event.session_id)
    return links.cite(markup, inquiry.project_id, inquiry.commit)
