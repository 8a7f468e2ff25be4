"""The scripted model with a clock: it notes when each request has arrived, and when its reply leaves."""

import json
import re
import time
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

from tests.support import model
from tests.support.model import ScriptedModel
from tests.support.protocols import chat
from tests.support.protocols.turns import calls_of, parts_of

NAME = re.compile(rb"<<([\w-]+)>>")
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: %b\r\nContent-Length: %d\r\n\r\n"


@dataclass
class Turn:
    asked: float
    size: int
    answered: float = 0.0


def task_named(name):
    """The model tells conversations apart by the name in their task."""
    return f"Run what you are given. <<{name}>>"


def _whole(reply):
    calls = [
        {"id": call_id, "type": "function", "function": {"name": tool, "arguments": arguments}}
        for call_id, tool, arguments in calls_of(reply)
    ]
    message = {"role": "assistant", "content": reply.text, **({"tool_calls": calls} if calls else {})}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    usage = {"prompt_tokens": reply.usage[0], "completion_tokens": reply.usage[1], "total_tokens": sum(reply.usage)}
    return {
        "id": "c",
        "object": "chat.completion",
        "created": 0,
        "model": "scripted",
        "choices": [choice],
        "usage": usage,
    }


class _Handler(model._Handler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        turn = Turn(time.time(), len(raw))
        if not self._admitted(self.path == "/v1/chat/completions"):
            return
        name, body = NAME.search(raw)[1].decode(), json.loads(raw)
        turns = self.server.turns[name]
        turns.append(turn)
        reply = self.server.scripts[name](len(turns), body)
        if not isinstance(reply, model.Reply):
            self._stream(model.Reply(), (f"data: {json.dumps(chunk)}\n\n".encode() for chunk in reply))
            return
        if body.get("stream"):
            kind, content = b"text/event-stream", b"".join(self._lines(reply, chat, parts_of(reply)))
        else:
            kind, content = b"application/json", json.dumps(_whole(reply)).encode()
        # In one write, so that reading a stream counts against its reader as reading a whole reply does.
        turn.answered = time.time()
        self.wfile.write(HEAD % (kind, len(content)) + content)


class TimedModel(ScriptedModel):
    """A script takes the turn's number and the request's body. It gives a `Reply`, or chunks that go as they come."""

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = _Handler
        self.scripts, self.turns = {}, defaultdict(list)

    def overheads(self, name):
        """From the end of each reply to the next request."""
        return [later.asked - earlier.answered for earlier, later in pairwise(self.turns[name])]
