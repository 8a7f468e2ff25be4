import json
import socket
import threading
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from apps.core.models import Job
from apps.core.refusals import Refusal
from apps.llm import editing, limits
from apps.llm.models import Model, Provider
from apps.llm.providers import listings, starting_model
from apps.llm.wire import listing
from tests.support.model import Reply, in_turn
from tests.support.waiting import drain, skip_timers

SEES = {"image_input": {"supported": True}}
PER_MILLION = {"input_tokens": 0.2, "output_tokens": 0.8, "cache_read_tokens": 0.05}
GEMINI = {
    "models": [
        {"name": "models/wide", "inputTokenLimit": 9000, "outputTokenLimit": 2000, "thinking": True},
        {"name": "models/talker", "supportedGenerationMethods": ["bidiGenerateContent"]},
    ]
}
ABILITIES = {"coder:7b": ["completion", "tools", "thinking"], "seer:3b": ["completion", "vision"]}


@pytest.fixture
def listed():
    """What Brabo reads from a server of this kind with this listing."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.answer(GEMINI if "pageSize" in self.path else server.listing)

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


def test_anthropic_lists_how_a_model_thinks(listed):
    yes, no = {"supported": True}, {"supported": False}
    thinking = {**yes, "types": {"adaptive": yes, "enabled": no}}
    abilities = {"thinking": thinking, "effort": {**yes, "low": yes, "high": yes, "max": no, "xhigh": None}}
    assert listed("anthropic", {"data": [{"id": "a", "capabilities": abilities}]}) == {
        "a": {"uses_tools": True, "reasons": True, "thinking_types": ["adaptive"], "efforts": ["low", "high"]}
    }


def test_geminis_sizes_come_from_its_own_api(listed):
    assert listed("gemini", {"data": [{"id": "models/wide"}, {"id": "models/talker"}]}) == {
        "wide": {"context_tokens": 9000, "output_tokens": 2000, "reasons": True}
    }


def test_only_chat_models_are_listed_also_among_those_already_stored(listed, connect):
    chat = ["gpt-6.2-sol", "gpt-5.1-codex", "gpt-5.2-pro", "llama-4-instruct", "oliver-7b"]
    others = ["gpt-image-2", "gpt-realtime", "gpt-audio-mini", "sora-2", "tts-1", "davinci-002", "text-embedding-3"]
    assert list(listed("openai", {"data": [{"id": name} for name in chat + others]})) == chat
    provider = connect(name="my-image-reader").provider
    Model.objects.bulk_create(Model(provider=provider, name=name) for name in chat + others)
    assert {model.name for model in provider.offered.for_chat()} == {"my-image-reader", *chat}


@pytest.mark.parametrize(
    ("kind", "name", "in_list", "is_known"),
    [
        ("anthropic", "claude-haiku-4-5", "claude-haiku-4-5-20251001", True),
        ("anthropic", "claude-opus-4-0", "claude-opus-4-20250514", True),
        ("anthropic", "claude-haiku-latest", "claude-haiku-20251001", True),
        ("openai", "gpt-5.5-2026-04-23", "gpt-5.5", True),
        ("gemini", "models/gemini-pro", "gemini-pro-001", True),
        ("openrouter", "a/coder:nitro", "a/coder", True),
        ("ollama", "Coder", "coder:latest", True),
        ("ollama", "coder", "coder:7b", False),
        ("anthropic", "claude-sonnet-5", "claude-sonnet-5-6", False),
        ("anthropic", "claude-haiku-20240101", "claude-haiku-20251001", False),
    ],
)
def test_an_alias_or_a_dated_name_is_no_false_alarm(kind, name, in_list, is_known):
    provider = Provider(name=kind, kind=kind)
    said = listings.complaint(Model(provider=provider, name=name), [Model(provider=provider, name=in_list)])
    assert said == ("" if is_known else f"{kind} lists no chat model named {name}. The nearest names are: {in_list}.")


def test_the_starting_model_gets_its_listed_sizes_and_typed_ones_stay(scripted, workspace, api, monkeypatch):
    scripted.listing = [{"id": "big-20260101", "max_input_tokens": 1_000_000, "max_tokens": 128_000}]
    for name, value in {**scripted.environment, "BRABO_MODEL": "anthropic:big"}.items():
        monkeypatch.setenv(name, value)
    starting_model.seed_from_environment(workspace.pk)
    assert listings.refresh_at_start() == []
    model = Model.objects.get(name="big")
    assert (limits.context_of(model), limits.output_of(model)) == (1_000_000, 128_000)

    route = f"/api/v1/models/{model.pk}/"
    assert "output size" in api.patch(route, {"output_tokens": "lots"}).data["output_tokens"][0]
    assert api.patch(route, {"output_tokens": "32k", "context_tokens": 1_000_000}).data["output_tokens"] == 32_000
    scripted.listing[0]["max_input_tokens"] = 2_000_000
    Provider.objects.update(listed_at=None)
    listings.refresh_at_start()
    model.refresh_from_db()
    assert (model.context_tokens, model.output_tokens) == (2_000_000, 32_000)


def test_a_silent_provider_is_left_to_a_worker_which_asks_until_it_answers(model, monkeypatch):
    monkeypatch.setattr(listings, "START_SECONDS", 0.05)
    model.listing = [{"id": "scripted", "context_length": 9000}]
    with socket.create_server(("127.0.0.1", 0)) as silent:
        Provider.objects.update(url=f"http://127.0.0.1:{silent.getsockname()[1]}/v1")
        assert listings.refresh_at_start() == []
    drain()
    assert Job.objects.open().get().kind == listings.JOB
    Provider.objects.update(url=model.url)
    skip_timers()
    drain()
    assert Model.objects.get().context_tokens == 9000 and not Job.objects.open()


def test_an_unlisted_model_is_reported_unless_it_answers_all_the_same(model, ask):
    model.listing = [{"id": "other"}]
    assert "no chat model named scripted" in listings.refresh_at_start()[0]
    ask()
    assert listings.refresh_at_start() == []


def test_llama_cpp_answers_to_any_name(model):
    model.listing = [{"id": "weights.gguf", "owned_by": "llamacpp", "meta": {"n_ctx": 8192}}]
    assert listings.refresh_at_start() == []
    assert Model.objects.get(name="scripted").context_tokens == 8192


def test_connecting_a_misspelt_model_gives_the_nearest_names(scripted, owner, workspace):
    scripted.respond = in_turn(Reply("No such model.", status=404))
    with pytest.raises(Refusal, match="nearest names are: scripted"):
        editing.connect(owner, workspace, kind="openai", url=scripted.url, key=scripted.key, model="script")
