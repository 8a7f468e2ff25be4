"""Keeps promoted tasks in step with the backlog until they start, and holds them until they are planned."""

from pathlib import Path
from typing import Any

from django.db.models import Q

from apps.agents import control
from apps.agents.models import Run
from apps.agents.templating import render
from apps.core import schedule
from apps.core.locks import session_lock
from apps.delivery.models import Developer, Task
from apps.planning.models import Adr, Architecture, Brief, Plan, PlannedTask, Story
from apps.timeline.models import Session

PROMPTS = [Path(__file__).parent / "prompts"]


def staffed(project_id: int) -> set[str]:
    return set(Developer.objects.filter(agent__project=project_id).values_list("module", flat=True))


def align(project_id: int) -> None:
    """Updates the tasks that have not started from the backlog. Call under the project's lock, as a claim does."""
    waiting = Q(task__status=Task.Status.TODO) | Q(task__blocked_in=Task.Status.TODO)
    rows = PlannedTask.objects.filter(waiting, project=project_id).select_related("task", "module", "story")
    adrs = list(Adr.objects.filter(project=project_id).prefetch_related("modules"))
    architecture, modules = Architecture.of(project_id), staffed(project_id)
    planned_briefs = set(Brief.objects.filter(project=project_id, plans__isnull=False).values_list("pk", flat=True))
    delays = _delays(project_id)
    for planned in rows.prefetch_related("story__rules", "after__task", "after__story", "task__after"):
        assert planned.task
        task, brief_id = planned.task, planned.story.brief_id
        held_for = _held_for(planned, brief_id in planned_briefs, modules, delays.get(brief_id, ""))
        fields = {**_task_fields(planned, architecture, adrs), "held_for": held_for}
        if any(getattr(task, name) != value for name, value in fields.items()):
            with session_lock(task.session_id):
                Task.objects.filter(pk=task.pk).update(**fields)
                Session.objects.filter(pk=task.session_id).update(title=planned.title)
        _link(task, [*(other.task for other in planned.after.all()), architecture.foundation])
    for plan in Plan.objects.filter(brief__project=project_id, infra__status=Task.Status.TODO).select_related("infra"):
        assert plan.infra
        _link(plan.infra, [*Task.objects.filter(planned__story__brief=plan.brief_id), architecture.foundation])
    schedule.announce(control.team_topic(project_id))


def _task_fields(planned: PlannedTask, architecture: Architecture, adrs: list[Adr]) -> dict[str, Any]:
    story, module = planned.story, planned.module
    chosen = [text for number, text in enumerate(story.criteria, 1) if number in planned.criteria]
    concerns: dict[str, list[str]] = {}
    for requirement in story.non_functional:
        concerns.setdefault(requirement["kind"], []).append(requirement["text"])
    relevant = [adr for adr in adrs if not adr.modules.all() or module in adr.modules.all()]
    return {
        "title": planned.title,
        "description": planned.description,
        "criteria": chosen or story.criteria,
        "story": f"{story.title}\n\n{story.description}".strip(),
        "concerns": concerns,
        "context": render(PROMPTS, "context.md", story=story, module=module, architecture=architecture, adrs=relevant),
        "module": module.name if module else "",
        "priority": module.priority if module else 0,
    }


def _delays(project_id: int) -> dict[int, str]:
    """By brief, what keeps the Architect or the Dev Lead from going on: a planner that stopped, or an earlier one."""
    returned = set(
        Story.objects.filter(project=project_id, status=Story.Status.RETURNED).values_list("brief", flat=True)
    )
    runs = Run.objects.filter(session__brief__project=project_id).exclude(status=Run.Status.FINISHED)
    found: dict[int, str] = {}
    for brief_id, role, status in runs.order_by("-pk").values_list("subject", "role", "status"):
        name, is_earlier = f"the {role.replace('_', ' ').title()}", role in ("creative", "product_owner")
        if status != Run.Status.FAILED:
            found[brief_id] = f"{name} to finish" if is_earlier else ""
        elif not is_earlier or (role == "product_owner" and brief_id in returned):
            found[brief_id] = f"{Task.HELD_FOR_A_PERSON}retry {name}, which stopped"
    return found


def _held_for(planned: PlannedTask, has_plan: bool, staffed_modules: set[str], delay: str) -> str:
    if not planned.module:
        return delay or "the Architect to give it a module"
    if not has_plan or planned.module.name not in staffed_modules:
        return delay or "the Dev Lead's plan"
    if draft := next((other.story for other in planned.after.all() if not other.task), None):
        return f"{Task.HELD_FOR_A_PERSON}promote {draft}, which it builds on"
    return ""


def _link(task: Task, prerequisites: list[Task | None]) -> None:
    """Sets the task's prerequisites. A cancelled one that the person's Retry dropped stays dropped."""
    linked = set(task.after.all())
    wanted = {one for one in prerequisites if one and (one.status != Task.Status.CANCELLED or one in linked)}
    if wanted != linked:
        task.after.set(wanted)
