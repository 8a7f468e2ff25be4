"""Ask: an agent on a throwaway copy answers a question about the code, with no gates and no cards."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from django.db import transaction

from apps.accounts import access, models
from apps.accounts.models import User
from apps.actions import lifecycle
from apps.actions.proposals import Proposal
from apps.agents import control
from apps.agents.engine import steering
from apps.agents.events import RunFinished
from apps.agents.models import Run
from apps.agents.roles import Role
from apps.agents.tools.checkout import READING, EndCommand, ReadCommand, Terminal
from apps.agents.tools.interface import ToolContext, ToolError
from apps.core import schedule
from apps.core.failures import Failure
from apps.core.leases import Lease, Wait
from apps.core.refusals import Conflict
from apps.core.text import head_and_tail, one_line, typed
from apps.delivery.commands import tasks
from apps.delivery.development import briefing
from apps.delivery.models import Task
from apps.planning.events import PlanningStopped, QuestionAsked
from apps.planning.models import Inquiry
from apps.planning.roles import planners
from apps.projects.agent_roles import Area
from apps.projects.models import Agent, Project
from apps.repos import checkouts
from apps.repos.checkouts import OpenCheckout
from apps.repos.mirror import Mirror
from apps.timeline import sessions
from apps.timeline.attachments import Ids, attach, hand_on
from apps.timeline.events import AgentMessage, PersonMessage
from apps.timeline.models import Session
from apps.timeline.record import record
from apps.timeline.vocabulary import Actor

JOB = "inquiry"
MOST_CARRIED = 20


class UnaskedTerminal(Terminal):
    """Runs a command with bash at the root of a copy of the repository, which has no network and is thrown away.
    Each call starts a new shell, with no stdin. Output over 16 KiB keeps its head and tail."""

    def proposal(self, context: ToolContext) -> Proposal:
        proposal, agent = super().proposal(context), context.run.agent
        if lifecycle.ruling_for(proposal, agent.project_id, agent).verdict == "ask":
            raise ToolError(
                "That command would need the person's approval. Use read_file, search_workspace and find_files."
            )
        return proposal


class Analyst(Role):
    name = "analyst"
    area = Area.PLANNING
    prompt = "analyst.md"
    tools = (*READING, UnaskedTerminal, ReadCommand, EndCommand)
    step_cap = 30

    def __init__(self, run: Run, lease: Lease) -> None:
        super().__init__(run, lease)
        self.inquiry = Inquiry.objects.select_related("project").get(pk=run.subject)

    def brief(self) -> str:
        self.inquiry.commit = planners.head_of(self.inquiry.project)
        with self.lease.atomic():
            self.inquiry.save(update_fields=["commit"])
        repository = briefing.repository(Mirror.of(self.inquiry.project_id), self.inquiry.commit)
        return self.render("analyst_brief.md", inquiry=self.inquiry, **repository)

    def unfinished(self, reply: str) -> str | None:
        return None if reply.strip() else "Your reply was empty. Give your answer."

    @contextmanager
    def checkout(self) -> Iterator[OpenCheckout]:
        """Opens a throwaway copy with no set-up and no network, since a new host would be a card."""
        offline = partial(replace, project_id=None)
        with checkouts.throwaway(self.inquiry.project_id, self.inquiry.commit, self.lease, offline) as box:
            yield OpenCheckout(box)


def ask(user: User, project: Project, question: str, attachments: Ids = ()) -> Inquiry:
    access.require(user, project.workspace_id, models.MemberRole.DEVELOPER)
    question = typed(question, "question", limit=tasks.DESCRIPTION_LIMIT, required=True)
    with transaction.atomic():
        session = sessions.create(Session.Kind.ASK, one_line(question), project.workspace_id, project)
        inquiry = Inquiry.objects.create(project=project, session=session, question=question, created_by=user)
        record(session.pk, QuestionAsked(text=question), Actor.of(user))
        attach(user, session, attachments)
        agent = Agent.named(project.pk, Analyst.name, Analyst.name)
        control.start(session, agent, Analyst.name, inquiry.pk, task_id=None)
        schedule.start(JOB, inquiry.pk, session.pk)
    return inquiry


def run_of(inquiry: Inquiry) -> Run:
    return inquiry.session.runs.select_related("agent").get()


def answer_of(inquiry: Inquiry) -> str | None:
    """The answer to the latest question, once there is one."""
    run = run_of(inquiry)
    return None if steering.unheard(run) else (run.result or {}).get("reply")


def _conversation(inquiry: Inquiry) -> str:
    """Each question and answer in turn, within a description's limit. An answer is what ended the agent's round."""
    parts, reply = [("Question", inquiry.question)], ""
    said = inquiry.session.events.filter(type__in=[PersonMessage.type, AgentMessage.type, RunFinished.type])
    for event in said.order_by("seq"):
        if event.type == PersonMessage.type:
            parts.append(("Follow-up", event.data["text"]))
        elif event.type == AgentMessage.type:
            reply = event.data["text"]
        else:
            parts.append(("Answer", reply))
    if (surplus := len(parts) - MOST_CARRIED) > 0:
        parts[2 : 2 + surplus] = [("…", f"{surplus} messages are left out.")]
    share = tasks.DESCRIPTION_LIMIT // len(parts) - 100
    return "\n\n".join(f"## {heading}\n\n{head_and_tail(text, share)}" for heading, text in parts)


def make_task(user: User, inquiry: Inquiry, title: str) -> Task:
    access.require(user, inquiry.project.workspace_id, models.MemberRole.DEVELOPER)
    if not answer_of(inquiry):
        raise Conflict("There is no answer yet.")
    with transaction.atomic():
        task = tasks.create(user, inquiry.project, title, _conversation(inquiry))
        inquiry.tasks.add(task)
        hand_on(inquiry.session_id, task.session_id)
    return task


def follow_up(lease: Lease) -> None:
    """Resumes the agent whenever the thread gets a further message."""
    inquiry = Inquiry.objects.select_related("session").get(pk=lease.subject)
    lease.watch(inquiry.session.topic)
    with lease.atomic():
        if not (run := run_of(inquiry)).is_active and steering.since_its_end(run):
            control.resume(run)
    raise Wait("")


def fail(inquiry_id: int, failure: Failure) -> None:
    record(Inquiry.objects.get(pk=inquiry_id).session_id, PlanningStopped(origin=failure.origin, reason=str(failure)))
