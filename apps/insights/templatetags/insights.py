"""The pieces of Insights that other pages show."""

from typing import Any

from django import template
from django.template.context import Context

from apps.accounts import access
from apps.accounts.models import MemberRole, User
from apps.actions.models import Action
from apps.insights import answers, session_events
from apps.insights.models import Precedent
from apps.timeline.models import Session

register = template.Library()


@register.inclusion_tag("insights/_keep.html", takes_context=True)
def keep_as_precedents(context: Context, action: Action) -> dict[str, Any]:
    return keeping(context["user"], action)


def keeping(user: User, action: Action) -> dict[str, Any]:
    given = answers.on_card(action)
    kept = Precedent.objects.in_force().filter(source__in=[answer.source for answer in given])
    return {
        "action": action,
        "answers": given,
        "kept": set(kept.values_list("source", flat=True)),
        "may_keep": access.has_role(user, action.workspace_id, MemberRole.DEVELOPER),
    }


@register.inclusion_tag("insights/_analyse.html", takes_context=True)
def analyse_button(context: Context, session: Session) -> dict[str, Any]:
    finished = session_events.finished(Session.objects.filter(pk=session.pk)).exclude(kind=Session.Kind.ANALYSIS)
    return {
        "session": session,
        "may_analyse": finished.exists()
        and access.has_role(context["user"], session.workspace_id, MemberRole.DEVELOPER),
    }
