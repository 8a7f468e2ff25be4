"""A scripted model over HTTP, in all three protocols, as strict about history as the providers are.

It needs no Django. Set `respond` to a function from what was `Seen` to a `Reply`, or use `in_turn`.
"""

import json
import secrets
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.protocols import anthropic, chat, responses
from tests.support.protocols.turns import MIDWAY, NAME, EditedPrefix, Issued, parts_of, text_of

PROTOCOLS = {"openai": chat, "anthropic": anthropic, "responses": responses}
"""By the prefix that leads Brabo to each."""
ROUTES = {"/v1/chat/completions": "openai", "/v1/messages": "anthropic", "/v1/responses": "responses"}
EDITED = "Invalid `signature` in `thinking` block. The block is bound to a different conversation."


@dataclass(frozen=True)
class Reply:
    text: str = ""
    """With a status other than 200, the error's message."""
    calls: tuple = ()
    """Each is (tool, arguments) or (tool, arguments, id). Arguments that are a string go out as they are."""
    status: int = 200
    cut: bool = False
    """Drops the connection midway."""
    error: str = ""
    """Sent midway, in a stream that began well."""
    hold: threading.Event | None = None
    """The stream stops midway, after half of the text, until this is set."""
    delay: float = 0
    """Seconds between pieces."""
    reasoning: str | tuple = ""
    """Of several, the first comes before the text and each further one before the next call."""
    refusal: str = ""
    out_of_tokens: bool = False
    usage: tuple | None = (100, 20)
    """Input tokens, output tokens and, optionally, how many of the input were cached."""
    cost: float | None = None
    headers: dict = field(default_factory=dict)
    raw: bytes | None = None
    """The whole body, sent in small pieces. Give its Content-Type in `headers`."""


def call(tool, /, **arguments):
    return Reply(calls=((tool, json.dumps(arguments)),))


def together(*replies):
    return Reply(text="".join(one.text for one in replies), calls=sum((one.calls for one in replies), ()))


def in_turn(*replies):
    """A `respond` that gives each reply once, and the last from then on."""
    left = list(replies)
    return lambda seen: left.pop(0) if len(left) > 1 else left[0]


@dataclass
class Seen:
    """A request. `messages` has chat completions' shape in any protocol, and `body` is as it was sent."""

    protocol: str
    body: dict
    headers: dict
    size: int

    def __post_init__(self):
        self.wire = PROTOCOLS[self.protocol]
        self.tools, self.messages = self.wire.tools(self.body), list(self.wire.messages(self.body))

    @property
    def model(self):
        return self.body["model"]

    @property
    def text(self):
        return "\n".join(text_of(message["content"]) for message in self.messages)

    @property
    def results(self):
        """The text of each tool result, oldest first."""
        return [text_of(message["content"]) for message in self.messages if message["role"] == "tool"]

    def check(self):
        """Raises what a provider would answer 400 with."""
        self.wire.check(self.body)
        waiting, used = [], set()
        for message in self.messages:
            calls = message.get("tool_calls") or []
            assert calls or text_of(message["content"]).strip(), f"an empty {message['role']} message"
            if message["role"] == "tool":
                assert message["tool_call_id"] in waiting, f"result {message['tool_call_id']} follows no call"
                waiting.remove(message["tool_call_id"])
                continue
            assert not waiting, f"no result for {waiting}"
            for one in calls:
                assert one["id"] not in used, f"id {one['id']} is repeated"
                assert 0 < len(one["id"]) <= (40 if self.protocol == "openai" else 64), f"id {one['id']!r} is invalid"
                assert NAME.fullmatch(one["function"]["name"]), "a tool's name is invalid"
                assert isinstance(json.loads(one["function"]["arguments"]), dict), "arguments are not an object"
                used.add(one["id"])
                waiting.append(one["id"])
        assert not waiting, f"no result for {waiting}"
        roles = [message["role"] for message in self.messages if message["role"] != "system"]
        assert roles[:1] == ["user"] and roles[-1] != "assistant", "the user must speak first and last"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *unused):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        if self._admitted(self.path.partition("?")[0] == "/v1/models"):
            self._json(200, {"data": self.server.listing})

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        protocol = ROUTES.get(self.path)
        if not self._admitted(protocol):
            return
        seen = Seen(protocol, json.loads(raw), dict(self.headers), len(raw))
        self.server.requests.append(seen)
        try:
            reply = self.server.answer(seen)
        except EditedPrefix:
            self.server.issued.excuse(seen)
            reply = Reply(EDITED, status=400)
        except Exception as error:
            self.server.faults.append(repr(error))
            reply = Reply(f"The scripted model objects: {error!r}", status=400)
        if reply.raw is not None:
            self._stream(reply, (reply.raw[at : at + 7] for at in range(0, len(reply.raw), 7)))
        elif reply.status != 200:
            self._error(reply.status, reply.text, reply.headers)
        else:
            parts = parts_of(reply)
            self.server.issued.remember(seen, reply, parts)
            lines = self._lines(reply, seen.wire, parts)
            self._stream(reply, lines if reply.delay or reply.hold or reply.cut else [b"".join(lines)])

    def _admitted(self, route):
        key = self.headers.get("x-api-key") or self.headers.get("Authorization", "").removeprefix("Bearer ")
        if not route:
            self._error(404, "Not found.")
        elif key != self.server.key:
            self._error(401, f"Incorrect API key provided: {key}")
        return route and key == self.server.key

    def _lines(self, reply, wire, parts):
        for event in wire.events(reply, parts):
            if event is MIDWAY:
                if reply.hold:
                    reply.hold.wait(120)
                if reply.cut:
                    raise ConnectionAbortedError
                if reply.error:
                    yield f"data: {json.dumps(wire.error(reply.error))}\n\n".encode()
                    return
            else:
                yield f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()

    def _head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def _stream(self, reply, pieces):
        self._head(reply.status, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked", **reply.headers})
        for piece in pieces:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece))
            if reply.delay:
                time.sleep(reply.delay)
        self.wfile.write(b"0\r\n\r\n")

    def _error(self, status, message, headers=None):
        self._json(status, {"type": "error", "error": {"type": "error", "message": message}}, headers)

    def _json(self, status, value, headers=None):
        body = json.dumps(value).encode()
        self._head(status, {"Content-Type": "application/json", "Content-Length": len(body), **(headers or {})})
        self.wfile.write(body)


class ScriptedModel(ThreadingHTTPServer):
    """Serves from the moment it is made. `faults` lists invalid requests, and whatever `respond` raised.

    It answers in whichever protocol it is asked. `protocol` is the one that `environment` names. With `thinks`, every
    request must ask for reasoning, and every reply has some, also between its text and its calls.
    """

    request_queue_size = 128
    block_on_close = False

    def __init__(self, respond=lambda seen: Reply("Hello."), *, protocol="openai", thinks=False):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.key = f"scripted-{secrets.token_hex(12)}"
        self.respond = respond
        self.protocol, self.thinks, self.issued = protocol, thinks, Issued()
        # Brabo asks a model behind Anthropic's protocol to think if it is named as Claude is.
        self.name = "claude-scripted" if protocol == "anthropic" else "scripted"
        self.listing = [{"id": self.name}]
        self.requests = []
        self.faults = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, seen):
        seen.check()
        self.issued.check(seen)
        assert not self.thinks or seen.wire.asks_for_reasoning(seen.body), "the request does not ask for reasoning"
        reply = self.respond(seen)
        if reply.status == 400:
            self.issued.excuse(seen)
        if self.thinks and not reply.reasoning:
            step = len(self.requests)
            return replace(reply, reasoning=(f"Thinking about step {step}. ", "A tool will tell."))
        return reply

    @property
    def environment(self):
        label = f"{self.protocol}:{self.name}"
        return {"BRABO_MODEL": label, "BRABO_MODEL_URL": self.url, "BRABO_MODEL_KEY": self.key}

    def close(self):
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)  # Wakes the serving thread, which otherwise looks twice a second.
        self.shutdown()
        self.server_close()

    def __exit__(self, *unused):
        self.close()
