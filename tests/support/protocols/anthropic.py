"""Anthropic's messages. As with its current models, thinking is bound to everything that came before it."""

import json

from tests.support.protocols.turns import NAME, Call, Text, Thought, digest, halves, shape, text_of, words

__all__ = ["shape"]


def tools(body):
    return [tool["name"] for tool in body.get("tools", [])]


def messages(body):
    if "system" in body:
        yield {"role": "system", "content": text_of(body["system"])}
    for turn in body["messages"]:
        calls = []
        for block in turn["content"]:
            if block["type"] == "tool_use":
                function = {"name": block["name"], "arguments": json.dumps(block["input"])}
                calls.append({"id": block["id"], "function": function})
            elif block["type"] == "tool_result":
                yield {"role": "tool", "tool_call_id": block["tool_use_id"], "content": block["content"]}
            elif block["type"] == "text" and turn["role"] == "user":
                yield {"role": "user", "content": block["text"]}
        if turn["role"] == "assistant":
            yield {"role": "assistant", "content": text_of(turn["content"]), "tool_calls": calls}


def check(body):
    thinking = body.get("thinking", {})
    assert body["max_tokens"] > 0
    assert thinking.get("type") != "enabled" or 1024 <= thinking["budget_tokens"] < body["max_tokens"], "a bad budget"
    for turn in body["messages"]:
        assert "thinking" not in turn["content"][-1]["type"], "a turn ends with thinking"
        for block in turn["content"]:
            assert block["type"] != "text" or block["text"].strip(), "an empty text block"
            assert block["type"] != "tool_use" or NAME.fullmatch(block["id"]), "a call's id is invalid"


def asks_for_reasoning(body):
    return body.get("thinking", {}).get("type") in ("adaptive", "enabled")


def turns(body):
    return [[_part(block) for block in turn["content"]] for turn in body["messages"] if turn["role"] == "assistant"]


def _part(block):
    if block["type"] == "tool_use":
        return Call(block["id"], block["name"], json.dumps(block["input"]))
    if block["type"] == "text":
        return Text(block["text"], "")
    return Thought(block.get("thinking", ""), block.get("signature") or block["data"])


def prefixes(body):
    """A digest of all that comes before each of the assistant's turns, and before the next."""
    found, so_far = [], digest([text_of(body.get("system")), body.get("tools")])
    for turn in body["messages"]:
        if turn["role"] == "assistant":
            found.append(so_far)
        so_far = digest([so_far, [{**block, "cache_control": None} for block in turn["content"]]])
    return [*found, so_far]


def error(message):
    return {"type": "error", "error": {"message": message}}


def events(reply, parts):
    given, made, cached = (*(reply.usage or (0, 0)), 0)[:3]
    usage = {"input_tokens": given - cached, "cache_read_input_tokens": cached}
    yield {"type": "message_start", "message": {"role": "assistant", "content": [], "usage": usage}}
    for index, part in enumerate(parts):
        yield from _block(index, part)
    ending = {"stop_reason": "max_tokens" if reply.out_of_tokens else "tool_use" if reply.calls else "end_turn"}
    if reply.refusal:
        ending = {"stop_reason": "refusal", "stop_details": {"type": "refusal", "explanation": reply.refusal}}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": made}}
    yield {"type": "message_stop"}


def _block(index, part):
    def start(**block):
        return {"type": "content_block_start", "index": index, "content_block": block}

    def delta(**change):
        return {"type": "content_block_delta", "index": index, "delta": change}

    if isinstance(part, Thought):
        yield start(type="thinking", thinking="")
        yield delta(type="thinking_delta", thinking=part.text)
        yield delta(type="signature_delta", signature=part.signature)
    elif isinstance(part, Text):
        yield start(type="text", text="")
        yield from words(part.text, lambda word: delta(type="text_delta", text=word))
    else:
        yield start(type="tool_use", id=part.id, name=part.name, input={})
        yield from (delta(type="input_json_delta", partial_json=half) for half in halves(part.arguments))
    yield {"type": "content_block_stop", "index": index}
