"""A page's two sockets: one says that a workspace changed, and one carries a session's thread.

Redis only wakes them. They also look at the database every few seconds, so a lost message only delays.
"""

import asyncio
import logging
import time
from contextlib import suppress
from typing import Any, cast
from urllib.parse import parse_qs

from channels.auth import AuthMiddlewareStack
from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer, AsyncWebsocketConsumer
from channels.routing import URLRouter
from django.conf import settings
from django.urls import path, re_path
from uvicorn.protocols.utils import ClientDisconnected

from apps.accounts import access
from apps.accounts.models import User
from apps.timeline import live, rendering
from apps.timeline.models import Session

log = logging.getLogger(__name__)
LOOK_SECONDS = 3.0
Message = dict[str, Any]


class PageSocket(AsyncJsonWebsocketConsumer):
    """A socket that is open only to Brabo's own pages, and only while the person is signed in and a member."""

    sender: asyncio.Task[None] | None = None
    after: int | None = None
    """How many events the page has, which it first says in `?after=`."""

    def subscriptions(self) -> list[str]:
        """The groups to listen to. There are none for someone who may not listen."""
        raise NotImplementedError

    async def catch_up(self) -> None:
        raise NotImplementedError

    async def connect(self) -> None:
        self.user = cast(User, self.scope["user"])
        self.woken = asyncio.Event()
        for after in parse_qs(self.scope["query_string"].decode("latin-1")).get("after", ()):
            if not (after.isdecimal() and len(after) < 19):
                await self.close()
                return
            self.after = int(after)
        # Cookies are shared between the ports of one host, so the port must match too.
        headers = {name: value.decode("latin-1") for name, value in self.scope["headers"]}
        own = [*(f"{scheme}://{headers.get(b'host')}" for scheme in ("http", "https")), *settings.CSRF_TRUSTED_ORIGINS]
        self.groups = await self.allowed_groups() if headers.get(b"origin") in own else []
        if not self.groups:
            await self.close()
            return
        for group in self.groups:
            await self.channel_layer.group_add(group, self.channel_name)
        await self.accept()
        self.sender = asyncio.create_task(self.keep_sending())

    async def disconnect(self, code: int) -> None:
        if self.sender:
            self.sender.cancel()

    async def receive(self, *frame: Any, **parts: Any) -> None:
        """Pages act through HTTP. The server lets large messages in for previews, so the first ends the socket."""
        await self.close()

    @database_sync_to_async
    def allowed_groups(self) -> list[str]:
        login = self.scope["session"]
        # A new password signs a person's other browsers out, though their sessions' rows remain.
        active = User.objects.filter(pk=self.user.pk, is_active=True, password=getattr(self.user, "password", ""))
        signed_in = login.session_key and login.exists(login.session_key) and active.exists()
        return self.subscriptions() if signed_in else []

    async def keep_sending(self) -> None:
        """Sends in rounds. What arrives during one goes together in the next, so a slow reader builds no backlog."""
        try:
            while await self.allowed_groups() == self.groups:
                look_again = time.monotonic() + LOOK_SECONDS
                while time.monotonic() < look_again:
                    self.woken.clear()
                    await self.catch_up()
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self.woken.wait(), LOOK_SECONDS)
        except ClientDisconnected:
            return
        except Exception:
            log.exception("A page's socket failed. The page connects again.")
        with suppress(ClientDisconnected):
            await self.close()


class WorkspaceSocket(PageSocket):
    """Says "changed" whenever the person's workspaces have another number of events than the page has."""

    def subscriptions(self) -> list[str]:
        return [live.workspace_group(workspace.pk) for workspace in access.workspaces_of(self.user)]

    async def workspace_changed(self, message: Message) -> None:
        self.woken.set()

    async def catch_up(self) -> None:
        if (count := await self.count_events()) != self.after:
            self.after = count
            await self.send_json({"type": "changed"})

    @database_sync_to_async
    def count_events(self) -> int:
        return Session.objects.visible_to(self.user).count_events()


class ThreadSocket(PageSocket):
    """Sends the events after the number in `?after=`, then each new one, and the bubbles of agents who speak."""

    after: int = 0

    async def connect(self) -> None:
        self.session_id: int = self.scope["url_route"]["kwargs"]["pk"]
        self.bubbles: dict[str, Message] = {}
        self.look_at = 0.0
        """Until then, a bubble's update is no reason to ask the database for events."""
        await super().connect()

    def subscriptions(self) -> list[str]:
        member = Session.objects.visible_to(self.user).filter(pk=self.session_id).exists()
        return [live.session_group(self.session_id)] if member else []

    async def event_stored(self, message: Message) -> None:
        self.look_at = 0.0
        self.woken.set()

    async def bubble_updated(self, message: Message) -> None:
        self.bubbles[message["bubble"]["message_id"]] = message["bubble"]
        self.woken.set()

    async def catch_up(self) -> None:
        bubbles, self.bubbles = self.bubbles, {}
        if not bubbles or time.monotonic() > self.look_at:
            self.look_at = time.monotonic() + LOOK_SECONDS
            while unsent := await self.unsent_events():
                self.after = unsent.last
                await self.send_json({"type": "events", "last": unsent.last, "html": unsent.html})
        for bubble in bubbles.values():
            text = bubble.pop("text")
            html = text and await asyncio.to_thread(rendering.bubble, bubble["message_id"], bubble["agent"], text)
            await self.send_json({"type": "bubble", **bubble, "html": html})

    @database_sync_to_async
    def unsent_events(self) -> rendering.Stretch | None:
        if not (session := Session.objects.filter(pk=self.session_id, last_seq__gt=self.after).first()):
            return None
        return rendering.stretch(session, self.user, self.after, min(session.last_seq, self.after + rendering.PAGE))


class NoSuchSocket(AsyncWebsocketConsumer):
    async def connect(self) -> None:
        await self.close()


routes: list[Any] = [
    path("ws/workspace/", cast(Any, WorkspaceSocket.as_asgi())),
    path("ws/sessions/<int:pk>/", cast(Any, ThreadSocket.as_asgi())),
    re_path("", cast(Any, NoSuchSocket.as_asgi())),
]
application = AuthMiddlewareStack(URLRouter(routes))
