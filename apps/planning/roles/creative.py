"""The Creative talks with the person, and records the product brief and its business rules."""

from pydantic import Field

from apps.planning.backlog import coverage, human_edits, rules_and_stories, titles
from apps.planning.backlog.drafts import Reference, RuleDraft, Sentence, Title
from apps.planning.models import Brief, Rule
from apps.planning.roles.planners import COMMON, Planner, Recording, Revising
from apps.timeline.models import Session


class RecordBrief(Recording):
    """Records the product brief, in place of any earlier version."""

    name = "record_brief"

    title: Title
    summary: Sentence
    """In Markdown: who it is for, what it must do for them, and what is out of scope."""

    def write(self, planner: Planner) -> str:
        Brief.objects.filter(pk=planner.idea.pk).update(summary=self.summary)
        Session.objects.filter(pk=planner.idea.session_id).update(title=self.title)
        return planner.changed("recorded", [f"the product brief “{self.title}”"])


class RecordRules(Revising):
    """Records or revises business rules, which Brabo numbers. A title that the project already has is refused."""

    name = "record_rules"

    rules: list[RuleDraft] = Field(min_length=1)

    def write(self, planner: Planner) -> str:
        rules = [rules_and_stories.write_rule(planner.project_id, draft) for draft in self.rules]
        human_edits.check_revised(rules, self.overrides_edits)
        return planner.changed("recorded", rules, coverage.of(planner.project_id).about_rules)


class RemoveRules(Revising):
    """Removes rules that no story covers."""

    name = "remove_rules"

    rules: list[Reference] = Field(min_length=1)

    def write(self, planner: Planner) -> str:
        human_edits.check_removal(
            (titles.find(Rule, planner.project_id, one) for one in self.rules), self.overrides_edits
        )
        return planner.changed(
            "removed", [rules_and_stories.remove_rule(planner.project_id, rule) for rule in self.rules]
        )


class Creative(Planner):
    name = "creative"
    prompt = "creative.md"
    tools = (RecordBrief, RecordRules, RemoveRules, *COMMON)
    step_cap = 8
