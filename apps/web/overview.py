"""What Home, the Inbox and a project's page show, each in a constant number of queries."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Case, CharField, Count, Q, QuerySet, Value, When

from apps.accounts.models import User
from apps.actions.models import Action
from apps.agents import stops
from apps.agents.models import Assumption, Run
from apps.delivery.models import Task
from apps.delivery.state import waiting
from apps.llm.spending import ledger
from apps.planning import stages
from apps.planning.web.pages import needs
from apps.projects.models import Project
from apps.timeline.models import Session

Status = Task.Status
STAGES = {
    Status.TODO: "Typed, and waiting for an agent",
    Status.IN_PROGRESS: "An agent does the work",
    Status.IN_REVIEW: "Tests, QA and SecOps judge it",
    Status.READY_TO_PUBLISH: "The pull request is opened",
    Status.READY_TO_MERGE: "You decide on the merge",
    Status.MERGED: "It is in your repository",
}
SHOWN_IN_STAGE = 25
SHOWN_MERGED = 5
SHOWN_BRIEFS = 3


@dataclass(frozen=True)
class Row:
    task: Task
    waiting_for: str | None
    spent: ledger.Spent


@dataclass(frozen=True)
class Stage:
    status: Status
    meaning: str
    count: int
    rows: list[Row]


def decisions(user: User) -> QuerySet[Action]:
    return Action.objects.visible_to(user).pending().for_cards().order_by("pk")


def own_decisions(user: User) -> QuerySet[Action]:
    """The decisions on the person's own tasks, briefs and questions."""
    on_a_task = Q(task_id__in=Task.objects.filter(owner=user).values("pk"))
    return decisions(user).filter(on_a_task | Q(session__brief__created_by=user) | Q(session__inquiry__created_by=user))


def blocked(user: User) -> QuerySet[Task]:
    theirs = Task.objects.visible_to(user).filter(project__archived_at=None)
    return theirs.filter(status=Status.BLOCKED).select_related("project").order_by("moved_at")


def count_needs(user: User) -> int:
    return decisions(user).count() + blocked(user).count() + len(needs.of(user))


def listed(tasks: QuerySet[Task]) -> QuerySet[Task]:
    return tasks.select_related("project", "agent").defer("description")


def rows(tasks: Iterable[Task]) -> list[Row]:
    tasks = list(tasks)
    reasons, spent = waiting.reasons(tasks), ledger.spent_by_task(task.pk for task in tasks)
    return [Row(task, reasons.get(task.pk), spent[task.pk]) for task in tasks]


def _column(task: Task) -> str:
    return Status.READY_TO_MERGE if task.status == Status.IN_BATCH else task.blocked_in or task.status


def board(project: Project) -> list[Stage]:
    """The project's tasks by stage. A blocked task stands first in the stage where it stopped."""
    by_stage: defaultdict[str, list[Task]] = defaultdict(list)
    for task in listed(project.tasks.unfinished()).order_by("-blocked_in", "pk"):
        by_stage[_column(task)].append(task)
    counts = {status: len(tasks) for status, tasks in by_stage.items()}
    merged = project.tasks.filter(status=Status.MERGED)
    by_stage[Status.MERGED] = list(listed(merged).order_by("-moved_at")[:SHOWN_MERGED])
    counts[Status.MERGED] = merged.count()
    shown = rows(task for tasks in by_stage.values() for task in tasks[:SHOWN_IN_STAGE])
    return [
        Stage(status, meaning, counts.get(status, 0), [r for r in shown if _column(r.task) == status])
        for status, meaning in STAGES.items()
    ]


def pipelines(project: Project) -> list[stages.Progress]:
    """The progress of the latest briefs that are under way."""
    under_way = project.briefs.filter(session__status__in=[Session.Status.CREATED, Session.Status.ACTIVE])
    return stages.of(under_way.select_related("session").defer("text").order_by("-pk")[:SHOWN_BRIEFS])


def being_planned(user: User, limit: int) -> QuerySet[Run]:
    """The planners, analysts and set-up agents at work, who have no task to show for it."""
    theirs = Session.objects.visible_to(user).filter(
        kind__in=[Session.Kind.BRIEF, Session.Kind.ASK, Session.Kind.SET_UP]
    )
    working = Run.objects.filter(session__in=theirs, status=Run.Status.WORKING)
    return working.select_related("agent__project", "session").order_by("-pk")[:limit]


def assumed(user: User, since: datetime) -> QuerySet[Assumption]:
    theirs = Assumption.objects.filter(run__session__in=Session.objects.visible_to(user), created_at__gt=since)
    theirs = theirs.filter(run__agent__project__archived_at=None)
    return theirs.select_related("run__agent__project", "run__session").order_by("-pk")


def task_counts(user: User) -> defaultdict[int, dict[str, int]]:
    """Counts tasks by project, then by status. Those that a person stopped or took over count as `paused`."""
    counts: defaultdict[int, dict[str, int]] = defaultdict(dict)
    shown = Case(When(stops.by_a_person(), then=Value("paused")), default="status", output_field=CharField())
    tasks = Task.objects.visible_to(user).annotate(shown=shown)
    for project_id, status, count in tasks.values_list("project", "shown").annotate(Count("pk")):
        counts[project_id][status] = count
    return counts
