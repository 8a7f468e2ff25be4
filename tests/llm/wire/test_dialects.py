import json

import pytest

from apps.core.failures import ModelFailure
from apps.core.leases import Wait
from apps.llm.calling import calls
from apps.llm.messages import AssistantMessage, Request, ToolCall, ToolResult, ToolSpec, UserMessage
from apps.llm.models import Call, Model
from apps.llm.wire import exchange
from tests.support.model import Reply, in_turn

FOREIGN = [
    AssistantMessage(calls=(ToolCall(id="a", name="read_file", arguments="{}"),), model="other:model"),
    ToolResult(call_id="a", name="read_file", text="ok"),
]


def stream(*pieces, usage=None, finish="stop"):
    chunks = [{"choices": [{"delta": {"tool_calls": [piece]}}]} for piece in pieces]
    chunks.append({"choices": [{"delta": {}, "finish_reason": finish}], "usage": usage})
    return Reply(raw="".join(f"data: {json.dumps(chunk)}\r\n\r\n" for chunk in chunks).encode())


def piece(name, arguments, **rest):
    return {"function": {"name": name, "arguments": arguments}, **rest}


@pytest.mark.parametrize(
    "pieces",
    [
        [piece("a", '{"n": 1}'), piece("b", "{}")],
        [piece("a", '{"n": 1}', index=0, id="x"), piece("b", "", index=0, id="y")],
        [piece("a", '{"n"', index=0, id="x"), piece("a", ": 1}", index=0, id="x"), piece("b", None, index=1)],
        [piece("a", {"n": 1}, index=0), piece("b", {}, index=1)],
        [piece("a", '{"n"', index=0), piece("b", "{", index=1), piece("", ": 1}", index=0), piece("", "}", index=1)],
    ],
    ids=["no index", "one index", "repeated name", "object arguments", "interleaved"],
)
def test_calls_are_told_apart_however_a_server_numbers_them(model, ask, pieces):
    model.respond = in_turn(stream(*pieces))
    assert [(one.name, one.arguments) for one in ask().calls] == [("a", '{"n": 1}'), ("b", "{}")]


def test_gemini_gets_its_signature_back_and_its_hidden_reasoning_is_metered(scripted, connect, ask):
    connect("gemini")
    signed = piece("read_file", "{}", id="b", extra_content={"google": {"thought_signature": "sig"}})
    scripted.respond = in_turn(stream(signed, usage={"prompt_tokens": 9, "completion_tokens": 5, "total_tokens": 44}))
    ask(*FOREIGN, ask(*FOREIGN), ToolResult(call_id="b", name="read_file", text="ok"))
    sent = [one for message in scripted.requests[1].messages for one in message.get("tool_calls", ())]
    signatures = [one["extra_content"]["google"]["thought_signature"] for one in sent]
    assert signatures == ["skip_thought_signature_validator", "sig"]
    assert Call.objects.values_list("output_tokens", "reasoning_tokens").first() == (35, 30)


@pytest.mark.parametrize(
    ("finish", "failure", "words"),
    [
        ("function_call_filter: MALFORMED_FUNCTION_CALL", calls.UnusableReply, "did not run: MALFORMED_FUNCTION_CALL"),
        ("content_filter: PROHIBITED_CONTENT", ModelFailure, "declined to answer.*PROHIBITED_CONTENT"),
    ],
)
def test_a_reply_that_gemini_filtered_is_not_taken_for_an_empty_one(model, ask, finish, failure, words):
    model.respond = in_turn(stream(finish=finish, usage={"prompt_tokens": 9, "completion_tokens": 0}))
    with pytest.raises(failure, match=words):
        ask()
    assert Call.objects.get().input_tokens == 9


def test_the_delay_in_the_body_of_geminis_rate_limit_is_honoured(model, ask):
    body = [{"error": {"code": 429, "message": "Quota exceeded.", "details": [{"retryDelay": "41s"}]}}]
    model.respond = in_turn(Reply(raw=json.dumps(body).encode(), status=429))
    with pytest.raises(Wait, match="Quota exceeded") as waited:
        ask()
    assert 30 < waited.value.seconds <= 41


@pytest.mark.parametrize(("name", "limit"), [("deepseek-chat", 8192), ("deepseek-reasoner", None)])
def test_deepseeks_output_limit_is_raised_and_never_lowered(scripted, connect, ask, name, limit):
    connect("deepseek", name)
    ask()
    assert scripted.requests[0].body.get("max_tokens") == limit


def test_deepseek_gets_a_reasoning_field_even_on_another_models_turn(scripted, connect, ask):
    connect("deepseek")
    ask(*FOREIGN)
    assert scripted.requests[0].messages[2]["reasoning_content"] == ""


@pytest.mark.parametrize(
    ("kind", "name", "marks"), [("anthropic", "x", 3), ("openrouter", "anthropic/x", 2), ("openai", "x", 0)]
)
def test_requests_keep_their_prefix_and_ask_for_caching_where_it_needs_asking(
    scripted, connect, ask, kind, name, marks
):
    connect(kind, name)
    ask()
    ask(*FOREIGN)
    first, second = scripted.requests
    assert second.text.startswith(first.text) and second.body["tools"] == first.body["tools"]
    assert str(second.body).count("cache_control") == marks


def test_thinking_that_is_no_longer_accepted_is_dropped_once_and_later_thinking_is_kept(scripted, connect, ask):
    connect("anthropic")
    stale = Reply(
        "Invalid `signature` in `thinking` block. The block is bound to a different conversation.", status=400
    )
    scripted.respond = lambda seen: stale if "Old idea" in str(seen.body) else Reply("Yes.", reasoning=next(ideas))
    ideas, history = iter(["Old idea", "New idea", "Last idea"]), []
    for _ in range(3):
        history += [ask(*history), UserMessage(text="Go on.")]
    assert len(scripted.requests) == 4 and "New idea" in str(scripted.requests[-1].body)


def test_rules_that_break_a_local_servers_grammar_are_left_out_of_a_schema(either, lease, session):
    short = {"type": "string", "maxLength": 80}
    given = {"pattern": {"anyOf": [{"type": "string", "pattern": "^[^x]*$", "maxLength": 2000}]}, "title": short}
    request = Request("", [UserMessage(text="Go.")], [ToolSpec("find", "Finds.", {"properties": given})])
    calls.complete(lease, request, session=session, agent=None, task_id=None)
    assert str({"pattern": {"anyOf": [{"type": "string"}]}, "title": short}) in str(either.requests[0].body["tools"])


def test_a_reply_without_end_is_stopped_and_marked_as_cut(model, ask):
    model.respond = in_turn(Reply(("x" * 100_000 + " ") * 30))
    reply = ask()
    assert reply.cut_short and len(reply.text) < 1_200_000


@pytest.mark.parametrize(
    ("status", "said"),
    [
        (413, ""),
        (400, "Prompt exceeds max length"),
        (400, "the request exceeds the available context size, try increasing it"),
        (400, "The input token count (9) exceeds the maximum number of tokens allowed (8)."),
        (400, "Please reduce the length of the messages or completion."),
        (429, "Request too large for this model on tokens per min"),
    ],
)
def test_each_wording_of_a_full_context_asks_for_a_smaller_request(model, ask, status, said):
    model.respond = in_turn(Reply(said, status=status))
    with pytest.raises(calls.ContextFull):
        ask()


@pytest.mark.parametrize(
    "said",
    [
        "Invalid request: Your request exceeded model token limit: 131072 (requested: 140000)",
        "Range of input length should be [1, 131072]",
        "This model's maximum prompt length is 131072 but the request contains 537812 tokens.",
    ],
)
def test_the_size_that_a_full_context_names_is_remembered(model, ask, said):
    model.respond = in_turn(Reply(said, status=400))
    with pytest.raises(calls.ContextFull):
        ask()
    assert Model.objects.get().context_tokens == 131_072


def test_comments_keep_a_silent_stream_alive(model, ask, monkeypatch):
    monkeypatch.setattr(exchange, "STALL_SECONDS", 0.5)
    word = b'data: {"choices": [{"delta": {"content": "Hi"}}]}\n\n'
    model.respond = in_turn(Reply(raw=word + b": busy\n\n" * 60 + word + b"data: [DONE]\n\n", delay=0.01))
    assert ask().text == "HiHi" and len(model.requests) == 1


@pytest.mark.parametrize("usage", [{"prompt_tokens": 9, "completion_tokens": 2, "cost": 0.25}, {"cost": 0.25}])
def test_a_reported_cost_is_kept_when_the_stream_has_no_finish_reason(model, ask, usage):
    chunk = {"choices": [{"delta": {"content": "Hi"}, "finish_reason": None}], "usage": usage}
    model.respond = in_turn(Reply(raw=f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode()))
    ask()
    assert Call.objects.get().cost == 250_000
