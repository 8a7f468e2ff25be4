"""Reading outside text, and making it fit for PostgreSQL and for a bounded space."""

import re
import unicodedata
from typing import Any

import webencodings

from apps.core.refusals import Refusal

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
ZERO_WIDTH = "\u200b\ufeff"
_UNSEEN = {"Zs", "Zl", "Zp", "Cc", "Cf", "Mn"}
_EMPTY_LETTERS = "\u115f\u1160\u3164\uffa0\u2800"
"""The Hangul fillers, and the Braille cell with no dots."""


def decoded(data: bytes) -> str:
    """The text of a file: UTF-8, or UTF-16 if its BOM says so. The BOM is dropped, and a bad byte becomes U+FFFD."""
    return str(webencodings.decode(data, "utf-8")[0])


def storable(text: str) -> str:
    """The text with a symbol for each NUL and lone surrogate, which PostgreSQL rejects."""
    return _UNSTORABLE.sub(lambda found: "␀" if found[0] == "\0" else "\ufffd", text)


def storable_json(value: Any) -> Any:
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, dict):
        return {storable_json(key): storable_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [storable_json(item) for item in value]
    return value


def is_blank(text: str) -> bool:
    """Whether it shows nothing: it has only spaces, controls, marks with no letter to sit on, or empty letters."""
    return all(unicodedata.category(one) in _UNSEEN or one in _EMPTY_LETTERS for one in text)


def typed(text: str, field: str, *, limit: int, required: bool = False) -> str:
    """What a person typed, tidied, or a refusal that names the field. `limit` is in bytes."""
    text = text.replace("\r\n", "\n").strip().lstrip("\ufeff").strip()
    label = field.replace("_", " ")
    if required and is_blank(text) and not _UNSTORABLE.search(text):
        raise Refusal(f"The {label} is blank. Type a few words.", field)
    if _UNSTORABLE.search(text):
        raise Refusal(f"The {label} holds a NUL byte or broken Unicode. Paste it as plain text.", field)
    if (size := len(text.encode())) > limit:
        raise Refusal(f"The {label} is {size:,} bytes long, and the limit is {limit:,}. Shorten it.", field)
    return text


def pasted(text: str, field: str, *, limit: int) -> str:
    """As `typed`, without the quotes and unseen characters that come along when a value is copied."""
    return typed(text, field, limit=limit).strip(f"\"' {ZERO_WIDTH}")


def head_and_tail(text: str, limit: int) -> str:
    """At most about `limit` bytes: both ends of the text, and a marker for what lies between."""
    raw = text.encode(errors="replace")
    if len(raw) <= limit:
        return text
    keep = max(limit // 2 - 30, 1)
    head, tail = (part.decode(errors="ignore") for part in (raw[:keep], raw[-keep:]))
    return f"{head}\n[… {len(raw) - 2 * keep:,} bytes left out …]\n{tail}"


def one_line(text: str, limit: int = 120) -> str:
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1] + "…"
