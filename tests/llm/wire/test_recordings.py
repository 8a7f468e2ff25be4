"""Real providers' replies, served over HTTP in pieces of a few bytes."""

import json
from decimal import Decimal
from pathlib import Path

import pytest

from apps.core.leases import Wait
from apps.llm.calling.calls import ContextFull, UnusableReply
from apps.llm.messages import ToolResult, UserMessage
from apps.llm.models import Call, Provider
from apps.llm.wire.faults import WrongConnection, WrongModel
from tests.support.model import Reply, in_turn

FOLDER = Path(__file__).parents[4] / "shared/data/streams"
INDEX = {one["file"]: one for one in json.loads((FOLDER / "index.json").read_text())} if FOLDER.exists() else {}
pytestmark = pytest.mark.skipif(not INDEX, reason="The recorded streams are not beside the checkout.")
RAISES = {
    "anthropic_401_auth.json": WrongConnection,
    "anthropic_400_context_length.json": ContextFull,
    "deepseek_400_context_length.json": ContextFull,
    "openai_404_unknown_model.json": WrongModel,
    "groq_400_tool_use_failed.json": UnusableReply,
    "openrouter_429_rate_limit.json": Wait,
    "openrouter_error_mid_stream.sse": Wait,
}


@pytest.fixture
def play(scripted, connect):
    def play(file):
        entry = INDEX[file]
        headers = {"Content-Type": entry["content_type"], "Retry-After": 30}
        scripted.respond = in_turn(
            Reply(raw=(FOLDER / file).read_bytes(), status=entry["status"], headers=headers), Reply()
        )
        return connect(entry["provider"])

    return play


@pytest.mark.parametrize("file", INDEX)
def test_a_recording_is_read_as_its_index_says(file, play, ask):
    play(file)
    expected = INDEX[file]["expected"]
    if expected["error"]:
        with pytest.raises(RAISES[file]) as raised:
            ask()
        assert expected["error"]["message"] in str(raised.value)
        assert Provider.objects.get().strikes == (RAISES[file] is Wait)
    else:
        reply = ask()
        assert (reply.text, "".join(part.text for part in reply.reasoning)) == (expected["text"], expected["reasoning"])
        calls = [{"id": one.id, "name": one.name, "arguments": json.loads(one.arguments)} for one in reply.calls]
        assert calls == expected["tool_calls"] and not reply.cut_short
    if usage := expected.get("usage"):
        call = Call.objects.get()
        names = ("input_tokens", "output_tokens", "cached_input_tokens", "reasoning_tokens")
        metered = [call.input_tokens, call.output_tokens, call.cached_tokens, call.reasoning_tokens]
        assert metered == [usage[name] or 0 for name in names] and not call.estimated
        assert call.cost == (None if usage["cost_usd"] is None else Decimal(str(usage["cost_usd"])) * 1_000_000)


@pytest.fixture
def replayed(play, ask, scripted):
    """The recorded turn, as the next request sends it back."""

    def replayed(file):
        play(file)
        reply = ask()
        results = [ToolResult(call_id=one.id, name=one.name, text="ok") for one in reply.calls]
        ask(reply, *results, UserMessage(text="Go on."))
        return next(turn for turn in scripted.requests[1].body["messages"] if turn["role"] == "assistant")

    return replayed


def test_anthropic_gets_its_signed_thinking_back_before_the_call(replayed):
    thinking, use = replayed(file := "anthropic_thinking_tool_call.sse")["content"]
    assert (thinking["thinking"], use["type"]) == (INDEX[file]["expected"]["reasoning"], "tool_use")
    assert f'"signature":"{thinking["signature"]}"' in (FOLDER / file).read_text()


def test_anthropic_gets_its_redacted_thinking_back(replayed):
    *hidden, text = replayed(file := "anthropic_redacted_thinking.sse")["content"]
    assert hidden and text["type"] == "text"
    assert all(f'"data":"{block["data"]}"' in (FOLDER / file).read_text() for block in hidden)


def test_openrouter_gets_its_reasoning_details_back_whole_and_signed(replayed):
    (detail,) = replayed(file := "openrouter_reasoning_tool_call.sse")["reasoning_details"]
    assert detail["text"] == INDEX[file]["expected"]["reasoning"] and detail["signature"]


@pytest.mark.parametrize(
    ("file", "field"), [("deepseek_reasoning.sse", "reasoning_content"), ("groq_reasoning_tool_call.sse", "reasoning")]
)
def test_plain_reasoning_goes_back_in_the_field_that_it_came_in(replayed, file, field):
    assert replayed(file)[field] == INDEX[file]["expected"]["reasoning"]


@pytest.mark.parametrize(
    ("file", "limit"), [("anthropic_400_context_length.json", 200_000), ("deepseek_400_context_length.json", 1_048_565)]
)
def test_the_context_size_that_an_error_names_is_remembered(play, ask, file, limit):
    model = play(file)
    with pytest.raises(ContextFull):
        ask()
    model.refresh_from_db()
    assert model.context_tokens == limit
