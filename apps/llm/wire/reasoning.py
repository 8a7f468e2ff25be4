"""How each provider is asked to reason, and what to ask instead when a model refuses that.

Few listings say which settings a model takes, and a table of names would be out of date with the next model. So each
provider has its forms in order of preference, and a refused request, which costs nothing, goes again with the next.
"""

import re
from dataclasses import dataclass, replace
from typing import Any

from apps.llm.models import Model
from apps.llm.wire.faults import LACKS_THINKING

Json = dict[str, Any]
NEAREST = {
    "": (),
    "low": ("low", "medium", "high"),
    "medium": ("medium", "high"),
    "high": ("high", "medium"),
    "max": ("max", "xhigh", "high", "medium"),
}
"""The levels to try for each of Brabo's."""
BUDGETS = {"": 10_000, "low": 2048, "medium": 10_000, "high": 16_000, "max": 24_576}
"""In tokens, for the older Claude and Gemini models, which take no level."""
LEAST_BUDGET = 1024
_CLAUDE_WITHOUT = re.compile(r"claude-(2|instant|3-(?!7))")
_CLAUDE_WITH_BUDGET = re.compile(r"claude-(3-7|[a-z]+-4(?![-.][6-9](?!\d)))")
_OPENAI_WITHOUT = re.compile(r"(chat)?gpt-[34]")
_GEMINI_WITHOUT = re.compile(r"gemini-(1|2\.0)|gemma-[23]")
_ABOUT_REASONING = re.compile(r"reason|think|effort|output_config|encrypted|include|extra_body|budget_tokens")
_ABOUT_HISTORY = re.compile(rf"messages[.\[]\d|input\[\d|reasoning_content|{LACKS_THINKING.pattern}")
_ABOUT_SUMMARIES = re.compile(r"summar|display")


@dataclass(frozen=True)
class Attempt:
    form: int = 0
    """How many of the forms were refused."""
    summaries: bool = True


_accepted: dict[tuple[str, ...], Attempt] = {}
"""What worked after a refusal, so that a process meets each refusal once."""


class Asking:
    """The reasoning settings of one exchange."""

    def __init__(self, model: Model, effort: str, most_output: int) -> None:
        self.model, self.effort, self.most_output = model, effort, most_output
        self.key = (str(model.provider.credential_id), model.provider.url, model.label, effort)
        self.attempt = _accepted.get(self.key, Attempt())
        self.is_a_lesson = False

    @property
    def _forms(self) -> list[Json]:
        return forms(self.model, self.effort, self.most_output, summaries=self.attempt.summaries)

    @property
    def settings(self) -> Json:
        return next(iter(self._forms[self.attempt.form :]), {})

    def ask_less(self, refusal: str) -> bool:
        """Moves on to the next settings after a rejected request. False if there are none to blame."""
        if not self.settings:
            return False
        self.is_a_lesson = bool(_ABOUT_REASONING.search(refusal)) and not _ABOUT_HISTORY.search(refusal)
        if not self.is_a_lesson:
            # The server did not say what is wrong, or it is this conversation and not the model.
            self.attempt = replace(self.attempt, form=len(self._forms))
        elif self.attempt.summaries and _ABOUT_SUMMARIES.search(refusal):
            self.attempt = replace(self.attempt, summaries=False)
        else:
            self.attempt = replace(self.attempt, form=self.attempt.form + 1)
        return True

    def note_accepted(self) -> None:
        if self.is_a_lesson:
            _accepted[self.key] = self.attempt


def forms(model: Model, effort: str, most_output: int, *, summaries: bool) -> list[Json]:
    """The settings that ask this model to reason, best first."""
    if model.reasons is False:
        return []
    provider = model.provider
    match provider.vendor.protocol_at(provider.url), provider.kind:
        case "anthropic", _:
            return _anthropic(model, effort, most_output, summaries)
        case "responses", _:
            return _responses(model, effort, summaries)
        case _, "gemini":
            return _gemini(model, effort)
        case _, "openrouter":
            return [*({"reasoning": {"effort": level}} for level in NEAREST[effort]), {"reasoning": {"enabled": True}}]
        case _, "deepseek" if effort or model.name != "deepseek-chat":  # which is the name of not thinking
            enabled = {"thinking": {"type": "enabled"}}
            return [*({**enabled, "reasoning_effort": level} for level in NEAREST[effort]), enabled]
    # Ollama, Groq and most other servers let a model reason unless they are told otherwise.
    return [{"reasoning_effort": level} for level in NEAREST[effort]]


def _anthropic(model: Model, effort: str, most_output: int, summaries: bool) -> list[Json]:
    types = _thinking_types(model, effort)
    found: list[Json] = []
    if "adaptive" in types:
        adaptive = {"thinking": {"type": "adaptive", "display": "summarized"} if summaries else {"type": "adaptive"}}
        levels = [level for level in NEAREST[effort] if model.efforts is None or level in model.efforts]
        found += [*({**adaptive, "output_config": {"effort": level}} for level in levels), adaptive]
    if "enabled" in types and (budget := min(BUDGETS[effort], most_output // 2)) >= LEAST_BUDGET:
        found.append({"thinking": {"type": "enabled", "budget_tokens": budget}})
    return found


def _thinking_types(model: Model, effort: str) -> list[str]:
    """The kinds of thinking that a model takes: as the listing says, else as the name suggests."""
    if model.thinking_types is not None:
        return list(model.thinking_types)
    if _CLAUDE_WITHOUT.search(model.name):
        return []
    if _CLAUDE_WITH_BUDGET.search(model.name):
        return ["enabled"]
    if "claude" in model.name or model.provider.is_at_usual_address:
        return ["adaptive", "enabled"]
    return ["enabled"] if effort or model.reasons else []


def _responses(model: Model, effort: str, summaries: bool) -> list[Json]:
    if _OPENAI_WITHOUT.match(model.name):
        return []
    encrypted, summary = {"include": ["reasoning.encrypted_content"]}, {"summary": "auto"} if summaries else {}
    # Some of OpenAI's models do not reason at all unless they are given a level.
    levels = NEAREST[effort or "medium"]
    return [*({**encrypted, "reasoning": {"effort": level, **summary}} for level in levels), encrypted]


def _gemini(model: Model, effort: str) -> list[Json]:
    if _GEMINI_WITHOUT.match(model.name):
        return []
    amounts: list[Json] = [{"thinking_level": level} for level in NEAREST["high" if effort == "max" else effort]]
    if model.name.startswith("gemini-2.5"):
        amounts = [{"thinking_budget": BUDGETS[effort] if effort else -1}]  # -1 leaves it to the model
    configs = ({"include_thoughts": True, **amount} for amount in [*amounts, {}])
    return [{"extra_body": {"google": {"thinking_config": config}}} for config in configs]
