"""The Anamnesis keeps a person's profile, from their own words.

It is no run, because a run's transcript and tool calls are append-only and open to the whole workspace. Its
conversation lives in memory, and only the traits are stored.
"""

from typing import Self

from django.db.models import Max, Q, QuerySet
from pydantic import BaseModel, ConfigDict, Field, model_validator

from apps.accounts.models import Membership
from apps.actions.events import ActionDecided
from apps.agents.tools import readonly_db_role
from apps.agents.tools.interface import Tool, ToolError, parse, spec_of
from apps.core.failures import ModelFailure, PolicyFailure
from apps.core.leases import Lease
from apps.core.text import one_line
from apps.delivery.events import ChangesRequested, FindingWaived
from apps.insights import budgets, profiles
from apps.insights.models import Analysis, Analyst, Privacy, Trait
from apps.insights.prompt_templates import render
from apps.insights.traits import FIELDS, LEVELS, TOPICS
from apps.llm.calling import calls
from apps.llm.messages import AssistantMessage, Message, Request, ToolResult, UserMessage
from apps.planning.events import BriefSubmitted, QuestionAsked, StoryReturned
from apps.projects import agent_roles
from apps.projects.agent_roles import AgentRole, Area
from apps.projects.models import Agent
from apps.timeline.events import PersonMessage
from apps.timeline.models import Event

ATTEMPTS = 3
MOST_EVENTS, EVENT_LIMIT, MOST_CITED = 40, 600, 10
agent_roles.declare(Analyst.ANAMNESIS, AgentRole(Area.OVERSIGHT))
WRITTEN = [one.type for one in (PersonMessage, BriefSubmitted, QuestionAsked, StoryReturned, FindingWaived)]
OWN_WORDS = (
    Q(type__in=WRITTEN)
    | (Q(type=ChangesRequested.type) & ~Q(data__text=""))
    | (Q(type=ActionDecided.type) & (~Q(data__reason="") | Q(data__answer__0__isnull=False)))
)


class Observation(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, str_to_lower=True)

    topic: str = Field(json_schema_extra={"enum": list(TOPICS)})
    value: str
    events: list[int] = Field(min_length=1, max_length=MOST_CITED)
    """The numbers of the events that show it."""

    @model_validator(mode="after")
    def is_in_the_vocabulary(self) -> Self:
        if self.topic not in TOPICS:
            raise ValueError(f"the topic must be one of {', '.join(TOPICS)}")
        if self.value not in TOPICS[self.topic].advice:
            raise ValueError(f"{self.topic} must be one of {', '.join(TOPICS[self.topic].advice)}")
        return self


class RecordProfile(Tool):
    """Records what these events show. Topics that you leave out stay as they are."""

    name = "record_profile"

    traits: list[Observation] = Field([], max_length=len(TOPICS))


def unread(project_id: int, user_id: int) -> QuerySet[Event]:
    """The person's own words in the project that no analysis has read, and that they have not put out of reach."""
    privacy = Privacy.of(user_id)
    done = Analysis.objects.filter(project=project_id, person=user_id, status=Analysis.Status.DONE)
    read_up_to = done.aggregate(last=Max("up_to", default=0))["last"]
    own = Event.objects.filter(OWN_WORDS, user_id=user_id, session__project=project_id, pk__gt=read_up_to)
    if privacy.since:
        own = own.filter(created_at__gt=privacy.since)
    return own.none() if privacy.opted_out else own.order_by("pk")


def _consenting(analysis: Analysis) -> Membership:
    assert analysis.person_id
    privacy = Privacy.of(analysis.person_id)
    member = Membership.objects.filter(user=analysis.person_id, workspace=analysis.project.workspace_id).first()
    if not member or privacy.opted_out or (privacy.since and privacy.since >= analysis.created_at):
        raise PolicyFailure("The person withdrew their words, so nothing was stored.")
    return member


def _words(event: Event) -> str:
    asked = f"(on: {event.data['summary']}) " if event.data.get("answer") else ""
    return one_line(asked + event.sentence.replace(event.actor_name, "The person", 1), EVENT_LIMIT)


def observe(lease: Lease, analysis: Analysis) -> RecordProfile:
    assert analysis.person_id
    known = list(_consenting(analysis).traits.all())
    latest = unread(analysis.project_id, analysis.person_id).filter(pk__lte=analysis.up_to).reverse()[:MOST_EVENTS]
    with readonly_db_role.reading():
        words = {event.pk: _words(event) for event in list(latest)[::-1]}
    messages: list[Message] = [UserMessage(text=render("anamnesis_brief.md", known=known, words=words))]
    for _ in range(ATTEMPTS):
        reply = _ask(lease, analysis, messages)
        try:
            return _checked(reply, set(words))
        except ToolError as error:
            results = [ToolResult(call_id=one.id, name=one.name, text=str(error), is_error=True) for one in reply.calls]
            messages += [reply, *results] if results else [reply, UserMessage(text=str(error))]
    # Not quoting the model: a failure's reason cannot be erased.
    raise ModelFailure(f"In {ATTEMPTS} replies the model recorded nothing valid. Choose another for oversight.")


def _ask(lease: Lease, analysis: Analysis, messages: list[Message]) -> AssistantMessage:
    assert analysis.trace
    _consenting(analysis)
    budgets.check(analysis)
    agent = Agent.named(analysis.project_id, Analyst.ANAMNESIS, Analyst.ANAMNESIS)
    system = render("anamnesis.md", topics=TOPICS, fields=FIELDS, levels=LEVELS)
    request = Request(system, messages, [spec_of(RecordProfile)])
    try:
        return calls.complete(lease, request, session=analysis.trace, agent=agent, task_id=None)
    except calls.UnusableReply:
        return AssistantMessage()
    except calls.ContextFull:
        raise ModelFailure("The person's words do not fit in the model's context. Choose a larger one.") from None


def _checked(reply: AssistantMessage, numbers: set[int]) -> RecordProfile:
    if len(reply.calls) != 1:
        raise ToolError(f"Call {RecordProfile.name} exactly once, with an empty list if the events show nothing.")
    found = parse(reply.calls[0], (RecordProfile,))
    assert isinstance(found, RecordProfile)
    if unknown := sorted({number for trait in found.traits for number in trait.events} - numbers):
        raise ToolError(f"Nothing was stored. {unknown[0]} is not one of the events that you were given.")
    return found


def store(analysis: Analysis, found: RecordProfile) -> str:
    """Saves the traits, and gives the outcome in a sentence that says nothing of the person."""
    assert analysis.person_id
    with profiles.lock(analysis.person_id):
        member = _consenting(analysis)
        for seen in found.traits:
            member.traits.filter(topic=seen.topic).exclude(value=seen.value).delete()
            trait = Trait.objects.get_or_create(membership=member, topic=seen.topic, value=seen.value)[0]
            trait.events.set(sorted({*trait.events.values_list("pk", flat=True), *seen.events})[-MOST_CITED:])
    return "The Anamnesis has read the person's latest words. Only they can see their profile."
