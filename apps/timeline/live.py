"""What goes to open pages through Redis. Nothing here is stored, and losing any of it loses nothing."""

import asyncio
import logging
import time
import uuid
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Self

from channels.layers import get_channel_layer

from apps.core import loop
from apps.core.text import storable

log = logging.getLogger(__name__)
COALESCE_SECONDS = 0.02
REPEAT_SECONDS = 2.0
_about_to_wake: set[str] = set()


def session_group(session_id: int) -> str:
    return f"session.{session_id}"


def workspace_group(workspace_id: int) -> str:
    return f"workspace.{workspace_id}"


async def _send(group: str, message: dict[str, Any]) -> None:
    layer = get_channel_layer()
    assert layer
    try:
        await layer.group_send(group, message)
    except Exception as error:
        log.info("A live update was dropped: %s", error)


def event_stored(session_id: int, workspace_id: int | None) -> None:
    _wake(session_group(session_id), "event.stored")
    if workspace_id:
        _wake(workspace_group(workspace_id), "workspace.changed")


def _wake(group: str, news: str) -> None:
    """Tells a group's pages to look. They read what is new from the database, so one message does for a burst."""

    async def shortly() -> None:
        await asyncio.sleep(COALESCE_SECONDS)
        _about_to_wake.discard(group)
        await _send(group, {"type": news})

    if group not in _about_to_wake:
        _about_to_wake.add(group)
        loop.submit(shortly())


class Bubble:
    """One agent's message while it streams: `with Bubble(...) as bubble`. An exception discards it.

    Each update holds the whole text and is repeated while the model pauses, so a late reader misses nothing, and
    a page can drop a bubble whose worker died.
    """

    def __init__(self, session_id: int, agent: str) -> None:
        self.session_id, self.agent = session_id, agent
        self.message_id = uuid.uuid4().hex
        self._started = time.time()
        self._text: str | None = None
        self._ended = False
        self._sender: Future[None] | None = None
        self._changed = asyncio.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        if failure:
            self.discard()
        self._ended = True

    def show(self, text: str) -> None:
        if text and not self._ended:
            self._text = text
            if self._sender:
                loop.call_soon(self._changed.set)
            else:
                self._sender = loop.submit(self._keep_sending())

    def discard(self) -> None:
        self._text, self._ended = None, True
        if self._sender:
            loop.submit(self._update(None))

    async def _keep_sending(self) -> None:
        sent = None
        while self._text and not (self._ended and self._text == sent):
            self._changed.clear()
            sent = self._text
            await self._update(storable(sent))
            await asyncio.sleep(COALESCE_SECONDS)
            with suppress(TimeoutError):
                async with asyncio.timeout(0 if self._ended else REPEAT_SECONDS):
                    await self._changed.wait()

    async def _update(self, text: str | None) -> None:
        bubble = {"message_id": self.message_id, "agent": self.agent, "started": self._started, "text": text}
        await _send(session_group(self.session_id), {"type": "bubble.updated", "bubble": bubble})
