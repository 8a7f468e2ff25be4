"""The sockets, through a real server and a real WebSocket client."""

import asyncio
import json

import pytest
import redis
from django.conf import settings
from django.test import Client
from uvicorn.protocols.utils import ClientDisconnected
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from apps.accounts.models import Membership, User
from apps.timeline import live, sessions, sockets
from apps.timeline.live import Bubble
from apps.timeline.models import Event, Session
from tests.support.polling import wait_for


@pytest.fixture(autouse=True)
def quick_looks(monkeypatch):
    monkeypatch.setattr(sockets, "LOOK_SECONDS", 0.2)


@pytest.fixture
def browser_of(site):
    def make(user):
        client = Client()
        if user:
            client.force_login(user)

        def open_socket(path, origin=site):
            cookies = {"Cookie": client.cookies.output(attrs=[], header="", sep=";").strip()}
            return connect(site.replace("http", "ws") + path, origin=origin, additional_headers=cookies, proxy=None)

        client.open_socket = open_socket
        return client

    return make


@pytest.fixture
def thread(browser_of, owner, session):
    """A socket that is known to be listening."""
    sessions.say(owner, session, "Hello")
    with browser_of(owner).open_socket(f"/ws/sessions/{session.pk}/") as socket:
        receive(socket)
        yield socket


def receive(socket):
    return json.loads(socket.recv(timeout=20))


def test_a_client_resumes_after_the_number_it_names(browser_of, owner, session):
    for word in ("alpha", "beta"):
        sessions.say(owner, session, word)
    with browser_of(owner).open_socket(f"/ws/sessions/{session.pk}/?after=1") as socket:
        missed = receive(socket)
        sessions.say(owner, session, "gamma")
        new = receive(socket)
    assert (missed["last"], "alpha" in missed["html"], "beta" in missed["html"]) == (2, False, True)
    assert (new["last"], "beta" in new["html"], "gamma" in new["html"]) == (3, False, True)


def test_an_event_arrives_although_redis_never_told_of_it(thread, session):
    Event.objects.create(session=session, seq=2, type="person_message", actor_name="Ada", data={"text": "Unannounced"})
    Session.objects.filter(pk=session.pk).update(last_seq=2)
    assert "Unannounced" in receive(thread)["html"]


def test_bubbles_flow_again_after_redis_drops_its_listeners(thread, session, monkeypatch):
    monkeypatch.setattr(live, "REPEAT_SECONDS", 0.1)
    with redis.from_url(settings.REDIS_URL) as server:
        assert server.client_kill_filter(_type="pubsub")
    with Bubble(session.pk, "dev-1") as bubble:
        bubble.show("Still here")
        assert "Still here" in receive(thread)["html"]


def test_a_bubble_names_its_agent_and_ends_with_the_last_words(thread, session):
    with Bubble(session.pk, "dev-1") as bubble:
        bubble.show("One")
        first = receive(thread)
        bubble.show("One two")
        bubble.show("One two three")
    assert first["agent"] == "dev-1" and "dev-1" in first["html"]
    while "One two three" not in receive(thread)["html"]:
        pass


def test_a_failed_call_discards_its_bubble(thread, session):
    with pytest.raises(TimeoutError), Bubble(session.pk, "dev-1") as bubble:
        bubble.show("Half a")
        receive(thread)
        raise TimeoutError
    last = receive(thread)
    assert (last["message_id"], last["html"]) == (bubble.message_id, None)


def test_the_workspace_socket_tells_of_a_change(browser_of, owner, session):
    with browser_of(owner).open_socket("/ws/workspace/") as socket:
        receive(socket)
        sessions.activate(session.pk)
        assert receive(socket) == {"type": "changed"}


def test_the_workspace_socket_is_silent_until_there_is_more_than_the_page_has(browser_of, owner, session):
    seen = Session.objects.count_events()
    with browser_of(owner).open_socket(f"/ws/workspace/?after={seen}") as socket:
        with pytest.raises(TimeoutError):
            socket.recv(timeout=0.3)
        sessions.activate(session.pk)
        assert receive(socket) == {"type": "changed"}


@pytest.mark.parametrize("origin", [None, "null", "http://127.0.0.1", "http://127.0.0.1:1", "https://example.com"])
def test_a_page_from_another_origin_is_refused(browser_of, owner, session, origin):
    for path in ("/ws/workspace/", f"/ws/sessions/{session.pk}/"):
        with pytest.raises(InvalidStatus, match="403"):
            browser_of(owner).open_socket(path, origin).close()


def test_strangers_and_the_signed_out_are_refused(browser_of, session):
    for user in (None, User.objects.create_user("stranger")):
        for path in ("/ws/workspace/", f"/ws/sessions/{session.pk}/"):
            with pytest.raises(InvalidStatus, match="403"):
                browser_of(user).open_socket(path).close()


def test_a_wrong_address_is_refused(browser_of, owner, session):
    for path in ("/ws/nothing/", f"/ws/sessions/{session.pk}/?after=soon", f"/ws/sessions/{10**30}/"):
        with pytest.raises(InvalidStatus, match="403"):
            browser_of(owner).open_socket(path).close()


def test_a_socket_that_is_sent_anything_is_closed(browser_of, owner):
    with browser_of(owner).open_socket("/ws/workspace/") as socket:
        receive(socket)
        socket.send("x" * 100_000)
        with pytest.raises(ConnectionClosed):
            receive(socket)


def test_a_page_at_the_public_address_is_let_in_whatever_host_the_proxy_sends(browser_of, owner, settings):
    settings.CSRF_TRUSTED_ORIGINS = ["https://brabo.example.com"]
    with browser_of(owner).open_socket("/ws/workspace/", "https://brabo.example.com") as socket:
        assert receive(socket) == {"type": "changed"}


@pytest.mark.parametrize(
    "leave",
    [
        lambda client: client.logout(),
        lambda client: Membership.objects.all().delete(),
        lambda client: User.objects.update(password="changed in another browser"),
    ],
)
def test_an_open_socket_closes_when_its_person_signs_out_or_is_removed(browser_of, owner, session, leave):
    client = browser_of(owner)
    with client.open_socket(f"/ws/sessions/{session.pk}/") as socket:
        leave(client)
        with pytest.raises(ConnectionClosed):
            receive(socket)


def test_a_page_that_closes_while_it_is_being_told_something_logs_nothing(browser_of, owner, monkeypatch, caplog):
    ended = []

    async def tell_until_it_fails(self):
        self.sender = None  # So that the send meets the closed socket before the close cancels it.
        try:
            while True:
                await self.send_json({"type": "changed"})
                await asyncio.sleep(0.01)
        except ClientDisconnected:
            asyncio.current_task().add_done_callback(ended.append)
            raise

    monkeypatch.setattr(sockets.WorkspaceSocket, "catch_up", tell_until_it_fails)
    with browser_of(owner).open_socket("/ws/workspace/") as socket:
        receive(socket)
    wait_for("the sender to end", lambda: ended)
    assert not ended[0].exception() and not [record for record in caplog.records if record.exc_info]
