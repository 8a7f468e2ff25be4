"""A scripted reply as the parts that go out, and the memory that holds a client to sending them back."""

import hashlib
import json
import re
import secrets
from typing import NamedTuple

MIDWAY = object()
"""Among a stream's events, where it can be held, cut or broken."""
NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


class Thought(NamedTuple):
    text: str
    signature: str


class Text(NamedTuple):
    text: str
    phase: str


class Call(NamedTuple):
    id: str
    name: str
    arguments: str


class EditedPrefix(Exception):
    """Reasoning came back after a history other than its own. A client that trims meets this, and must cope."""


def calls_of(reply):
    for tool, arguments, *given in reply.calls:
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        yield Call(given[0] if given else f"call_{secrets.token_hex(8)}", tool, text)


def parts_of(reply):
    """The first thought comes before the text, and each further one before the next call."""
    said = [reply.reasoning] if isinstance(reply.reasoning, str) else reply.reasoning
    thoughts = [Thought(text, secrets.token_hex(16)) for text in said if text]
    parts = [*thoughts[:1], Text(reply.text, "commentary" if reply.calls else "final_answer")]
    for at, call in enumerate(calls_of(reply), 1):
        parts += [*thoughts[at : at + 1], call]
    return parts


def halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def words(text, piece):
    pieces = [piece(word) for word in re.findall(r"\s*\S+|\s+$", text)]
    return [*pieces[: (len(pieces) + 1) // 2], MIDWAY, *pieces[(len(pieces) + 1) // 2 :]]


def text_of(content):
    if isinstance(content, list):
        return "\n".join(block["text"] for block in content if "text" in block)
    return content or ""


def digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


class Issued:
    """The turns with reasoning that went out, found by their signatures and by the ids made up for their calls."""

    def __init__(self):
        self.turns = {}
        self.excused = set()

    def remember(self, seen, reply, parts):
        answers = reply.text.strip() or reply.calls  # A turn of nothing but reasoning cannot go back as it is.
        if answers and any(isinstance(part, Thought) for part in parts):
            given = {call[2] for call in reply.calls if len(call) > 2}
            turn = seen.wire.shape(parts), seen.wire.prefixes(seen.body)[-1]
            self.turns |= {(seen.protocol, seen.model, key): turn for key in _keys(parts) if key not in given}

    def excuse(self, seen):
        """After a rejection, a client may leave out the reasoning of the turns that it sent."""
        self.excused |= {key for parts in seen.wire.turns(seen.body) for key in _keys(parts)}

    def check(self, seen):
        if not self.turns:
            return
        for parts, prefix in zip(seen.wire.turns(seen.body), seen.wire.prefixes(seen.body), strict=False):
            keys, thinks = _keys(parts), any(isinstance(part, Thought) for part in parts)
            known = next(filter(None, (self.turns.get((seen.protocol, seen.model, key)) for key in keys)), None)
            if known and (thinks or not self.excused.intersection(keys)):
                assert thinks, "a turn's reasoning is missing"
                assert seen.wire.shape(parts) == known[0], "a turn's reasoning or its order was changed"
                if prefix != known[1]:
                    raise EditedPrefix


def _keys(parts):
    return [part.id if isinstance(part, Call) else part.signature for part in parts if not isinstance(part, Text)]


def shape(parts, phases=False):
    """What of a turn must come back as it went: its reasoning, and the order. Calls and text may be shortened."""
    said = [part for part in parts if not isinstance(part, Text) or part.text.strip()]
    return [
        part if isinstance(part, Thought) else "call" if isinstance(part, Call) else phases and part.phase
        for part in said
    ]
