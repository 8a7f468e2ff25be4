"""An agent for tests of the engine. It has the dev agent's tools in a real sandbox, but no task or repository."""

from contextlib import contextmanager

from apps.agents.roles import Role
from apps.agents.tools.checkout import COMMANDS, READING, WRITING
from apps.agents.tools.plan import UpdatePlan
from apps.agents.tools.questions import AskPerson
from apps.delivery.development.dev import ReportBlocked
from apps.repos.checkouts import OpenCheckout
from apps.sandbox import backends
from tests.support.model import call
from tests.support.shop import TITLE

BLOCK = call("report_blocked", reason="That is all.")
"""The reply that ends a script."""


class Tinkerer(Role):
    name = "tinkerer"
    prompt = "tinkerer.md"
    tools = (*COMMANDS, *READING, *WRITING, UpdatePlan, AskPerson, ReportBlocked)
    step_cap = 100
    layout = None
    """Its folders, which the fixture `tinker` sets."""

    def brief(self):
        return f"{TITLE}. Mind the rounding."

    @contextmanager
    def checkout(self):
        with backends.open_sandbox(self.layout, workspace_id=self.run.session.workspace_id, lease=self.lease) as box:
            yield OpenCheckout(box)
