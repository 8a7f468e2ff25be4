"""The Backlog page, and the decisions in its promotion queue."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_GET, require_POST

from apps.accounts.authentication import person
from apps.delivery.state import waiting
from apps.planning import curation
from apps.planning.backlog import coverage
from apps.planning.models import Epic, PlannedTask, Story
from apps.planning.web import lookups
from apps.planning.web.pages import needs
from apps.planning.web.pages.shared import changed, show
from apps.projects.lookups import project_of, row_of


@dataclass(frozen=True)
class Entry:
    story: Story
    redundant: bool
    similar: Story | None
    tasks: list[tuple[PlannedTask, str | None]]
    """Each with what it waits for."""

    @cached_property
    def undelivered(self) -> set[int]:
        return self.story.undelivered()

    @property
    def merged(self) -> int:
        return sum(
            bool(planned.task and planned.task.status == planned.task.Status.MERGED) for planned, _ in self.tasks
        )


def _entries(found: coverage.Coverage) -> list[Entry]:
    reasons = waiting.reasons(one.task for story in found.stories for one in story.tasks.all() if one.task)
    return [
        Entry(
            story,
            story in found.redundant,
            found.similar_stories.get(story),
            [(planned, reasons.get(planned.task_id or 0)) for planned in story.tasks.all()],
        )
        for story in found.stories
    ]


@require_GET
def page(request: HttpRequest, pk: int) -> HttpResponse:
    project = project_of(request, pk)
    found, queue = coverage.of(project.pk), []
    epics: defaultdict[Epic, list[Entry]] = defaultdict(list)
    for entry in _entries(found):
        if entry.story.status == Story.Status.DRAFT:
            queue.append(entry)
        else:
            epics[entry.story.epic].append(entry)
    return show(
        request,
        "planning/backlog.html",
        project,
        coverage=found,
        queue=queue,
        stopped=[need for need in needs.stopped(person(request)) if need.project_id == project.pk],
        epics=list(epics.items()),
        rules=[(rule, found.similar_rules.get(rule)) for rule in found.rules],
        brief=project.briefs.filter(session__status="active").select_related("session").defer("text").last(),
    )


@require_POST
def promote(request: HttpRequest, pk: int) -> HttpResponse:
    project = project_of(request, pk)
    curation.promote(person(request), project, lookups.numbers(Story, project, request.POST.getlist("stories"), ""))
    return changed()


@require_POST
def send_back(request: HttpRequest, pk: int) -> HttpResponse:
    story = row_of(request, Story, pk)
    curation.send_back(person(request), story.project, story.number, request.POST.get("reason", ""))
    return changed()
