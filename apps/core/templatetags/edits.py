"""An editor's part in the guard against stale edits."""

from django import template
from django.utils.html import format_html

from apps.core import edits

register = template.Library()


@register.simple_tag
def seen(stored: object) -> str:
    """The hidden field that `edits.check` reads."""
    return format_html('<input type="hidden" name="seen" value="{}">', edits.mark(stored))
