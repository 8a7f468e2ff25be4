"""OpenAI's Responses, for a client that has nothing stored."""

import secrets
from itertools import groupby

from tests.support.protocols import turns as common
from tests.support.protocols.turns import Call, Text, Thought, halves, text_of, words


def tools(body):
    return [tool["name"] for tool in body.get("tools", [])]


def _is_the_models(item):
    return item.get("role") == "assistant" or item.get("type") in ("reasoning", "function_call")


def messages(body):
    if "instructions" in body:
        yield {"role": "system", "content": body["instructions"]}
    for is_the_models, items in groupby(body["input"], _is_the_models):
        if is_the_models:
            parts = [_part(item) for item in items]
            said = "\n".join(part.text for part in parts if isinstance(part, Text))
            calls = [
                {"id": part.id, "function": {"name": part.name, "arguments": part.arguments}}
                for part in parts
                if isinstance(part, Call)
            ]
            yield {"role": "assistant", "content": said, "tool_calls": calls}
        else:
            for item in items:
                is_result = item.get("type") == "function_call_output"
                yield (
                    {"role": "tool", "tool_call_id": item["call_id"], "content": item["output"]} if is_result else item
                )


def check(body):
    assert body["store"] is False and "previous_response_id" not in body, "the provider is asked to store"
    assert all(tool["strict"] is False for tool in body.get("tools", [])), "strict tools need strict schemas"
    ids = [item["id"] for item in body["input"] if "id" in item]
    assert len(ids) == len(set(ids)), "an item's id is repeated"
    for is_the_models, group in groupby(body["input"], _is_the_models):
        items = list(group)
        if is_the_models:
            assert items[-1].get("type") != "reasoning", "reasoning without its required following item"
            assert len({"id" in item for item in items}) == 1, "reasoning and its items must come with their ids"
            assert "id" not in items[0] or items[0]["type"] == "reasoning", "an item without its required reasoning"


def asks_for_reasoning(body):
    return "effort" in body.get("reasoning", {}) and "reasoning.encrypted_content" in body.get("include", ())


def turns(body):
    return [list(map(_part, items)) for is_the_models, items in groupby(body["input"], _is_the_models) if is_the_models]


def _part(item):
    if item.get("type") == "reasoning":
        assert item.get("encrypted_content") or item.get("content"), "reasoning by its id, of which none is stored"
        return Thought(text_of(item["summary"]), item.get("encrypted_content", ""))
    if item.get("type") == "function_call":
        return Call(item["call_id"], item["name"], item["arguments"])
    return Text(text_of(item["content"]), item.get("phase", ""))


def shape(parts):
    return common.shape(parts, phases=True)


def prefixes(body):
    return [None] * (len(body["input"]) + 1)


def error(message):
    return {"type": "error", "error": {"code": "server_error", "message": message}}


def events(reply, parts):
    yield {"type": "response.created", "response": {"status": "in_progress", "output": []}}
    for index, part in enumerate(parts):
        yield from _item(index, part, reply.refusal)
    response = {"status": "incomplete" if reply.out_of_tokens else "completed"}
    if reply.out_of_tokens:
        response["incomplete_details"] = {"reason": "max_output_tokens"}
    if reply.usage:
        given, made, cached = (*reply.usage, 0)[:3]
        usage = {"input_tokens": given, "output_tokens": made, "input_tokens_details": {"cached_tokens": cached}}
        response["usage"] = usage if reply.cost is None else {**usage, "cost": reply.cost}
    yield {"type": f"response.{response['status']}", "response": response}


def _item(index, part, refusal):
    def event(kind, **rest):
        return {"type": f"response.{kind}", "output_index": index, **rest}

    name = secrets.token_hex(8)
    if isinstance(part, Thought):
        # The encrypted content that an item starts with is not the one that counts.
        item = {"type": "reasoning", "id": f"rs_{name}", "summary": [], "encrypted_content": "unfinished"}
        deltas = [event("reasoning_summary_text.delta", delta=half) for half in halves(part.text)]
        whole = {"summary": [{"type": "summary_text", "text": part.text}], "encrypted_content": part.signature}
    elif isinstance(part, Text):
        item = {"type": "message", "id": f"msg_{name}", "role": "assistant", "content": [], "phase": part.phase}
        deltas = words(part.text, lambda word: event("output_text.delta", delta=word))
        said = {"type": "refusal", "refusal": refusal} if refusal else {"type": "output_text", "text": part.text}
        whole = {"content": [said]}
    else:
        item = {"type": "function_call", "id": f"fc_{name}", "call_id": part.id, "name": part.name, "arguments": ""}
        deltas = [event("function_call_arguments.delta", delta=half) for half in halves(part.arguments)]
        whole = {"arguments": part.arguments}
    yield event("output_item.added", item=item)
    yield from deltas
    yield event("output_item.done", item=item | whole)
