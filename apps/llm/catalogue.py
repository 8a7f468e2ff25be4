"""Finds a model in genai-prices, the catalogue of list prices and context sizes."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from apps.llm.models import Model

if TYPE_CHECKING:
    from genai_prices import types

Entry = tuple["types.Provider", "types.ModelInfo"]


@lru_cache(maxsize=2000)
def _look_up(catalogue: str, url: str, name: str) -> Entry | None:
    from genai_prices.data_snapshot import get_snapshot  # 20 MB, which an idle process does without

    for provider_id, provider_url in ((None, url), (catalogue, None)):
        if provider_id or provider_url:
            try:
                return get_snapshot().find_provider_model(name, None, provider_id, provider_url)
            except LookupError:
                continue
    return None


def entry(model: Model) -> Entry | None:
    return _look_up(model.provider.vendor.catalogue, model.provider.url, model.name)


def _family(name: str) -> tuple[list[str], list[int]]:
    """A name's words and its version: claude-sonnet-5-6 is of the family claude, sonnet. A date is neither."""
    parts = re.split(r"[-.]", re.sub(r"-(\d{8}|\d{4}-\d\d-\d\d|latest|preview)\b", "", name.lower()))
    return [part for part in parts if not part.isdecimal()], [
        int(part) for part in parts if re.fullmatch(r"\d\d?", part)
    ]


@lru_cache(maxsize=2000)
def _newest_relative(catalogue: str, name: str) -> Entry | None:
    """The catalogue's latest model of the same family, which mostly costs about what a newer one does."""
    from genai_prices.data_snapshot import get_snapshot

    words = _family(name)[0]
    vendors = (one for one in get_snapshot().providers if one.id == catalogue)
    family = [(vendor, info) for vendor in vendors for info in vendor.models if _family(info.id)[0] == words]
    return max(family, key=lambda one: _family(one[1].id)[1], default=None)


def priced_as(model: Model) -> Entry | None:
    catalogue = model.provider.vendor.catalogue
    return entry(model) or (_newest_relative(catalogue, model.name) if catalogue else None)


def context_tokens(model: Model) -> int | None:
    return found[1].context_window if (found := entry(model)) else None
