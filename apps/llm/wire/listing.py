"""The models that a provider lists. Each words their prices, sizes and abilities in its own way, or not at all."""

import asyncio
import re
from concurrent.futures import Future
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any

from apps.core import loop
from apps.llm.models import NOT_FOR_CHAT, Model, Provider
from apps.llm.wire.exchange import client, error_of, headers_for, unreachable
from apps.llm.wire.faults import ProviderError, explain

SECONDS = 20
MOST = 2000
FIGURES = [
    "context_tokens",
    "output_tokens",
    "input_price",
    "cached_price",
    "output_price",
    "uses_tools",
    "sees_images",
    "reasons",
    "thinking_types",
    "efforts",
]
_CONTEXT = (
    *("context_length", "context_window", "max_input_tokens", "max_model_len", "max_context_length"),
    *("metadata.context_length", "meta.n_ctx"),
)
_OUTPUT = ("top_provider.max_completion_tokens", "max_completion_tokens", "max_output_tokens", "max_tokens")
_NOT_FOR_CHAT = re.compile(NOT_FOR_CHAT, re.IGNORECASE)


def fetch(provider: Provider, key: str, seconds: float = SECONDS) -> list[Model]:
    """The provider's chat models as unsaved rows, or a `Failure`."""
    return ask(provider, key, seconds).result()


def ask(provider: Provider, key: str, seconds: float = SECONDS) -> Future[list[Model]]:
    """Starts what `fetch` waits for."""
    return loop.submit(_models(provider, key, seconds))


async def _models(provider: Provider, key: str, seconds: float) -> list[Model]:
    entries = await _get(provider, key, seconds)
    found = (_model(provider, entry) for entry in entries if _is_chat_model(entry))
    return list({model.name: model for model in found}.values())


async def _get(provider: Provider, key: str, seconds: float) -> list[Any]:
    import httpx2

    query = "?limit=1000" if provider.vendor.protocol == "anthropic" else ""
    try:
        async with asyncio.timeout(seconds):
            response = await client().get(f"{provider.url}/models{query}", headers=headers_for(provider, key))
            answer: ProviderError = await error_of(response)
            entries = answer.body.get("data", ()) if isinstance(answer.body, dict) else answer.body
            if not (response.is_success and isinstance(entries, list | None)):
                raise explain(answer, Model(provider=provider), key)
            entries = list(filter(_is_named, (entries or [])[:MOST]))
            with suppress(httpx2.RequestError, ValueError, TypeError):
                if provider.is_ollama:
                    await _add_ollamas_details(provider, key, entries)
                elif provider.kind == "gemini":
                    await _add_geminis_details(provider, key, entries)
            return entries
    except (httpx2.RequestError, TimeoutError) as error:
        raise unreachable(provider, error, key) from None


async def _add_ollamas_details(provider: Provider, key: str, entries: list[Any]) -> None:
    """Adds abilities from Ollama's own API. Its context size is the model's most, which only a cloud model gets."""
    url, headers = provider.url.removesuffix("/v1") + "/api/show", headers_for(provider, key)
    for entry in entries:
        shown = (await client().post(url, json={"model": entry["id"]}, headers=headers)).json()
        entry["capabilities"] = _at(shown, "capabilities")
        if _at(shown, "remote_host") and isinstance(facts := shown.get("model_info"), dict):
            entry["context_length"] = facts.get(f"{facts.get('general.architecture')}.context_length")


async def _add_geminis_details(provider: Provider, key: str, entries: list[Any]) -> None:
    """Adds sizes, and what a model is for, which only Gemini's own API tells."""
    url = provider.url.removesuffix("/openai") + "/models?pageSize=1000"
    answer = (await client().get(url, headers={"x-goog-api-key": key})).json()
    details = {_at(one, "name"): one for one in _at(answer, "models") or ()}
    for entry in entries:
        if known := details.get(entry["id"]):
            entry["context_length"], entry["max_tokens"] = known.get("inputTokenLimit"), known.get("outputTokenLimit")
            entry["capabilities"] = {
                "thinking": {"supported": known.get("thinking")},
                "completion_chat": _has(known.get("supportedGenerationMethods"), "generateContent"),
            }


def _at(entry: Any, *paths: str) -> Any:
    """The value at the first of these dotted paths that has one."""
    for path in paths:
        value = entry
        for name in path.split("."):
            value = value.get(name) if isinstance(value, dict) else None
        if value is not None:
            return value
    return None


def _is_named(entry: Any) -> bool:
    name = _at(entry, "id")
    return isinstance(name, str) and 0 < len(name) <= 200 and name.isprintable()


def _is_chat_model(entry: dict[str, Any]) -> bool:
    """Whether a model is for chat, by what the listing says or else by its name."""
    kind, abilities = entry.get("type"), entry.get("capabilities")
    if entry.get("lifecycle") == "retired" or kind not in (
        None,
        "",
        "model",
        "base",
        "fine-tuned",
        "chat",
        "llm",
        "vlm",
    ):
        return False
    writes = _has(_at(entry, "architecture.output_modalities"), "text")
    chats = _at(abilities, "completion_chat") if isinstance(abilities, dict) else not _has(abilities, "embedding")
    if False in (entry.get("active"), writes, chats):
        return False
    says_so = kind == "chat" or _has(entry.get("supported_parameters"), "tools") or _has(abilities, "tools")
    return says_so or not _NOT_FOR_CHAT.search(entry["id"])


def _size(value: Any) -> int | None:
    return value if isinstance(value, int) and 0 < value < 10**9 else None


def _price(value: Any, tokens: int = 1_000_000) -> Decimal | None:
    """A million tokens' price, from that of so many. A router lists -1, since it depends on where it routes."""
    try:
        price = Decimal(str(value)) * 1_000_000 / tokens
        return round(price, 6) if 0 <= price < 100_000 else None
    except InvalidOperation:
        return None


def _has(values: Any, wanted: str) -> bool | None:
    return wanted in values if isinstance(values, list) else None


def _supported(options: Any, *names: str) -> list[str] | None:
    """Those of these options that Anthropic's listing marks as supported."""
    return [name for name in names if _at(options, f"{name}.supported") is True] if isinstance(options, dict) else None


def _model(provider: Provider, entry: dict[str, Any]) -> Model:
    model = Model(
        provider=provider,
        name=entry["id"].removeprefix("models/") if provider.kind == "gemini" else entry["id"],
        context_tokens=_size(_at(entry, *_CONTEXT)),
        output_tokens=_size(_at(entry, *_OUTPUT)),
        uses_tools=provider.vendor.protocol == "anthropic" or _has(entry.get("supported_parameters"), "tools"),
        sees_images=_has(_at(entry, "architecture.input_modalities"), "image"),
        reasons=_has(entry.get("supported_parameters"), "reasoning"),
        thinking_types=_supported(_at(entry, "capabilities.thinking.types"), "adaptive", "enabled"),
        efforts=_supported(_at(entry, "capabilities.effort"), "low", "medium", "high", "xhigh", "max"),
    )
    model.answers_to_any_name = entry.get("owned_by") == "llamacpp"
    if isinstance(thinks := _at(entry, "capabilities.thinking.supported"), bool):
        model.reasons = thinks
    if isinstance(sees := _at(entry, "capabilities.image_input.supported"), bool):
        model.sees_images = sees
    if provider.is_ollama:
        model.uses_tools, model.sees_images = (_has(entry.get("capabilities"), can) for can in ("tools", "vision"))
        model.reasons = _has(entry.get("capabilities"), "thinking")
    elif provider.kind == "deepinfra":
        model.sees_images = _has(_at(entry, "metadata.tags"), "vision")
    # Only where the unit is known: servers use the same words for a token and for a million.
    if provider.kind == "openrouter":
        per_token = (_at(entry, f"pricing.{name}") for name in ("prompt", "input_cache_read", "completion"))
        model.input_price, model.cached_price, model.output_price = (_price(price, 1) for price in per_token)
    elif provider.kind in ("together", "deepinfra"):
        # Together lists 0 for a model that it rents by the hour.
        model.input_price = _price(_at(entry, "pricing.input", "metadata.pricing.input_tokens")) or None
        model.output_price = _price(_at(entry, "pricing.output", "metadata.pricing.output_tokens")) or None
        model.cached_price = _price(_at(entry, "metadata.pricing.cache_read_tokens")) or None
    return model
