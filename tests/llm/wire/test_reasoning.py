"""Asking each provider to reason, and giving its reasoning back."""

import json
from itertools import product

import pytest

from apps.core.failures import ModelFailure
from apps.llm.messages import MESSAGE, AssistantMessage, Block, Request, ToolResult, UserMessage
from apps.llm.models import Assignment, Call, Model, Provider
from apps.llm.vendors import VENDORS
from apps.llm.wire import reasoning
from apps.llm.wire.exchange import Exchange
from tests.support.model import PROTOCOLS, Reply, in_turn

ADAPTIVE = {"thinking": {"type": "adaptive", "display": "summarized"}}
TWO_CALLS = Reply("Let me look.", (("read_file", {"path": "a"}), ("read_file", {})), reasoning=("One", "Two", "Three"))


@pytest.fixture(autouse=True)
def nothing_learnt(monkeypatch):
    monkeypatch.setattr(reasoning, "_accepted", {})


def sent(label, effort="", text="Go.", **figures):
    kind, name = label.split(":")
    model = Model(provider=Provider(name=kind, kind=kind, url=VENDORS[kind].url or "http://own"), name=name, **figures)
    return json.loads(Exchange(model, Request("", [UserMessage(text=text)], [], effort=effort), "").content)


def budget(tokens):
    return {"thinking": {"type": "enabled", "budget_tokens": tokens}}


def level(effort):
    return {"include": ["reasoning.encrypted_content"], "reasoning": {"effort": effort, "summary": "auto"}}


def gemini(**amount):
    return {"extra_body": {"google": {"thinking_config": {"include_thoughts": True, **amount}}}}


def answered(reply):
    stored = MESSAGE.validate_json(reply.model_dump_json())
    return [stored, *(ToolResult(call_id=one.id, name=one.name, text="ok") for one in reply.calls)]


@pytest.mark.parametrize(
    ("label", "effort", "figures", "expected"),
    [
        ("anthropic:claude-opus-5-5", "", {}, ADAPTIVE),
        ("anthropic:claude-sonnet-4-6", "max", {}, ADAPTIVE | {"output_config": {"effort": "max"}}),
        ("anthropic:next", "max", {"efforts": ["low", "high"]}, ADAPTIVE | {"output_config": {"effort": "high"}}),
        ("anthropic:next", "low", {"efforts": []}, ADAPTIVE),
        ("anthropic:next", "low", {"thinking_types": ["enabled"]}, budget(2048)),
        ("anthropic:claude-haiku-4-5-20251001", "", {}, budget(10_000)),
        ("anthropic:claude-sonnet-4-20250514", "max", {"output_tokens": 8000}, budget(4000)),
        ("anthropic:claude-3-5-haiku", "high", {}, {}),
        ("openai:gpt-5.4", "", {}, level("medium")),
        ("openai:gpt-6-sol", "max", {}, level("max")),
        ("openai:gpt-4.1", "high", {}, {}),
        ("responses:my-deployment", "low", {}, level("low")),
        ("openrouter:a/b", "", {}, {"reasoning": {"enabled": True}}),
        ("openrouter:a/b", "high", {}, {"reasoning": {"effort": "high"}}),
        ("openrouter:a/b", "high", {"reasons": False}, {}),
        ("gemini:gemini-3.5-flash", "", {}, gemini()),
        ("gemini:gemini-3.5-flash", "max", {}, gemini(thinking_level="high")),
        ("gemini:gemini-2.5-flash-lite", "", {}, gemini(thinking_budget=-1)),
        ("deepseek:deepseek-v4-pro", "max", {}, {"thinking": {"type": "enabled"}, "reasoning_effort": "max"}),
        ("ollama:qwen3", "", {}, {}),
        ("groq:openai/gpt-oss-120b", "low", {}, {"reasoning_effort": "low"}),
        ("compatible:own", "", {}, {}),
    ],
)
def test_each_provider_is_asked_in_its_own_form(label, effort, figures, expected):
    usual = ("model", "stream", "stream_options", "messages", "input", "store", "prompt_cache_key", "max_tokens")
    assert {key: value for key, value in sent(label, effort, **figures).items() if key not in usual} == expected


def test_the_output_limit_is_the_models_own_as_far_as_the_context_has_room():
    figures = {"context_tokens": 200_000, "output_tokens": 128_000}
    assert sent("anthropic:claude-opus-5", **figures)["max_tokens"] == 128_000
    assert 20_000 < sent("anthropic:claude-opus-5", text="abc" * 150_000, **figures)["max_tokens"] <= 50_000
    assert "max_tokens" not in sent("openrouter:a/b", **figures)


@pytest.mark.parametrize(
    ("label", "field"),
    [("openai:gpt-6", "max_output_tokens"), ("compatible:gpt-6", "max_completion_tokens"), ("groq:x", "max_tokens")],
)
def test_an_output_limit_that_a_person_set_is_always_sent(label, field):
    assert sent(label, output_tokens=5000, edited=["output_tokens"])[field] == 5000


def test_a_model_gets_the_nearest_level_that_it_takes_and_is_asked_wrongly_only_once(scripted, connect, ask):
    def respond(seen):
        asked = seen.body["reasoning"]
        if "summary" in asked:
            return Reply("Your organization must be verified to generate reasoning summaries.", status=400)
        unsupported = Reply(f"Unsupported value for 'reasoning.effort': '{asked['effort']}'.", status=400)
        return Reply("Yes.") if asked["effort"] == "high" else unsupported

    connect("responses")
    Assignment.objects.update(effort="max")
    scripted.respond = respond
    assert (ask().text, ask().text) == ("Yes.", "Yes.")
    assert [seen.body["reasoning"]["effort"] for seen in scripted.requests] == ["max", "max", "xhigh", "high", "high"]
    assert list(Call.objects.values_list("outcome", flat=True)) == ["answered"] * 2


@pytest.mark.parametrize("said", ["Bad request.", "Expected `thinking` or `redacted_thinking`, but found `tool_use`."])
def test_a_rejection_that_does_not_blame_the_model_turns_reasoning_off_for_one_call(scripted, connect, ask, said):
    connect("anthropic", "claude-scripted")
    scripted.respond = in_turn(Reply(said, status=400), Reply("Yes."))
    ask(), ask()
    assert ["thinking" in seen.body for seen in scripted.requests] == [True, False, True]


def test_a_request_that_is_rejected_with_and_without_reasoning_fails_with_the_providers_words(scripted, connect, ask):
    connect("responses")
    scripted.respond = in_turn(Reply("The image is broken.", status=400))
    with pytest.raises(ModelFailure, match="The image is broken"):
        ask()
    assert len(scripted.requests) == 2 and Call.objects.get().cost == 0


@pytest.mark.parametrize("kind", ["anthropic", "responses"])
def test_thinking_text_and_calls_go_back_in_the_order_in_which_they_came(scripted, connect, ask, kind):
    connect(kind)
    scripted.respond = in_turn(TWO_CALLS)
    ask(*answered(ask()))
    (turn,) = scripted.requests[1].wire.turns(scripted.requests[1].body)
    assert [type(part).__name__ for part in turn] == ["Thought", "Text", "Thought", "Call", "Thought", "Call"]


@pytest.mark.parametrize(("text", "expected"), [("One.\n\nTwo\n\n.", ["One.", "Two\n\n."]), ("Cut", ["Cut"])])
def test_several_texts_come_apart_again_unless_they_were_shortened(text, expected):
    message = AssistantMessage(text=text, blocks=(Block(kind="text", length=4), Block(kind="text", length=6)))
    assert [part for _, part in message.in_order()] == expected


@pytest.mark.parametrize(
    ("kind", "damage"),
    [*product(PROTOCOLS, ["missing", "changed"]), ("anthropic", "reordered"), ("responses", "reordered")],
)
def test_the_scripted_model_refuses_reasoning_that_does_not_come_back_as_it_went(scripted, connect, ask, kind, damage):
    connect(kind)
    scripted.respond = in_turn(TWO_CALLS)
    reply = ask()
    changed = MESSAGE.validate_json(reply.model_dump_json().replace("One", "Other")).reasoning
    update = {"missing": {"reasoning": ()}, "changed": {"reasoning": changed}, "reordered": {"blocks": ()}}[damage]
    with pytest.raises(ModelFailure, match="objects"):
        ask(*answered(reply.model_copy(update=update)))
    assert "reasoning" in scripted.faults[0]
    scripted.faults.clear()


@pytest.mark.parametrize("kind", ["openai", "anthropic", "responses"])
def test_a_run_goes_on_thinking_after_its_history_is_shortened_and_cut(scripted, connect, ask, kind):
    connect(kind, "claude-scripted")
    scripted.thinks, scripted.respond = True, in_turn(Reply("Let me look.", (("read_file", {"path": "a"}),)))
    history = []
    for step in range(8):
        if step == 3:
            short = history[0].calls[0].model_copy(update={"arguments": "{}"})
            history[0] = history[0].model_copy(update={"calls": (short,)})
        if step == 6:
            del history[:4]
        history += answered(ask(*history))
    assert history[-4].reasoning[0].text in str(scripted.requests[-1].body)
    assert len(scripted.requests) == (10 if kind == "anthropic" else 8)


def test_a_turn_that_ran_out_of_tokens_while_thinking_can_be_replayed(either, ask):
    either.respond = in_turn(Reply(reasoning="On and on", out_of_tokens=True), Reply("Done."))
    assert ask(ask(), UserMessage(text="Go on.")).text == "Done."


def test_geminis_thoughts_are_not_shown_as_text(model, ask):
    model.respond = in_turn(Reply("<thought>Is it so?</thought>Yes."))
    reply = ask()
    assert (reply.text, reply.reasoning[0].text) == ("Yes.", "Is it so?")
