"""The rule language, such as `Terminal(npm test:*)`, and the lists that people keep rules in."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from apps.actions.proposals import KINDS, Proposal
from apps.core.encodings import is_unicode
from apps.core.refusals import Refusal
from apps.core.text import decoded, one_line, storable

Effect = Literal["allow", "ask", "deny"]
Permissions = dict[str, list[str]]

EFFECTS: tuple[Effect, ...] = ("allow", "ask", "deny")
RULE_LIMIT = 500
COUNT_LIMIT = 1000
FILE_LIMIT = 1_000_000
_SPACE = re.compile("[\t\u00a0\u202f]")
SHAPE = '{"allow": [], "ask": [], "deny": []}'


@dataclass(frozen=True)
class Rule:
    name: str
    pattern: str = ""

    def __str__(self) -> str:
        return f"{self.name}({self.pattern})"

    @classmethod
    def parse(cls, text: object) -> "Rule":
        """Reads one rule, or raises ValueError with the cause and the cure."""
        written = (
            re.fullmatch(r"(\w+)\s*(?:\((.*)\))?", _SPACE.sub(" ", text).strip()) if isinstance(text, str) else None
        )
        if not written:
            raise ValueError("Write a name and a pattern in brackets, on one line, such as Terminal(npm test:*).")
        if unseen := next((char for char in written[0] if not char.isprintable()), None):
            raise ValueError(f"It holds the invisible character U+{ord(unseen):04X}. Type it again.")
        if len(written[0]) > RULE_LIMIT:
            raise ValueError(f"It is longer than {RULE_LIMIT} characters. Shorten it.")
        kind = _kind_named(written[1])
        pattern = (written[2] or "").strip()
        if pattern in ("", "*"):
            return cls(kind.rule_name)
        kind.check_pattern(pattern)
        return cls(kind.rule_name, pattern)


def names() -> list[str]:
    return sorted({kind.rule_name for kind in KINDS.values() if kind.rule_name})


def _kind_named(name: str) -> type[Proposal]:
    for kind in KINDS.values():
        if kind.rule_name and kind.rule_name.lower() == name.lower().replace("_", ""):
            return kind
    raise ValueError(f"No action is named {name}. Use one of {', '.join(names())}.")


def _refusal(message: str) -> Refusal:
    return Refusal(storable(message), "permissions")


def _tidied(effect: str, text: object) -> str:
    try:
        return str(Rule.parse(text))
    except ValueError as error:
        raise _refusal(f"The {effect} rule “{one_line(str(text))}” is not valid. {error}") from error


def _merged(lists: Iterable[tuple[Any, Any]]) -> Permissions:
    """Checks and joins lists of rules. One that comes twice is joined, so that no `deny` rule is dropped."""
    merged: Permissions = {effect: [] for effect in EFFECTS}
    for key, texts in lists:
        effect = str(key).strip().lower()
        if effect not in merged:
            raise _refusal(f"“{one_line(str(key))}” is not a list of rules. Use allow, ask and deny.")
        if not isinstance(texts, list | None):
            raise _refusal(f'“{effect}” must be a list of rules, such as ["Terminal(npm test:*)"].')
        if len(merged[effect]) + len(texts or []) > COUNT_LIMIT:
            raise _refusal(f"There are more than {COUNT_LIMIT:,} {effect} rules. Use fewer and wider ones.")
        merged[effect] += [_tidied(effect, text) for text in texts or []]
    return {effect: list(dict.fromkeys(texts)) for effect, texts in merged.items()}


def validated(permissions: object) -> Permissions:
    """All three lists in their usual spelling, or a refusal that names the first bad rule."""
    if not isinstance(permissions, Mapping):
        raise _refusal(f"Permissions must have the form {SHAPE}.")
    return _merged(permissions.items())


def from_file(content: bytes) -> Permissions:
    """Reads a `permissions.json`. Its lists may stand at the top, or under the one key `permissions`."""
    if len(content) > FILE_LIMIT:
        raise _refusal(f"The file is larger than {FILE_LIMIT:,} bytes. Choose a permissions.json.")
    if not is_unicode(content):
        raise _refusal("The file is not valid JSON: it is not UTF-8 text. Save it as UTF-8.")
    try:
        pairs = json.loads(decoded(content), object_pairs_hook=tuple)
    except (ValueError, RecursionError) as error:
        raise _refusal(f"The file is not valid JSON: {error}. Correct it, and save it as UTF-8.") from error
    match pairs:
        case tuple(((str(key), tuple(inner)),)) if key.strip().lower() == "permissions":
            return _merged(inner)
        case tuple() if pairs:
            return _merged(pairs)
    raise _refusal(f"The file holds no lists of rules. It must have the form {SHAPE}.")


def listed(permissions: Mapping[str, Sequence[str]]) -> Permissions:
    """All three lists, in their usual order."""
    return {effect: list(permissions.get(effect, ())) for effect in EFFECTS}


def to_file(permissions: Permissions) -> str:
    return json.dumps(listed(permissions), indent=2, ensure_ascii=False) + "\n"
