import pytest

from apps.actions import decisions
from apps.actions.models import Action
from apps.sandbox.egress import admission
from tests.support.waiting import drain


@pytest.fixture
def allow_hosts(owner, monkeypatch):
    """Lets the work go on, as a person would who allows each host some time after its card has come."""
    monkeypatch.setattr(admission, "HOLD_SECONDS", 0.2)

    def work_on():
        drain()
        while card := Action.objects.pending().filter(kind="network_access").first():
            decisions.decide(owner, card, approve=True)
            drain()

    return work_on
