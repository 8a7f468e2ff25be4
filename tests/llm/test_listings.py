import json
import threading
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from apps.llm.models import Provider
from apps.llm.wire import listing

SEES = {"image_input": {"supported": True}}
PER_MILLION = {"input_tokens": 0.2, "output_tokens": 0.8, "cache_read_tokens": 0.05}
ABILITIES = {"coder:7b": ["completion", "tools", "thinking"], "seer:3b": ["completion", "vision"]}


@pytest.fixture
def listed():
    """What Brabo reads from a server of this kind with this listing."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.answer(server.listing)

        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.answer({"capabilities": ABILITIES[asked["model"]]} if self.path == "/api/show" else {})

        def answer(self, body):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    def read(kind, body):
        server.listing = body
        models = listing.fetch(Provider(kind=kind, url=f"http://127.0.0.1:{server.server_port}/v1"), "")
        return {
            one.name: {name: getattr(one, name) for name in listing.FIGURES if getattr(one, name) is not None}
            for one in models
        }

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield read
        server.shutdown()


def test_anthropic_lists_sizes_and_sight(listed):
    entry = {"id": "a", "type": "model", "max_input_tokens": 9000, "max_tokens": 2000, "capabilities": SEES}
    assert listed("anthropic", {"data": [entry]}) == {
        "a": {"context_tokens": 9000, "output_tokens": 2000, "uses_tools": True, "sees_images": True}
    }


def test_together_lists_types_and_prices_in_a_bare_list(listed):
    entries = [
        {"id": "a", "type": "chat", "context_length": 9000, "pricing": {"input": 0.5, "output": 2, "hourly": 0}},
        {"id": "rented", "type": "chat", "pricing": {"input": 0, "output": 0, "hourly": 3}},
        {"id": "painter", "type": "image", "pricing": {}},
    ]
    assert listed("together", entries) == {
        "a": {"context_tokens": 9000, "input_price": Decimal("0.5"), "output_price": 2},
        "rented": {},
    }


def test_deepinfra_lists_its_figures_as_metadata(listed):
    entries = [{"id": "a", "metadata": {"context_length": 9000, "pricing": PER_MILLION, "tags": ["vision"]}}]
    prices = {"input_price": Decimal("0.2"), "cached_price": Decimal("0.05"), "output_price": Decimal("0.8")}
    assert listed("deepinfra", {"data": [*entries, {"id": "b", "metadata": None}]}) == {
        "a": {"context_tokens": 9000, "sees_images": True, **prices},
        "b": {},
    }


def test_models_that_cannot_chat_or_are_out_of_service_are_left_out(listed):
    working = {"id": "a", "active": True, "context_window": 9000, "max_completion_tokens": 2000}
    groq = [working, {"id": "old", "active": False}, {"id": "whisper-large-v3", "context_window": 448}]
    assert listed("groq", {"data": groq}) == {"a": {"context_tokens": 9000, "output_tokens": 2000}}
    gemini = [{"id": f"models/{name}"} for name in ("gemini-pro", "gemini-embedding-001", "gemini-flash-tts")]
    assert listed("gemini", {"data": gemini}) == {"gemini-pro": {}}


def test_ollama_is_asked_what_each_model_can_do(listed):
    assert listed("ollama", {"data": [{"id": name} for name in ABILITIES]}) == {
        "coder:7b": {"uses_tools": True, "sees_images": False, "reasons": True},
        "seer:3b": {"uses_tools": False, "sees_images": True, "reasons": False},
    }
    assert listed("ollama", {"data": None}) == {}
