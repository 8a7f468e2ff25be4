"""What a person does with the backlog: promote, return, edit and remove."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from difflib import SequenceMatcher
from typing import Any, TypeVar

from pydantic import ValidationError

from apps.accounts import access
from apps.accounts.models import MemberRole, User
from apps.core import schedule
from apps.core.locks import project_lock, session_lock
from apps.core.refusals import Conflict, Refusal
from apps.core.text import one_line, typed
from apps.delivery.commands import tasks
from apps.planning import brief_batch
from apps.planning.backlog import human_edits, rules_and_stories, task_sync, titles
from apps.planning.backlog.drafts import Draft, Reference, RuleDraft, StoryText, TaskDraft
from apps.planning.events import BacklogChanged, StoryPromoted, StoryReturned
from apps.planning.models import PlannedTask, Rule, Story
from apps.planning.roles import pipeline, planners
from apps.projects.models import Project
from apps.timeline import sessions
from apps.timeline.attachments import hand_on
from apps.timeline.record import record
from apps.timeline.vocabulary import Actor, Payload

D = TypeVar("D", bound=Draft)
REASON_LIMIT = 10_000


@contextmanager
def _changing(user: User, project: Project) -> Iterator[None]:
    access.require(user, project.workspace_id, MemberRole.DEVELOPER)
    with project_lock(project.pk):
        yield
        task_sync.align(project.pk)
        schedule.announce(planners.topic(project.pk))


def promote(user: User, project: Project, stories: Sequence[Reference]) -> None:
    """Makes the stories' tasks, all or none. They start once they have a module and a plan."""
    if not stories:
        raise Refusal("Choose at least one story.", "stories")
    with _changing(user, project):
        for story in dict.fromkeys(_draft(project, reference) for reference in stories):
            _decided(user, story, Story.Status.PROMOTED, StoryPromoted(story=str(story)))
            for planned in story.tasks.all():
                _make_task(user, planned)


def _make_task(user: User, planned: PlannedTask) -> None:
    brief = planned.story.brief
    fields: dict[str, Any] = {"title": planned.title, "held_for": "planning", "batch": brief_batch.open_batch(brief)}
    planned.task = tasks.add(planned.project, Actor.of(user), **fields, created_by=user)
    planned.save(update_fields=["task"])
    hand_on(brief.session_id, planned.task.session_id)


def send_back(user: User, project: Project, story: Reference, reason: str) -> None:
    reason = typed(reason, "reason", limit=REASON_LIMIT, required=True)
    with _changing(user, project):
        found = _draft(project, story)
        found.return_reason = reason
        _decided(user, found, Story.Status.RETURNED, StoryReturned(story=str(found), reason=reason))


def _draft(project: Project, reference: Reference) -> Story:
    story = titles.find(Story, project.pk, reference)
    if story.status != Story.Status.DRAFT:
        raise Conflict(f"{story} is already {story.status}.")
    return story


def _decided(user: User, story: Story, status: str, event: Payload) -> None:
    story.status = status
    story.save()
    with session_lock(story.brief.session_id):
        record(story.brief.session_id, event, Actor.of(user))
        schedule.start(pipeline.JOB, story.brief_id, story.brief.session_id)


def write_rule(user: User, project: Project, **fields: Any) -> Rule:
    """Records a rule or, with `revises`, edits one. The fields are those of `RuleDraft`."""
    with _changing(user, project):
        draft = _read(RuleDraft, fields)
        if draft.revises:
            with human_edits.by_a_person(rule := titles.find(Rule, project.pk, draft.revises)):
                rules_and_stories.write_rule(project.pk, draft)
        else:
            human_edits.note_written(rule := rules_and_stories.write_rule(project.pk, draft))
        _note(user, project, "edited" if fields.get("revises") else "recorded", str(rule))
    return rule


def edit_story(user: User, project: Project, story: Reference, **fields: Any) -> Story:
    """Saves the fields of `StoryText`. The story's tasks follow, except those that have started."""
    with _changing(user, project):
        found = titles.find(Story, project.pk, story)
        before, draft = found.criteria, _read(StoryText, fields)
        with human_edits.by_a_person(found):
            rules_and_stories.write_story(found, draft)
            if left := _follow_criteria(list(found.tasks.all()), before, draft.criteria):
                _make_task(user, _plan_further_task(found, left))
        _note(user, project, "edited", str(found))
    return found


def _origins(before: list[str], after: list[str]) -> dict[int, int]:
    """The old number of each criterion that was kept, moved or reworded, by its new number."""
    found = {new: before.index(text) + 1 for new, text in enumerate(after, 1) if text in before}
    for kind, old_start, old_end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        gone = [at + 1 for at in range(old_start, old_end) if before[at] not in after]
        come = [at + 1 for at in range(new_start, new_end) if after[at] not in before]
        found |= zip(come, gone, strict=False) if kind == "replace" else ()
    return found


def _follow_criteria(planned: list[PlannedTask], before: list[str], after: list[str]) -> list[int]:
    """Renumbers each task's criteria as they move or are reworded, and gives new ones to the last task yet to start.

    Gives the numbers of the new ones if there is no such task.
    """
    origins = _origins(before, after)
    added = [number for number in range(1, len(after) + 1) if number not in origins]
    waiting = [task for task in planned if not task.has_started]
    for task in (task for task in planned if task.criteria or (added and task.has_started)):
        kept = [new for new, old in origins.items() if old in task.criteria or not task.criteria]
        if not (numbers := sorted([*kept, *(added if task in waiting[-1:] else ())])) and task in waiting:
            raise Refusal(f"{task} would be left with no criterion. Give that task another one first.", "criteria")
        task.criteria = numbers
        task.save(update_fields=["criteria"])
    return [] if waiting else added


def _plan_further_task(story: Story, criteria: list[int]) -> PlannedTask:
    """Plans a task for these criteria, after the story's other tasks and in the module of the last."""
    earlier = list(story.tasks.all())
    draft = TaskDraft(
        title=f"{one_line(story.title, 180)}, part {len(earlier) + 1}",
        description="These criteria were added to the story after its other tasks had started. Build on their work.",
        criteria=criteria,
    )
    planned = rules_and_stories.write_task(
        PlannedTask(project=story.project, story=story, module=earlier[-1].module), draft
    )
    planned.after.set(earlier)
    return planned


def edit_task(user: User, project: Project, task: Reference, **fields: Any) -> PlannedTask:
    """Saves the fields of `TaskDraft`. Work that has started keeps what it was given."""
    with _changing(user, project):
        draft = _read(TaskDraft, fields)
        found = titles.find(PlannedTask, project.pk, task)
        if found.has_started and set(draft.criteria) != set(found.criteria):
            raise Refusal(f"{found} has started, and keeps the criteria that it was given.", "criteria")
        undelivered = found.story.undelivered()
        with human_edits.by_a_person(found.story):
            rules_and_stories.write_task(found, draft)
            rules_and_stories.link(found, draft.after)
        rules_and_stories.refuse_undelivered(found.story, excepted=undelivered)
        rules_and_stories.refuse_cycles(project.pk)
        _note(user, project, "edited", str(found))
    return found


def remove_rule(user: User, project: Project, rule: Reference) -> None:
    with _changing(user, project):
        _note(user, project, "removed", rules_and_stories.remove_rule(project.pk, rule))


def remove_story(user: User, project: Project, story: Reference) -> None:
    with _changing(user, project):
        _note(user, project, "removed", rules_and_stories.remove_stories(project.pk, [story])[0])


def _read(shape: type[D], fields: dict[str, Any]) -> D:
    try:
        return shape.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        raise Refusal(f"{fault['loc'][0]}: {fault['msg']}.".capitalize(), str(fault["loc"][0])) from None


def _note(user: User, project: Project, verb: str, item: str) -> None:
    sessions.note(project, BacklogChanged(verb=verb, items=[item]), Actor.of(user))
