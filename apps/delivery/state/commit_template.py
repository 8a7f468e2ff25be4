"""A project's template for commit messages."""

import re

from apps.core.refusals import Refusal
from apps.core.text import typed

DEFAULT = "{title}\n\n{summary}"
PLACEHOLDERS = ("title", "summary", "task", "agent", "module")
LIMIT = 2_000
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


def checked(text: str) -> str:
    text = typed(text, "commit_template", limit=LIMIT)
    if unknown := [name for name in _PLACEHOLDER.findall(text) if name not in PLACEHOLDERS]:
        known = ", ".join(f"{{{name}}}" for name in PLACEHOLDERS)
        raise Refusal(f"There is no placeholder {{{unknown[0]}}}. These exist: {known}.", "commit_template")
    return text


def filled(template: str, **values: object) -> str:
    return _PLACEHOLDER.sub(lambda found: str(values[found[1]]), template or DEFAULT).strip()
