"""The action kind that asks for more money."""

from typing import Any

from apps.accounts.models import MemberRole
from apps.actions.proposals import Proposal
from apps.llm.models import BUDGET_NAMES
from apps.llm.money import count, dollars


class Spend(Proposal):
    """Asks to raise a budget. Amounts are in micro-dollars."""

    kind = "spend"
    role_needed = MemberRole.MAINTAINER
    template = "llm/cards/spend.html"

    scope: str
    period: str = ""
    used: int
    limit: int
    amount: int
    unpriced_model: str = ""
    """Set when the model that waits has no known price, so that its tokens are what is counted."""

    def sentence(self) -> str:
        period = f" for {self.period}" if self.period else ""
        tokens = f" ({count(self.amount)} tokens)" if self.unpriced_model else ""
        return f"Raise the {BUDGET_NAMES[self.scope]}{period} by {dollars(self.amount)}{tokens}"

    def ceiling(self) -> str:
        return "A higher budget always asks a person."

    def card_context(self) -> dict[str, Any]:
        return {"budget": BUDGET_NAMES[self.scope], "new_limit": self.limit + self.amount}
