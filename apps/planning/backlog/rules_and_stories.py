"""Writing rules, stories and their tasks. Call under the project's lock: a refusal undoes the whole list."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db.models import QuerySet

from apps.core.refusals import Refusal
from apps.planning.backlog import cycles, titles
from apps.planning.backlog.drafts import Reference, RuleDraft, StoryDraft, StoryText, TaskDraft
from apps.planning.models import Brief, Epic, PlannedTask, Rule, Story


def write_rule(project_id: int, draft: RuleDraft) -> Rule:
    rule = titles.find(Rule, project_id, draft.revises) if draft.revises else Rule(project_id=project_id)
    return titles.save(rule, draft.title, text=draft.text)


def remove_rule(project_id: int, reference: Reference) -> str:
    rule = titles.find(Rule, project_id, reference)
    if stories := list(rule.stories.all()):
        raise Refusal(f"{rule} is covered by {', '.join(map(str, stories))}. Revise it instead.")
    name = str(rule)
    rule.delete()
    return name


def write_stories(brief: Brief, drafts: Sequence[StoryDraft]) -> list[Story]:
    """Saves stories and their tasks. Prerequisites are linked last, so that a task can name a later one."""
    stories, planned, orphaned = [], [], []
    for draft in drafts:
        story = (
            _unpromoted(brief.project_id, draft.revises) if draft.revises else Story(project=brief.project, brief=brief)
        )
        story.status, story.return_reason = Story.Status.DRAFT, ""
        write_story(story, draft)
        kept = {task.key: task for task in story.tasks.all()}
        for one in draft.tasks:
            task = kept.pop(titles.key_of(one.title), None) or PlannedTask(project=brief.project, story=story)
            task.story = story
            planned.append((write_task(task, one), one))
        orphaned += [(dependant, story) for dependant in _dependants([*kept.values()]).exclude(story=story)]
        for dropped in kept.values():
            dropped.delete()
        refuse_undelivered(story)
        stories.append(story)
    # What built on a task that was split or renamed builds on the whole story, unless this call says otherwise.
    for dependant, story in orphaned:
        if PlannedTask.objects.filter(pk=dependant.pk).exists():
            dependant.after.add(*story.tasks.all())
    for task, one in planned:
        link(task, one.after)
    refuse_cycles(brief.project_id)
    return stories


def as_draft(story: Story) -> dict[str, Any]:
    """The fields of the `StoryDraft` that would write it as it is."""
    return {
        "revises": story.number,
        "epic": story.epic.title,
        **{name: getattr(story, name) for name in ("title", "description", "functional", "non_functional", "criteria")},
        "rules": [rule.number for rule in story.rules.all()],
        "tasks": [
            {
                "title": task.title,
                "description": task.description,
                "criteria": task.criteria,
                "after": [other.title for other in task.after.all()],
            }
            for task in story.tasks.prefetch_related("after")
        ],
    }


def _dependants(tasks: Iterable[PlannedTask]) -> QuerySet[PlannedTask]:
    return PlannedTask.objects.filter(after__in=tasks).distinct()


def refuse_undelivered(story: Story, excepted: Iterable[int] = ()) -> None:
    if left := story.undelivered().difference(excepted):
        raise Refusal(f"No task of {story} delivers its criterion {min(left)}. Give it to one.", "criteria")


def write_story(story: Story, draft: StoryText) -> None:
    project_id = story.project_id
    rules = [titles.find(Rule, project_id, reference) for reference in draft.rules]
    epic = Epic.objects.filter(project=project_id, key=titles.key_of(draft.epic)).first()
    epic = epic or titles.save(Epic(project_id=project_id), draft.epic)
    lists = draft.model_dump(include={"functional", "non_functional", "criteria"})
    titles.save(story, draft.title, epic=epic, description=draft.description, **lists)
    story.rules.set(rules)
    Epic.objects.filter(project=project_id, stories=None).delete()


def write_task(task: PlannedTask, draft: TaskDraft) -> PlannedTask:
    count = len(task.story.criteria)
    if wrong := [number for number in draft.criteria if not 1 <= number <= count]:
        raise Refusal(f"{task.story} has no criterion {wrong[0]}. They are numbered 1 to {count}.", "criteria")
    return titles.save(task, draft.title, description=draft.description, criteria=sorted(set(draft.criteria)))


def link(task: PlannedTask, after: Sequence[Reference]) -> None:
    task.after.set([titles.find(PlannedTask, task.project_id, reference) for reference in after])


def refuse_cycles(project_id: int) -> None:
    links = PlannedTask.objects.filter(project=project_id, after__isnull=False)
    cycles.refuse(links.values_list("title", "after__title"), "after")


def remove_stories(project_id: int, references: Iterable[Reference]) -> list[str]:
    """Removes stories that are not promoted, and gives their names."""
    stories = list(dict.fromkeys(_unpromoted(project_id, reference) for reference in references))
    for story in stories:
        if left := _dependants(story.tasks.all()).exclude(story__in=stories).first():
            raise Refusal(f"{left} of {left.story} builds on {story}. Change what that task comes after first.")
    Story.objects.filter(pk__in=[story.pk for story in stories]).delete()
    Epic.objects.filter(project=project_id, stories=None).delete()
    return list(map(str, stories))


def _unpromoted(project_id: int, reference: Reference) -> Story:
    story = titles.find(Story, project_id, reference)
    if story.status == Story.Status.PROMOTED:
        raise Refusal(f"{story} is promoted, so only a person's edit can change it. Write a new story for more work.")
    return story
