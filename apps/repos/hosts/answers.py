"""A host's answers: what one says when it refuses, and a cache of them for conditional requests."""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2

CACHE_BYTES = 30_000_000
HEADER_BYTES = 10_000


@dataclass(frozen=True)
class Answer:
    status: int
    headers: httpx2.Headers
    data: bytes


class Cache:
    """The answers that were used last, by token and URL."""

    def __init__(self) -> None:
        self._kept: dict[str, Answer] = {}
        self._lock = threading.Lock()

    def get(self, key: str) -> Answer | None:
        return self._kept.get(key)

    def keep(self, key: str, answer: Answer) -> None:
        with self._lock:
            self._kept.pop(key, None)
            self._kept[key] = answer
            while sum(len(kept.data) + HEADER_BYTES for kept in self._kept.values()) > CACHE_BYTES:
                del self._kept[next(iter(self._kept))]


def message(answer: Answer) -> str:
    def words(value: Any) -> str:
        if isinstance(value, dict):
            return words(value.get("message")) or "; ".join(f"{key} {words(item)}" for key, item in value.items())
        return "; ".join(map(words, value)) if isinstance(value, list) else str(value or "")

    with suppress(ValueError, AttributeError):
        body = json.loads(answer.data)
        parts = (words(body.get(key)) for key in ("message", "errors", "error", "error_description"))
        if said := ": ".join(part.rstrip(".") for part in parts if part):
            return said
    return httpx2.codes.get_reason_phrase(answer.status)


def delay(headers: httpx2.Headers) -> float:
    """The seconds to wait, as the host says by its own clock. A minute where it says nothing."""
    wait = 60.0
    with suppress(ValueError):
        now = parsedate_to_datetime(headers["date"]).timestamp() if "date" in headers else time.time()
        if after := headers.get("retry-after"):
            wait = int(after) if after.isdigit() else parsedate_to_datetime(after).timestamp() - now
        for prefix in () if after else ("x-ratelimit", "ratelimit"):
            if headers.get(f"{prefix}-remaining") == "0":
                wait = int(headers.get(f"{prefix}-reset", "")) - now
    return min(max(wait, 1), 3600)
