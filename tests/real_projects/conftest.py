import threading

import pytest
from django.db import connection

from apps.actions import decisions
from apps.actions.models import Action
from apps.sandbox.egress import admission
from tests.support.waiting import drain


def host_card():
    return Action.objects.pending().filter(kind="network_access").first()


@pytest.fixture
def allow_hosts(owner):
    """Lets the work go on, as a person would who allows each host while its connection is still held."""

    def answer(done):
        while not done.wait(admission.POLL_SECONDS):
            if card := host_card():
                decisions.decide(owner, card, approve=True)
            connection.close()

    def work_on():
        person = threading.Thread(target=answer, args=[done := threading.Event()])
        person.start()
        try:
            drain()
        finally:
            done.set()
            person.join()

    return work_on


@pytest.fixture
def allow_hosts_late(owner, monkeypatch):
    """The same for a person who answers only after the set-up has failed for want of the host, so it runs again."""
    monkeypatch.setattr(admission, "HOLD_SECONDS", 0.2)

    def work_on():
        drain()
        while card := host_card():
            decisions.decide(owner, card, approve=True)
            drain()

    return work_on
