import threading

import pytest
from django.db import connection

from apps.core.failures import ModelFailure
from apps.core.leases import LeaseLost
from apps.llm.messages import AssistantMessage, Image, ToolCall, ToolResult, UserMessage
from apps.llm.models import Call, Model
from apps.llm.wire.exchange import IMAGE_TOKENS
from tests.support.model import Reply, call, in_turn


def results(message):
    return [ToolResult(call_id=one.id, name=one.name, text="") for one in message.calls]


def test_a_reply_has_its_text_calls_reasoning_and_label(either, ask):
    either.respond = in_turn(Reply("Let me look.", (("read_file", {"path": "é.py"}, "call_1"),), reasoning="Hmm."))
    reply = ask()
    assert (reply.text, reply.reasoning[0].text, reply.cut_short) == ("Let me look.", "Hmm.", False)
    assert reply.calls == (ToolCall(id="call_1", name="read_file", arguments='{"path": "\\u00e9.py"}'),)
    assert reply.model == f"{either.requests[0].protocol}:scripted"
    assert either.requests[0].tools == ["read_file"] and "Be brief." in either.requests[0].text


def test_text_is_shown_as_it_streams_with_no_connection_held(either, ask):
    go_on, shown = threading.Event(), []
    either.respond = in_turn(Reply("one two", hold=go_on))

    def on_text(text):
        shown.append((text, connection.connection is None))
        go_on.set()

    ask(on_text=on_text)
    assert shown[0] == ("one", True) and shown[-1][0] == "one two"


def test_a_lost_lease_hangs_up_and_the_call_is_still_metered(either, ask, lease):
    either.respond = in_turn(Reply("one two", hold=threading.Event()))
    with pytest.raises(LeaseLost):
        ask(on_text=lambda text: lease.lost.set())
    metered = Call.objects.get()
    assert (metered.outcome, metered.estimated, metered.output_tokens) == ("interrupted", True, 1)
    assert metered.input_tokens > 0


@pytest.mark.parametrize("arguments", ['{"path": "a', '"{\\"path\\": 1}"', "[1]", '{"n": NaN}', "[" * 5000])
def test_malformed_arguments_come_back_as_sent_and_are_replayed_valid(either, ask, arguments):
    either.respond = in_turn(Reply(calls=(("read file<|x|>", arguments), ("", "{}"))), Reply("Sorry."))
    reply = ask()
    assert (reply.calls[0].name, reply.calls[0].arguments) == ("read file<|x|>", arguments)
    assert ask(reply, *results(reply)).text == "Sorry."


def test_missing_and_repeated_ids_are_replaced_also_once_the_first_use_is_trimmed(either, ask):
    either.respond = in_turn(Reply(calls=(("read_file", "{}", "c0"), ("read_file", "{}", "c0"), ("read_file", "", ""))))
    first = ask()
    second = ask(first, *results(first))
    third = ask(second, *results(second))
    ids = [one.id for reply in (first, second, third) for one in reply.calls]
    assert ids[0] == "c0" and len(set(ids)) == 9 and all(ids)
    assert first.calls[2].arguments == "{}"


def test_an_empty_reply_and_foreign_ids_are_replayed_valid(either, ask):
    foreign = AssistantMessage(calls=(ToolCall(id="functions.read_file:0" * 4, name="read_file", arguments="{}"),))
    assert ask(AssistantMessage(text=" "), UserMessage(text="Go on."), foreign, *results(foreign)).text == "Hello."


def test_a_reply_that_hits_the_output_limit_says_so(either, ask):
    either.respond = in_turn(Reply(calls=(("read_file", '{"pa'),), out_of_tokens=True))
    assert ask().cut_short


def test_nul_and_broken_unicode_in_a_reply_can_be_stored(either, ask):
    either.respond = in_turn(Reply("a\0b\ud800", reasoning="\0"))
    assert ask().text == "a␀b\ufffd"


def test_reasoning_in_think_tags_is_not_shown_as_text(model, ask):
    model.respond = in_turn(Reply("<think>Is it so?</think>\n\nYes."))
    reply = ask()
    assert (reply.text, reply.reasoning[0].text) == ("Yes.", "Is it so?")


def test_the_model_can_change_mid_run_across_protocols_and_old_records_keep_their_label(scripted, connect, ask):
    scripted.respond = in_turn(Reply(calls=call("read_file", path="a").calls, reasoning="Secret plan."))
    history = []
    for kind in ("anthropic", "openai", "anthropic"):
        connect(kind)
        reply = ask(*history)
        history += [reply, *results(reply)]
    assert "Secret plan" not in str(scripted.requests[1].body)
    thinking = [turn["content"][0]["type"] for turn in scripted.requests[2].body["messages"][1::2]]
    assert thinking == ["thinking", "tool_use"]
    labels = list(Call.objects.order_by("pk").values_list("model", flat=True))
    assert labels == ["anthropic:scripted", "openai:scripted", "anthropic:scripted"]


@pytest.mark.parametrize("sees", [True, False])
def test_images_go_only_to_a_model_that_can_see(either, ask, sees):
    Model.objects.update(sees_images=sees)
    ask(UserMessage(text="See this.", images=(Image(media_type="image/png", data="UElYRUxT"),)))
    assert ("UElYRUxT" in str(either.requests[0].body)) == sees
    assert ("you cannot see images" in either.requests[0].text) != sees


@pytest.mark.parametrize("sees", [True, False])
def test_a_tools_images_reach_a_model_that_can_see_and_count_as_images(either, ask, sees):
    Model.objects.update(sees_images=sees)
    either.respond = in_turn(Reply(calls=(("read_file", {}), ("read_file", {}))), Reply("A cat.", usage=None))
    reply, picture = ask(), Image(media_type="image/png", data="UElYRUxT" * 10_000)
    first, second = results(reply)
    ask(reply, first.model_copy(update={"images": (picture,)}), second)
    assert str(either.requests[1].body).count(picture.data) == sees
    assert ("you cannot see images" in either.requests[1].results[0]) != sees
    assert Call.objects.latest("pk").input_tokens // IMAGE_TOKENS == sees


def test_a_refusal_shows_its_stated_reason(either, ask):
    either.respond = in_turn(Reply(refusal="This looks like malware."))
    with pytest.raises(ModelFailure, match=r"declined to answer.*“This looks like malware\.”"):
        ask()
