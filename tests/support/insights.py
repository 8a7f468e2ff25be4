"""An agent that needs no repository, and a scripted model for it and for the analysts."""

from apps.agents import control
from apps.agents.roles import Role
from apps.agents.tools.questions import AskPerson
from apps.core.locks import session_lock
from apps.delivery.events import TaskCreated
from apps.projects.models import Agent
from apps.timeline import sessions
from apps.timeline.models import Session
from apps.timeline.record import record
from apps.timeline.vocabulary import Actor
from tests.support.model import Reply, call
from tests.support.waiting import drain

RULE = "Run `make types` before you hand in."
ASK = call("ask_person", questions=[{"question": "Round half up?", "recommended": "Yes"}])
DONE = Reply("It is done.")


class Talker(Role):
    name = "talker"
    prompt = "talker.md"
    tools = (AskPerson,)
    step_cap = 5

    def brief(self):
        return "Talk."

    def unfinished(self, reply):
        return None


def hypothesis(**changes):
    found = {"title": "Stale stubs", "explanation": "The suite failed on them.", "confidence": "high"}
    return {**found, "events": [4], "agent": "ada", "instruction": RULE, **changes}


def report(*hypotheses):
    return call("report_hypotheses", summary="It took one round too many.", hypotheses=list(hypotheses))


def traits(*found):
    return call("record_profile", traits=[dict(zip(("topic", "value", "events"), one, strict=True)) for one in found])


def _copied(by_role):
    return {role: [*items] for role, items in by_role.items()}


class Team:
    """A scripted model's `respond`. Each role gives its replies in turn, and then repeats the last."""

    def __init__(self, owner, project):
        self.owner, self.project = owner, project
        self.replies = {"talker": [DONE], "psychologist": [report(hypothesis())], "anamnesis": [traits()]}
        self.seen = {role: [] for role in self.replies}

    def __call__(self, seen):
        roles = {"report_hypotheses": "psychologist", "record_profile": "anamnesis"}
        role = roles.get(seen.tools[-1], "talker")
        self.seen[role].append(seen)
        reply = self.replies[role].pop(0) if len(self.replies[role]) > 1 else self.replies[role][0]
        return reply(seen) if callable(reply) else reply

    def keep(self):
        """What a stored state holds of it."""
        return _copied(self.replies), _copied(self.seen)

    def resume(self, kept):
        self.replies, self.seen = map(_copied, kept)

    def work(self, *replies, agent="ada", by=None, title="Apply discounts"):
        """A session whose fourth event is the agent's first."""
        self.replies["talker"] = [*replies, DONE]
        session = sessions.create(Session.Kind.TASK, title, self.project.workspace_id, self.project)
        with session_lock(session.pk):
            record(session.pk, TaskCreated(task=0, title=title), Actor.of(by or self.owner))
            control.start(session, Agent.named(self.project.pk, agent, "talker"), "talker", 0, task_id=None)
        drain()
        return session

    def close(self, session, **options):
        control.close_session(session.pk, **options)
        drain()
        session.refresh_from_db()
        return session

    def finished(self, **options):
        return self.close(self.work(**options))

    @property
    def system(self):
        """Of the talker's latest request."""
        return self.seen["talker"][-1].messages[0]["content"]

    def told_next(self, **options):
        self.work(**options)
        return self.system
