"""The Psychologist reads a finished session, and proposes why it went as it did."""

import inspect
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from apps.agents import control
from apps.agents.models import Run
from apps.agents.roles import ROLES, Role
from apps.agents.tools.database import Lookup
from apps.agents.tools.interface import Output, Tool, ToolContext, ToolError
from apps.core.leases import Lease, Wait
from apps.core.text import head_and_tail
from apps.delivery.models import Task
from apps.insights import budgets, instructions, session_events
from apps.insights.models import Analysis, Hypothesis
from apps.llm.providers import choice
from apps.projects import agent_roles
from apps.projects.agent_roles import AgentRole, Area
from apps.projects.models import Agent
from apps.sandbox.interface import OUTPUT_LIMIT
from apps.timeline.models import Event, Session

LIGHT, HEAVY = ("psychologist", "psychologist"), ("psychologist-heavy", "psychologist_heavy")
"""Each is an agent's name and role. They are two agents so that each has a model choice of its own."""
agent_roles.declare(HEAVY[1], AgentRole(Area.POSTMORTEMS))
IN_FULL, IN_OUTLINE = 20, 150
OUTLINE_LIMIT = 40_000
EARLIER = 30


class ReadEvents(Lookup):
    """Gives a stretch of the session's events: up to 20 in full, and up to 150 as one line each."""

    name = "read_events"
    reads = (Event, Session)

    first: int = Field(ge=1, le=10**9)
    last: int = Field(ge=1, le=10**9)

    def look(self, project_id: int, subject: int) -> str:
        stretch = session_events.events(project_id, subject).filter(seq__range=(self.first, self.last))
        if not (shown := list(stretch[:IN_OUTLINE])):
            raise ToolError(f"The session has no events from {self.first} to {self.last}.")
        return session_events.in_full(shown, OUTPUT_LIMIT) if len(shown) <= IN_FULL else session_events.outline(shown)


class Draft(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, str_strip_whitespace=True)

    title: str = Field(min_length=1, max_length=150)
    """The cause, in one plain sentence."""
    explanation: str = Field(min_length=1, max_length=2000)
    """What happened, what it cost, and why you think that this was the cause."""
    events: list[int] = Field(min_length=1, max_length=10)
    """The numbers of the events that show it."""
    confidence: Literal["low", "medium", "high"]
    agent: str
    """The name of the agent whose instructions should change."""
    instruction: str = Field(min_length=1, max_length=1000)
    """What to tell that agent from now on, addressed to it."""
    replaces: str = ""
    """To reword or correct one of the project's instructions for it: that passage, exactly."""


class ReportHypotheses(Tool):
    """Hands in your findings, and ends your work. An empty list is a good result for a session that went well."""

    name = "report_hypotheses"
    finishes = True

    summary: str = Field(min_length=1, max_length=2000)
    """How the session went, in two or three sentences, with any cause that no instruction could cure."""
    hypotheses: list[Draft] = Field([], max_length=5)

    def perform(self, context: ToolContext) -> Output:
        project_id, session_id = context.run.agent.project_id, context.run.subject
        numbers = set(session_events.events(project_id, session_id).values_list("seq", flat=True))
        agents = {agent.name: agent for agent in _agents_of(session_id)}
        for draft in self.hypotheses:
            if unknown := sorted(set(draft.events) - numbers):
                raise ToolError(f"Nothing was stored. This session has no event {unknown[0]}. Cite only what you read.")
            if draft.agent not in agents:
                raise ToolError(f"Nothing was stored. The agents of this session are: {', '.join(agents)}.")
            if draft.replaces not in instructions.in_force(agents[draft.agent]).text:
                raise ToolError(f"Nothing was stored. `replaces` must quote the project's words for {draft.agent}.")
        return Output("Stored.", result=self.model_dump())


class Psychologist(Role):
    """Its run is in the analysis's own session, and its subject is the session that it reads."""

    name = "psychologist"
    area = Area.OVERSIGHT
    prompt = "psychologist.md"
    tools = (ReadEvents, ReportHypotheses)
    step_cap = 12

    def check_limits(self) -> None:
        budgets.check(self.run.session.traced)

    def brief(self) -> str:
        project_id, session_id = self.run.agent.project_id, self.run.subject
        model = choice.choose(self.run.session, self.run.agent)
        # A byte for each token of the context is about a third of it.
        room = min(model.context_tokens, OUTLINE_LIMIT) if model else OUTLINE_LIMIT
        task = Task.objects.filter(session=session_id).first()
        roles = Run.objects.filter(session=session_id, role__in=ROLES).order_by("role").values_list("role", flat=True)
        return self.render(
            "psychologist_brief.md",
            session=Session.objects.get(pk=session_id),
            asked=head_and_tail("\n".join([task.description, *task.criteria]).strip(), room // 5) if task else "",
            outline=head_and_tail(
                session_events.outline(session_events.events(project_id, session_id).iterator()), room
            ),
            agents=[(agent, instructions.in_force(agent).text) for agent in _agents_of(session_id)],
            prompts={role: _built_in(ROLES[role]) for role in roles.distinct()},
            earlier=Hypothesis.objects.filter(analysis__project=project_id).order_by("-pk")[:EARLIER],
        )


def _agents_of(session_id: int) -> list[Agent]:
    return list(Agent.objects.filter(runs__session=session_id).distinct().order_by("pk"))


def _built_in(role: type[Role]) -> str:
    files = (Path(inspect.getfile(one)).parent / "prompts" / role.prompt for one in role.__mro__[:-1])
    return next(file for file in files if file.exists()).read_text("utf-8")


def start(analysis: Analysis) -> None:
    assert analysis.session and analysis.trace
    agent = Agent.named(analysis.project_id, *(HEAVY if session_events.is_heavy(analysis.session) else LIGHT))
    control.start(analysis.trace, agent, Psychologist.name, analysis.session.pk, task_id=None)


def report(lease: Lease, analysis: Analysis) -> ReportHypotheses:
    """Waits for the run to end, and gives what it handed in."""
    assert analysis.trace
    lease.watch(analysis.trace.topic)
    run = analysis.trace.runs.get()
    if run.is_active:
        raise Wait("")
    if run.failure:
        raise run.failure
    return ReportHypotheses.model_validate(run.result)


def store(analysis: Analysis, found: ReportHypotheses) -> str:
    """Saves the hypotheses, and gives the outcome in a sentence."""
    assert analysis.session_id
    for draft in found.hypotheses:
        agent = Agent.objects.get(project=analysis.project_id, name=draft.agent)
        hypothesis = analysis.hypotheses.create(agent=agent, **draft.model_dump(exclude={"agent", "events"}))
        hypothesis.events.set(
            session_events.events(analysis.project_id, analysis.session_id).filter(seq__in=draft.events)
        )
    analysis.summary, count = found.summary, len(found.hypotheses)
    return f"The Psychologist proposes {count or 'no'} hypothes{'i' if count == 1 else 'e'}s."
