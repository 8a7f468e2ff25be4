"""Runs of an agent that has no task, for the tests that assert only on the run."""

import pytest

from apps.actions import decisions, policies
from apps.actions.models import Action
from apps.agents import control
from apps.agents.models import Run
from apps.core.locks import session_lock
from apps.projects.models import Agent
from tests.support import repos, shop
from tests.support.tinkerer import Tinkerer
from tests.support.waiting import drain


class Tinkering:
    """A run as its person sees it. Each step works off what has become due."""

    def __init__(self, owner, session):
        self.owner, self.session = owner, session

    @property
    def run(self):
        return Run.objects.get(session=self.session)

    @property
    def finished(self):
        """Whether it came to `BLOCK`, the end of its script."""
        return self.run.result == {"blocked": "That is all."}

    @property
    def failure(self):
        run = self.run
        assert run.status == "failed", f"the run is {run.status}"
        return run.failure_origin, run.failure_reason

    def events(self, kind):
        return [event.payload for event in self.session.events.filter(type=kind).order_by("seq")]

    def card(self, kind):
        [card] = Action.objects.pending()
        assert card.kind == kind
        return card

    def approve(self, kind):
        decisions.decide(self.owner, self.card(kind), approve=True)
        drain()

    def deny(self, kind, reason):
        decisions.decide(self.owner, self.card(kind), approve=False, reason=reason)
        drain()

    def resume(self):
        with session_lock(self.session.pk):
            control.resume(self.run)
        drain()


@pytest.fixture
def tinker(owner, project, session, scripts, layout, monkeypatch):
    """Starts a `Tinkerer` with these replies on the sample project's files, and lets it work until it stops."""
    repos.write(layout.workspace, shop.FILES)
    monkeypatch.setattr(Tinkerer, "layout", layout)

    def start_run(replies, go=True, **policy):
        scripts.set(dev=replies)
        if policy:
            policies.configure(owner, project, **policy)
        with session_lock(session.pk):
            control.start(session, Agent.named(project.pk, "ada", Tinkerer.name), Tinkerer.name, 0, task_id=None)
        if go:
            drain()
        return Tinkering(owner, session)

    return start_run
