"""The Product Owner turns the brief into stories and tasks, which stay drafts until a person promotes them."""

import json

from pydantic import Field

from apps.planning.backlog import coverage, human_edits, rules_and_stories, titles
from apps.planning.backlog.drafts import Reference, StoryDraft
from apps.planning.events import BacklogChanged
from apps.planning.models import Brief, Story
from apps.planning.roles.planners import COMMON, Planner, Revising


class RecordStories(Revising):
    """Records or revises draft stories with their tasks, which Brabo numbers. Send up to about five in a call."""

    name = "record_stories"

    stories: list[StoryDraft] = Field(min_length=1)

    def write(self, planner: Planner) -> str:
        stories = rules_and_stories.write_stories(planner.idea, self.stories)
        human_edits.check_revised(stories, self.overrides_edits)
        numbers = [f"{story.label} has {', '.join(map(str, story.tasks.all()))}." for story in stories]
        return planner.changed("recorded", stories, [*numbers, *coverage.of(planner.project_id).about_stories])


class RemoveStories(Revising):
    """Removes stories that are not promoted, with their tasks."""

    name = "remove_stories"

    stories: list[Reference] = Field(min_length=1)

    def write(self, planner: Planner) -> str:
        human_edits.check_removal(
            (titles.find(Story, planner.project_id, one) for one in self.stories), self.overrides_edits
        )
        return planner.changed("removed", rules_and_stories.remove_stories(planner.project_id, self.stories))


class ProductOwner(Planner):
    name = "product_owner"
    prompt = "product_owner.md"
    tools = (RecordStories, RemoveStories, *COMMON)

    @classmethod
    def left_to_do(cls, brief: Brief) -> str | None:
        if returned := list(brief.stories.filter(status=Story.Status.RETURNED)):
            reasons = "\n".join(f"- {story}: {story.return_reason}" for story in returned)
            drafts = "\n".join(json.dumps(rules_and_stories.as_draft(story), ensure_ascii=False) for story in returned)
            return (
                f"The person returned these stories. Send each again with `revises`, or remove it:\n\n{reasons}\n\n"
                "This is how they stand now, with any edits that the person made. Start from this, not from what you "
                f"sent before, and change only what the reason calls for:\n\n{drafts}"
            )
        # Stories that were written and then removed are not asked for again.
        written = brief.session.events.filter(type=BacklogChanged.type, actor_name=cls.name.replace("_", "-"))
        if brief.stories.exists() or written.exists():
            return None
        return "This brief has no stories yet. Write them with `record_stories`."
