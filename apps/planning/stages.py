"""How far a brief has come, from brief to merged. Nothing stores it: it is read from the rows each time."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from django.db.models import TextChoices
from django.template.defaultfilters import pluralize

from apps.actions.models import Action
from apps.agents.models import Run
from apps.delivery.models import Task
from apps.planning import briefs
from apps.planning.models import Brief, Plan, Story
from apps.planning.roles.dev_lead import DevLead

Status = Task.Status


class Stage(TextChoices):
    BRIEF = "brief"
    BACKLOG = "backlog"
    ARCHITECTURE = "architecture"
    PLAN = "plan"
    BUILD = "build"
    REVIEW = "review"
    MERGED = "merged"


def of_tasks(statuses: Collection[str]) -> Stage | None:
    """The earliest stage that holds one. A blocked task is given as the status in which it stopped."""
    if Status.TODO in statuses or Status.IN_PROGRESS in statuses:
        return Stage.BUILD
    if set(statuses) - {Status.MERGED, Status.CANCELLED}:
        return Stage.REVIEW
    return Stage.MERGED if Status.MERGED in statuses else None


@dataclass
class Progress:
    brief: Brief
    runs: list[Run] = field(default_factory=list)
    stories: Counter[str] = field(default_factory=Counter)
    tasks: Counter[str] = field(default_factory=Counter)
    planned: bool = False
    asks: bool = False

    @property
    def drafts(self) -> int:
        return self.stories[Story.Status.DRAFT]

    @property
    def stopped(self) -> list[Run]:
        return [run for run in self.runs if run.status == Run.Status.FAILED and self.brief.session.is_open]

    @property
    def may_be_ready(self) -> bool:
        return self.brief.session.is_open and briefs.why_not_ready(self.brief) is None

    @property
    def may_be_discarded(self) -> bool:
        return self.brief.session.is_open and not self.tasks.keys() - {Status.MERGED, Status.CANCELLED}

    @property
    def stage(self) -> Stage:
        if not self.brief.ready_at:
            return Stage.BRIEF
        if not self.stories[Story.Status.PROMOTED]:
            return Stage.BACKLOG
        if not self.planned:
            return Stage.PLAN if any(run.role == DevLead.name for run in self.runs) else Stage.ARCHITECTURE
        if (built := of_tasks(self.tasks)) in (Stage.BUILD, Stage.REVIEW):
            return built
        return Stage.BACKLOG if self.drafts or self.stories[Story.Status.RETURNED] else Stage.MERGED

    @property
    def note(self) -> str:
        """One sentence on where it stands."""
        if self.brief.session.cut_short:
            return "Discarded."
        if self.stopped:
            return f"{self.stopped[0].agent.name} stopped."
        if active := [run.agent.name for run in self.runs if run.is_active]:
            return f"{active[0]} waits for you." if self.asks else f"{active[0]} is at work."
        if not self.runs:
            return "Waiting for the Creative to start."
        if self.stage == Stage.BRIEF:
            return "Ready to build when you say so." if self.brief.summary else "The Creative waits for your reply."
        if self.stage == Stage.BACKLOG and self.drafts:
            return f"{self.drafts} {pluralize(self.drafts, 'story waits,stories wait')} for your promotion."
        if not self.stories.total():
            return "It has no stories. Write to the Product Owner, or discard it."
        if not self.planned:
            return "Waiting for the next planner to start."
        total = self.tasks.total() - self.tasks[Status.CANCELLED]
        batched = f", and {self.tasks[Status.IN_BATCH]} on its batch's branch" if self.tasks[Status.IN_BATCH] else ""
        return f"{self.tasks[Status.MERGED]} of its {total} task{pluralize(total)} merged{batched}."


def of(wanted: Iterable[Brief]) -> list[Progress]:
    """Each brief's progress, in a constant number of queries."""
    found = {brief.pk: Progress(brief) for brief in wanted}
    by_session = {progress.brief.session_id: progress for progress in found.values()}
    for run in Run.objects.filter(session__in=by_session).select_related("agent").order_by("pk"):
        by_session[run.session_id].runs.append(run)
    for session_id in Action.objects.pending().filter(session__in=by_session).values_list("session", flat=True):
        by_session[session_id].asks = True
    for brief_id, status in Story.objects.filter(brief__in=found).values_list("brief", "status"):
        found[brief_id].stories[status] += 1
    for brief in ("planned__story__brief", "groundwork_of"):
        tasks = Task.objects.filter(**{f"{brief}__in": found})
        for brief_id, status, blocked_in in tasks.values_list(brief, "status", "blocked_in"):
            found[brief_id].tasks[blocked_in or status] += 1
    for brief_id in Plan.objects.filter(brief__in=found).values_list("brief", flat=True):
        found[brief_id].planned = True
    return list(found.values())
