"""A project's agents, and what each does now."""

from dataclasses import dataclass

from django.db.models import OuterRef, Subquery

from apps.agents.events import ToolCalled
from apps.agents.models import Run
from apps.delivery.models import Developer
from apps.planning.roles.pipeline import ORDER
from apps.projects.models import Agent, Project
from apps.timeline.models import Event

STATES = ("working", "waiting", "paused", "idle")
FIRST = {role: place for place, role in enumerate([*(planner.name for planner in ORDER), "foundation", "dev"])}


@dataclass(frozen=True)
class Member:
    agent: Agent
    runs: list[Run]
    """Those that are active. A run's `last_call` is the payload of its latest tool call."""
    developer: Developer | None

    @property
    def paused(self) -> bool:
        return bool(self.developer and self.developer.paused)

    @property
    def state(self) -> str:
        if any(run.status == Run.Status.WORKING for run in self.runs):
            return "working"
        return "paused" if self.paused else "waiting" if self.runs else "idle"


def of(project: Project) -> list[Member]:
    """The project's agents, in the order in which work passes through them."""
    calls = Event.objects.filter(session=OuterRef("session"), actor_name=OuterRef("agent__name"), type=ToolCalled.type)
    active = Run.objects.active().filter(agent__project=project).select_related("session").order_by("-status", "pk")
    runs = list(active.annotate(last_call=Subquery(calls.order_by("-seq").values("data")[:1])))
    developers = Developer.objects.filter(agent__project=project).in_bulk()
    agents = sorted(project.agents.order_by("role", "pk"), key=lambda agent: FIRST.get(agent.role, len(FIRST)))
    return [
        Member(agent, [run for run in runs if run.agent_id == agent.pk], developers.get(agent.pk)) for agent in agents
    ]
