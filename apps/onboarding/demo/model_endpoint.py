"""The scripted model's route, which speaks OpenAI's streaming chat completions."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponseBase, JsonResponse, StreamingHttpResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST
from pydantic import ValidationError

from apps.onboarding.demo import provider, scripted_model

WORD_SECONDS = 0.05


@login_not_required
@csrf_exempt
@require_POST
def completions(request: HttpRequest) -> HttpResponseBase:
    if not constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {provider.key()}"):
        return JsonResponse({"error": "The scripted model answers only Brabo's own tour."}, status=401)
    try:
        asked = scripted_model.Request.model_validate_json(request.body)
    except ValidationError:
        return JsonResponse({"error": "The scripted model reads only chat requests in plain text."}, status=400)
    pause = WORD_SECONDS if asked.model == provider.PACED else 0
    events = _stream(asked, scripted_model.reply_to(asked), pause)
    return StreamingHttpResponse(events, content_type="text/event-stream")


async def _stream(asked: scripted_model.Request, reply: scripted_model.Reply, pause: float) -> AsyncIterator[str]:
    words, turn = re.findall(r"\S+\s*", reply.text), len(asked.messages)
    for word in words:
        yield _event({"content": word})
        await asyncio.sleep(pause)
    for index, (tool, arguments) in enumerate(reply.calls):
        function = {"name": tool, "arguments": json.dumps(arguments)}
        yield _event({"tool_calls": [{"index": index, "id": f"{reply.step}-{turn}-{index}", "function": function}]})
    yield _event({}, "tool_calls" if reply.calls else "stop")
    # Its tokens are words. Without this, Brabo would mark the cost as estimated.
    read = sum(len(message.content.split()) for message in asked.messages)
    yield f"data: {json.dumps({'usage': {'prompt_tokens': read, 'completion_tokens': len(words), 'cost': 0}})}\n\n"
    yield "data: [DONE]\n\n"


def _event(delta: dict[str, Any], finish_reason: str | None = None) -> str:
    return f"data: {json.dumps({'choices': [{'delta': delta, 'finish_reason': finish_reason}]})}\n\n"
