"""Refuses large request bodies before Django, which would first spool all of one to disk."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from importlib import import_module
from io import BytesIO
from typing import Any

from channels.db import database_sync_to_async
from django.conf import settings
from django.contrib import auth
from django.core.handlers.asgi import ASGIRequest
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request
from rest_framework.settings import api_settings

from apps.timeline import attachment_limits

Message = Mapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[..., Awaitable[None]]
LINGER_SECONDS = 2
UPLOADS = ("/attachments/", "/api/v1/attachments/")
MULTIPART_BYTES = 10_000
SIGNED_OUT = "Nothing was attached, because you are not signed in. Sign in, or send a token that is valid."


def limited(application: Application) -> Application:
    async def guard(scope: dict[str, Any], receive: Receive, send: Send) -> None:
        limit, received = settings.DATA_UPLOAD_MAX_MEMORY_SIZE, 0
        too_large = f"The request is larger than the limit of {limit / 1e6:g} MB, and nothing was saved. Send less."
        if is_upload := scope["path"] in UPLOADS and scope["method"] == "POST":
            limit, too_large = attachment_limits.MOST_BYTES + MULTIPART_BYTES, f"The file {attachment_limits.TOO_LARGE}"

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received <= limit:
                return message
            await _refuse(scope, 413, too_large, send, receive if message.get("more_body") else None)
            return {"type": "http.disconnect"}

        if is_upload and not await _is_signed_in(scope):
            await _refuse(scope, 401, SIGNED_OUT, send, receive)
        elif int(dict(scope["headers"]).get(b"content-length", 0)) > limit:
            await _refuse(scope, 413, too_large, send, receive)
        else:
            await application(scope, counting, send)

    return guard


@database_sync_to_async
def _is_signed_in(scope: dict[str, Any]) -> bool:
    """Whether the headers alone name a user. The view checks again, with the role."""
    request = ASGIRequest(scope, BytesIO())
    if scope["path"].startswith("/api/"):
        ways: list[Any] = list(api_settings.DEFAULT_AUTHENTICATION_CLASSES)
        try:
            return Request(request, authenticators=[way() for way in ways]).user.is_authenticated
        except AuthenticationFailed:
            return False
    key = request.COOKIES.get(settings.SESSION_COOKIE_NAME)
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(key)
    return auth.get_user(request).is_authenticated


async def _refuse(scope: dict[str, Any], status: int, text: str, send: Send, rest: Receive | None) -> None:
    is_api = scope["path"].startswith("/api/")
    body = (json.dumps({"detail": text}) if is_api else text).encode()
    headers = [
        (b"content-type", b"application/json" if is_api else b"text/plain"),
        (b"content-length", b"%d" % len(body)),
        (b"connection", b"close"),
    ]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body, "more_body": True})
    # Closing on a client that is still sending would reset the connection before it had read the answer.
    with suppress(TimeoutError):
        async with asyncio.timeout(LINGER_SECONDS):
            while rest and (await rest()).get("more_body"):
                pass
    await send({"type": "http.response.body"})
