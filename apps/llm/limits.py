"""How many tokens a model can read, and how many it can write in one reply."""

import re

from apps.llm import catalogue
from apps.llm.models import Model

CLAUDE_OUTPUT = 64_000
"""The least that any Claude model since 4.5 allows."""
_CURRENT_CLAUDE = re.compile(r"claude-[a-z]+-(4[-.][5-9]|[5-9])(?!\d)")


def context_of(model: Model) -> int | None:
    """A model's context size: what a person or the provider said, else the catalogue's figure."""
    return model.context_tokens or catalogue.context_tokens(model)


def context_or_usual(model: Model) -> int:
    return context_of(model) or model.provider.vendor.context_tokens


def output_of(model: Model) -> int | None:
    """The most tokens of one reply, reasoning included. None if nobody has said."""
    return model.output_tokens or (CLAUDE_OUTPUT if _CURRENT_CLAUDE.search(model.name) else None)


def learn_context(model: Model, tokens: int | None) -> None:
    """Keeps a size that the provider gave outside its listing, unless a person has set one."""
    if tokens and tokens != context_of(model):
        Model.objects.filter(pk=model.pk).exclude(edited__contains=["context_tokens"]).update(context_tokens=tokens)
