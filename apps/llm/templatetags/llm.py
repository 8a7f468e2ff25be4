"""Money and models in templates."""

from decimal import Decimal
from typing import Any

from django import template

from apps.accounts import access
from apps.accounts.models import MemberRole, User
from apps.llm import limits, money, preferences
from apps.llm.models import Effort, Meter, Model
from apps.llm.providers import choice
from apps.llm.spending import ledger, prices
from apps.timeline.models import Session

register = template.Library()
register.filter("dollars", money.dollars)
register.filter("tokens", money.count)
register.filter("percent", money.percent)
register.filter("plain", money.plain)
register.filter("context_of", limits.context_of)
register.filter("output_of", limits.output_of)


@register.filter
def price(model: Model) -> str:
    """The price of a million tokens in, and of a million out."""
    mark = "~" * prices.is_estimate(model)
    return " / ".join(f"{mark}${_at_least_cents(one)}" for one in prices.list_prices(model) or ())


def _at_least_cents(amount: Decimal) -> str:
    return f"{amount:.2f}" if amount == round(amount, 2) else money.plain(round(amount, 4))


@register.filter
def estimate_mark(meter_key: str) -> str:
    return "~" * Meter.objects.filter(key=meter_key, estimated=True).exists()


@register.simple_tag
def efforts() -> list[tuple[str, str]]:
    return Effort.choices


@register.simple_tag
def session_model(session: Session, user: User) -> dict[str, Any]:
    """The values for a session's model panel. Each agent that worked there may have had another model."""
    slot = preferences.session_slot(session)
    names = session.calls.values("agent")
    agents = session.project.agents.filter(name__in=names).order_by("pk") if session.project else ()
    theirs = {agent.name: choice.choose(session, agent) for agent in agents}
    may_change = session.is_open and access.has_role(user, session.workspace_id, MemberRole.DEVELOPER)
    return {
        "slot": slot,
        "agents": {name: chosen for name, chosen in theirs.items() if chosen and chosen != slot.applies},
        "used": session.calls.order_by("model").values_list("model", flat=True).distinct(),
        "offered": preferences.offered(session.workspace_id) if may_change else [],
        "spent": ledger.spent(session_id=session.pk),
    }
