"""Keeping a request within the context that Ollama has loaded.

Ollama drops the start of a longer prompt without a word, and its OpenAI-compatible route can neither set the size nor
forbid that.
"""

import asyncio
import re
from contextlib import suppress

from apps.core import loop
from apps.core.leases import Lease
from apps.llm import limits
from apps.llm.messages import Request
from apps.llm.models import Model, Provider
from apps.llm.wire.exchange import IMAGE_TOKENS, client, headers_for
from apps.llm.wire.faults import ContextFull

LOAD_SECONDS = 600
OLD_DEFAULT = 4096
"""Of the releases that do not say what they have loaded."""
ADVISED = 64_000
"""The least that Ollama advises for coding agents."""
PROMPT_SHARE = 0.9
"""The rest of the context is for the reply."""
_TOKEN = re.compile(r"[A-Za-z]{1,7}|[!-/:-@\[-`{-~]{1,2}|\s{2,16}|[^ ]")
"""Errs on the high side, as bytes would not: many models spend a token on each digit."""


def _address(provider: Provider, route: str) -> str:
    return f"{provider.url.removesuffix('/v1')}/api/{route}"


def measure(lease: Lease, model: Model) -> None:
    """Loads an Ollama model, and gives it the context size that it really has. A smaller one that was typed stands.

    The size changes with the server's settings and memory, so it is asked for each time.
    """
    if not _runs_locally(model):
        return
    if (loaded := lease.result_of(loop.submit(_loaded(model, model.provider.key)))) is None:
        return
    typed = model.context_tokens if "context_tokens" in model.edited else None
    size = loaded or typed or OLD_DEFAULT
    limits.learn_context(model, size)
    model.context_tokens = min(size, typed or size)


def require_room(model: Model, request: Request) -> None:
    """Raises the `ContextFull` that Ollama does not."""
    size = limits.context_or_usual(model) if _runs_locally(model) else None
    if size and _tokens(model, request) > size * PROMPT_SHARE:
        raise ContextFull(f"The request is too large for {model}. {cure(model)}", size)


def cure(model: Model) -> str:
    """What to do about a context that is too small, if the model is Ollama's."""
    if not _runs_locally(model):
        return ""
    size = limits.context_or_usual(model)
    setting = ", and correct the model's size in Settings → Models" if "context_tokens" in model.edited else ""
    return (
        f"Ollama gives {model.name} {size:,} tokens. Restart it with a larger "
        f"OLLAMA_CONTEXT_LENGTH, such as {max(2 * size, ADVISED)}{setting}, then retry."
    )


def _runs_locally(model: Model) -> bool:
    """Whether Ollama runs the model itself. Its cloud models always have their full context."""
    return model.provider.is_ollama and not model.name.endswith((":cloud", "-cloud"))


async def _loaded(model: Model, key: str) -> int | None:
    """The loaded context size. 0 if the server is too old to say, and None if it does not answer as Ollama does."""
    import httpx2

    provider, names = model.provider, (model.name.lower(), f"{model.name.lower()}:latest")
    headers = headers_for(provider, key)
    with suppress(httpx2.RequestError, TimeoutError, ValueError, LookupError, TypeError, AttributeError):
        async with asyncio.timeout(LOAD_SECONDS):
            # Even if it is loaded: another program may have asked for a size that Brabo's request would not keep.
            await client().post(_address(provider, "generate"), json={"model": model.name}, headers=headers)
            running = await client().get(_address(provider, "ps"), headers=headers)
        for entry in running.json()["models"]:
            if entry["name"].lower() in names:
                return int(entry.get("context_length") or 0)
    return None


def _tokens(model: Model, request: Request) -> int:
    texts, images = [request.system, *(f"{vars(tool)}" for tool in request.tools)], 0
    for message in request.messages:
        texts.append(message.text)
        if message.role == "assistant":
            texts += [
                *(f"{call.name} {call.arguments}" for call in message.calls),
                *(p.text for p in message.reasoning),
            ]
        elif model.takes_images:
            images += len(message.images)
    return sum(len(_TOKEN.findall(text)) + 4 for text in texts) + images * IMAGE_TOKENS
