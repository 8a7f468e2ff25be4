"""OpenAI's Responses protocol, against real exchanges and the scripted model."""

import json
from pathlib import Path

import pytest

from apps.core.failures import ModelFailure
from apps.core.leases import Wait
from apps.llm.calling import calls
from apps.llm.messages import MESSAGE, Request, ToolResult, UserMessage
from apps.llm.models import Call, Model, Provider
from apps.llm.wire.exchange import Exchange
from tests.support.model import Reply, in_turn

FOLDER = Path(__file__).parents[4] / "shared/data/responses"
recorded = pytest.mark.skipif(not FOLDER.exists(), reason="The recorded exchanges are not beside the checkout.")
RELEASED_TURN = """{"role": "assistant", "text": "I will look.", "model": "%s", "cut_short": false,
"calls": [{"id": "call_1", "name": "read_file", "arguments": "{}", "signature": null}], "reasons_afresh": false,
"reasoning": [{"text": "Hmm.", "signature": null, "id": "reasoning_content", "provider": "%s"}]}"""


@pytest.fixture
def server(scripted, connect):
    connect("responses")
    return scripted


def stream(*events, **options):
    return Reply(raw="".join(f"data: {json.dumps(event)}\n\n" for event in events).encode(), **options)


def answered(reply):
    """The turn as a transcript gives it back, with its results."""
    stored = MESSAGE.validate_json(reply.model_dump_json())
    return [stored, *(ToolResult(call_id=one.id, name=one.name, text="ok") for one in reply.calls)]


@pytest.mark.parametrize(
    ("kind", "url", "path"),
    [
        ("openai", "https://api.openai.com/v1", "/responses"),
        ("openai", "https://eu.api.openai.com/v1", "/responses"),
        ("openai", "https://api.openai.com.example/v1", "/chat/completions"),
        ("openai", "http://127.0.0.1:8080/v1", "/chat/completions"),
        ("responses", "http://127.0.0.1:8080/v1", "/responses"),
    ],
)
def test_the_prefix_and_the_address_decide_the_protocol(kind, url, path):
    model = Model(provider=Provider(name=kind, kind=kind, url=url), name="any")
    assert path == Exchange(model, Request("", [UserMessage(text="Go.")], []), "").protocol.PATH


@recorded
@pytest.mark.parametrize(
    ("name", "turns"), [("openai_reasoning", 2), ("openai_plain", 2), ("deepseek", 2), ("bedrock", 3)]
)
def test_a_real_exchange_is_read_and_goes_back_as_its_provider_accepted_it(server, ask, name, turns):
    streams = [(FOLDER / f"{name}_{turn}.sse").read_text() for turn in range(1, turns + 1)]
    server.respond = in_turn(*(Reply(raw=text.encode()) for text in streams))
    history, done = [], []
    for text in streams:
        events = [json.loads(line[5:]) for line in text.splitlines() if line.startswith("data: {")]
        sent_before = list(done)
        done += [event["item"] for event in events if event["type"] == "response.output_item.done"]
        history += answered(reply := ask(*history))
        usage, call = events[-1]["response"]["usage"], Call.objects.latest("pk")
        assert (call.input_tokens, call.output_tokens) == (usage["input_tokens"], usage["output_tokens"])
        assert call.cached_tokens == usage["input_tokens_details"]["cached_tokens"] and not call.estimated
        assert call.reasoning_tokens == usage["output_tokens_details"]["reasoning_tokens"]
    assert reply.text == done[-1]["content"][0]["text"] and not reply.calls

    ours, accepted = (
        server.requests[-1].body["input"],
        json.loads((FOLDER / f"{name}_{turns}.request.json").read_text()),
    )
    for field in ("type", "phase", "name"):
        assert [item.get(field) for item in ours] == [item.get(field) for item in accepted["input"]]
    replayed = [item for item in ours[1:] if item["type"] != "function_call_output"]
    for item, original in zip(replayed, sent_before, strict=True):
        assert all(item.get(field) == original.get(field) for field in ("encrypted_content", "summary", "arguments"))
        assert item.get("id", original["id"]) == original["id"]
        assert [part["text"] for part in item.get("content", ())] == [p["text"] for p in original.get("content", ())]


def test_nothing_is_stored_and_a_runs_requests_share_a_cache_key(server, ask, lease, session):
    ask(ask(), UserMessage(text="Go on."))
    calls.complete(lease, Request("", [UserMessage(text="Other.")], []), session=session, agent=None, task_id=None)
    first, second, other = (seen.body for seen in server.requests)
    assert first["prompt_cache_key"] == second["prompt_cache_key"] != other["prompt_cache_key"]
    assert (first["store"], first["instructions"], first["tools"][0]["strict"]) == (False, "Be brief.", False)


def test_a_run_that_began_over_chat_completions_goes_on_under_the_same_label(server, ask):
    old = MESSAGE.validate_json(RELEASED_TURN % ("responses:scripted", "responses:scripted"))
    assert ask(*answered(old)).text == "Hello."
    assert [item.get("type") for item in server.requests[0].body["input"]] == [
        *(None, "message", "function_call", "function_call_output")
    ]


def test_reasoning_that_cannot_be_verified_after_a_change_of_account_is_left_out(server, ask):
    unverified = Reply("The encrypted content for item rs_1 could not be verified.", status=400)
    server.respond = in_turn(Reply(calls=(("read_file", {}),), reasoning="Old idea"), unverified, Reply("Done."))
    assert ask(*answered(ask())).reasons_afresh
    assert "Old idea" not in str(server.requests[-1].body)


def test_a_full_context_reported_inside_the_stream_is_free_and_asks_for_less(server, ask):
    error = {"type": "invalid_request_error", "code": "context_length_exceeded", "message": "Your input is large."}
    server.respond = in_turn(stream({"type": "error", "error": error}))
    with pytest.raises(calls.ContextFull):
        ask()
    assert Call.objects.values_list("input_tokens", "cost").get() == (0, 0)


@pytest.mark.parametrize(
    ("code", "failure", "words"),
    [
        ("invalid_prompt", ModelFailure, "declined to answer.*The cause"),
        ("bio_policy", ModelFailure, "declined to answer.*The cause"),
        ("invalid_image", ModelFailure, "rejected the request.*The cause"),
        ("server_error", Wait, "The cause"),
    ],
)
@pytest.mark.parametrize("flat", [True, False])
def test_a_failed_response_is_waited_out_only_if_waiting_can_help(server, ask, code, failure, words, flat):
    error = {"code": code, "message": "The cause."}
    failed = {"type": "response.failed", "response": {"status": "failed", "error": error}}
    limited = Reply("The cause.", status=429, headers={"Retry-After": 60})
    event = stream({"type": "error", **error} if flat else failed)
    server.respond = in_turn(event, limited if failure is Wait else event)
    with pytest.raises(failure, match=words):
        ask()
