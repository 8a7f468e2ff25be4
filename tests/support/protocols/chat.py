"""Chat completions. Reasoning has DeepSeek's form, and must come back as DeepSeek demands."""

from tests.support.protocols.turns import Call, Text, Thought, halves, text_of, words


def tools(body):
    return [tool["function"]["name"] for tool in body.get("tools", [])]


def messages(body):
    return body["messages"]


def check(body):
    for message in body["messages"]:
        if message["role"] == "tool" and isinstance(message["content"], list):
            assert all(part["type"] == "text" for part in message["content"]), "only a user's message holds images"


def asks_for_reasoning(body):
    return True


def turns(body):
    for message in body["messages"]:
        if message["role"] == "assistant":
            thought = [Thought(message["reasoning_content"], "")] if message.get("reasoning_content") else []
            calls = [Call(one["id"], **one["function"]) for one in message.get("tool_calls", ())]
            yield [*thought, Text(text_of(message["content"]), ""), *calls]


def shape(parts):
    return "".join(part.text for part in parts if isinstance(part, Thought))


def prefixes(body):
    return [None] * (len(body["messages"]) + 1)


def error(message):
    return {"error": {"message": message}}


def events(reply, parts):
    def chunk(finish=None, **delta):
        return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    yield chunk(role="assistant", content="")
    if reasoning := shape(parts):
        yield from (chunk(reasoning_content=half) for half in halves(reasoning))
    yield from words(reply.text, lambda word: chunk(content=word))
    if reply.refusal:
        yield chunk(refusal=reply.refusal)
    for index, call in enumerate(part for part in parts if isinstance(part, Call)):
        yield chunk(tool_calls=[{"index": index, "id": call.id, "type": "function", "function": {"name": call.name}}])
        yield from (chunk(tool_calls=[{"index": index, "function": {"arguments": h}}]) for h in halves(call.arguments))
    yield chunk("length" if reply.out_of_tokens else "tool_calls" if reply.calls else "stop")
    if reply.usage:
        given, made, cached = (*reply.usage, 0)[:3]
        usage = {"prompt_tokens": given, "completion_tokens": made, "prompt_tokens_details": {"cached_tokens": cached}}
        yield {"choices": [], "usage": usage if reply.cost is None else {**usage, "cost": reply.cost}}
    yield "[DONE]"
