"""Valid stand-ins for what a model got wrong, so that one bad turn cannot make every later request fail."""

import hashlib
import re
from typing import Any

from pydantic_core import from_json

from apps.llm.messages import ToolCall, ToolResult, UserMessage

NOTHING = "(empty)"
_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


def text(said: str) -> str:
    return said if said and not said.isspace() else NOTHING


def unseen(message: UserMessage | ToolResult) -> str:
    """A message's text, for a model that cannot see its images."""
    note = f"\n\n[{len(message.images)} attached image(s) left out: you cannot see images.]" if message.images else ""
    return text(message.text + note)


def name(tool: str) -> str:
    return tool if _NAME.fullmatch(tool) else re.sub(r"[^A-Za-z0-9_-]", "_", tool)[:64] or "unnamed"


def call_id(given: str, valid: re.Pattern[str]) -> str:
    return given if valid.fullmatch(given) else "call_" + hashlib.sha256(given.encode()).hexdigest()[:24]


def function(call: ToolCall) -> dict[str, str]:
    """A call's name and arguments, as both of OpenAI's protocols carry them."""
    return {"name": name(call.name), "arguments": "{}" if arguments(call.arguments) is None else call.arguments}


def arguments(sent: str) -> dict[str, Any] | None:
    """A call's arguments, or None unless they are a JSON object."""
    try:
        value = from_json(sent, allow_inf_nan=False)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None
