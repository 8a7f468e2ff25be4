"""What the planning roles share: they converse, read the repository and the plan, and write rows."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from typing import Any

from apps.agents.models import Run
from apps.agents.roles import Role
from apps.agents.templating import render
from apps.agents.tools.checkout import READING
from apps.agents.tools.database import Lookup
from apps.agents.tools.interface import Output, Tool, ToolContext
from apps.agents.tools.questions import AskPerson
from apps.core import schedule
from apps.core.failures import InfraFailure
from apps.core.leases import Lease
from apps.core.locks import project_lock
from apps.core.text import head_and_tail
from apps.delivery.development import briefing
from apps.delivery.models import Task
from apps.delivery.state import project_settings
from apps.planning.backlog import coverage, module_map, titles
from apps.planning.backlog.drafts import Reference
from apps.planning.backlog.task_sync import PROMPTS
from apps.planning.events import BacklogChanged
from apps.planning.models import Adr, Architecture, Brief, Epic, Module, PlannedTask, Rule, Story
from apps.projects.agent_roles import Area
from apps.projects.models import Project
from apps.repos.checkouts import OpenCheckout
from apps.repos.mirror import Mirror
from apps.timeline.record import record
from apps.timeline.vocabulary import Actor

PLANNING_STEPS = 20
OVERVIEW_LIMIT = 40_000


def topic(project_id: int) -> str:
    """The topic that is announced when the project's backlog or architecture changes."""
    return f"planning:{project_id}"


def head_of(project: Project) -> str:
    if tip := Mirror.of(project.pk).fresh_tip(target := project_settings.target_of(project)):
        return tip
    raise InfraFailure(f"The repository has no branch {target}. Create it, then retry.")


def backlog_text(project_id: int) -> str:
    return render(PROMPTS, "backlog.md", coverage=coverage.of(project_id))


def architecture_text(project_id: int) -> str:
    return render(
        PROMPTS,
        "architecture.md",
        architecture=Architecture.of(project_id),
        modules=Module.objects.filter(project=project_id).prefetch_related("depends_on", "stories"),
        empty=module_map.empty_modules(project_id),
        adrs=Adr.objects.filter(project=project_id).prefetch_related("modules"),
    )


class ReadBacklog(Lookup):
    """Lists the project's rules, stories and tasks, with what is uncovered or said twice."""

    name = "read_backlog"
    reads = (Rule, Epic, Story, PlannedTask, Module, Task)

    stories: list[Reference] = []
    """Gives these stories in full instead."""

    def look(self, project_id: int, subject: int) -> str:
        stories = [titles.find(Story, project_id, reference) for reference in self.stories]
        return render(PROMPTS, "stories.md", stories=stories) if stories else backlog_text(project_id)


class ReadArchitecture(Lookup):
    """Gives the stack, the module map with each module's stories, and the ADRs."""

    name = "read_architecture"
    reads = (Architecture, Module, Story, Adr)

    def look(self, project_id: int, subject: int) -> str:
        return architecture_text(project_id)


COMMON = (*READING, ReadBacklog, ReadArchitecture, AskPerson)


class Recording(Tool):
    """A call is stored whole, with its result, or not at all."""

    @contextmanager
    def transaction(self, context: ToolContext) -> Iterator[None]:
        with project_lock(context.run.agent.project_id), context.lease.atomic():
            yield
            schedule.announce(topic(context.run.agent.project_id))

    def perform(self, context: ToolContext) -> Output:
        assert isinstance(context.role, Planner)
        return Output(self.write(context.role))

    def write(self, planner: "Planner") -> str:
        raise NotImplementedError


class Revising(Recording):
    """Writes what a person may have edited."""

    overrides_edits: bool = False
    """Allows the call to undo the person's own edits. Set it only when what they asked for requires that."""


class Planner(Role):
    """Its round ends with a plain reply to the person, once the data shows nothing left for it to do."""

    area = Area.PLANNING

    def __init__(self, run: Run, lease: Lease) -> None:
        super().__init__(run, lease)
        self.idea = Brief.objects.select_related("project").get(pk=run.subject)
        self.project_id, self.actor = self.idea.project_id, Actor.of(run.agent)

    @classmethod
    def left_to_do(cls, brief: Brief) -> str | None:
        """What the rows say that the role must still do. While there is something, it is called and cannot finish."""
        return None

    def unfinished(self, reply: str) -> str | None:
        self.idea.refresh_from_db()
        return self.left_to_do(self.idea) or (None if reply.strip() else "Tell the person where things stand.")

    @property
    def step_cap(self) -> int:
        """Enough for a model that writes one story a step."""
        stories, tasks = (rows.objects.filter(project=self.project_id).count() for rows in (Story, PlannedTask))
        return PLANNING_STEPS + stories + tasks // 2

    @cached_property
    def commit(self) -> str:
        return head_of(self.idea.project)

    def brief(self) -> str:
        return self.render("planner_brief.md", **self.briefing())

    def briefing(self) -> dict[str, Any]:
        return {
            "brief": self.idea,
            "words": head_and_tail(self.idea.text, OVERVIEW_LIMIT) if self.idea.summary else self.idea.text,
            "backlog": head_and_tail(backlog_text(self.project_id), OVERVIEW_LIMIT),
            "architecture": head_and_tail(architecture_text(self.project_id), OVERVIEW_LIMIT),
            "to_do": self.left_to_do(self.idea),
            **briefing.repository(Mirror.of(self.project_id), self.commit),
        }

    def checkout(self) -> AbstractContextManager[OpenCheckout]:
        return self.throwaway(self.commit)

    def changed(self, verb: str, items: Iterable[object], notes: Iterable[str] = ()) -> str:
        """Records the event, and gives the tool's result."""
        names = list(map(str, items))
        record(self.run.session_id, BacklogChanged(verb=verb, items=names), self.actor)
        return "\n".join([f"{verb.capitalize()} {', '.join(names)}.", *notes])
