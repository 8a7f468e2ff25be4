"""Events about models and money."""

from apps.llm.models import BUDGET_NAMES
from apps.llm.money import dollars
from apps.timeline.vocabulary import Payload


class ModelChanged(Payload):
    type = "model_changed"

    model: str = ""
    effort: str = ""

    def sentence(self, actor: str) -> str:
        if not self.model:
            return f"{actor} went back to the usual model."
        effort = f" at {self.effort} effort" if self.effort else ""
        return f"{actor} chose {self.model}{effort} for this session."


class ProviderPaused(Payload):
    type = "provider_paused"
    tone = "warning"

    provider: str
    reason: str

    def sentence(self, actor: str) -> str:
        return f"{self.provider} {self.reason}. Calls to it are paused, and resume by themselves."


class ProviderResumed(Payload):
    type = "provider_resumed"
    tone = "good"

    provider: str

    def sentence(self, actor: str) -> str:
        return f"{self.provider} answers again."


class FallbackUsed(Payload):
    type = "fallback_used"
    tone = "warning"

    provider: str
    reason: str
    fallback: str

    def sentence(self, actor: str) -> str:
        return f"{self.provider} {self.reason}. {self.fallback} takes over until it answers again."


class BudgetWarning(Payload):
    type = "budget_warning"
    tone = "warning"

    scope: str
    percent: int
    used: int
    limit: int
    estimated: bool = False

    def sentence(self, actor: str) -> str:
        name, used = BUDGET_NAMES[self.scope], "~" * self.estimated + dollars(self.used)
        return f"The {name} has passed {self.percent}%: {used} of {dollars(self.limit)}."
