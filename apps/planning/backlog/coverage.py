"""What the backlog leaves out or says twice. Derived each time, for pages and for agents alike."""

from dataclasses import dataclass

from apps.planning.backlog import titles
from apps.planning.models import Rule, Story


@dataclass(frozen=True)
class Coverage:
    rules: list[Rule]
    stories: list[Story]
    uncovered: list[Rule]
    redundant: list[Story]
    """They cover no rule that an earlier story does not."""
    similar_rules: dict[Rule, Rule]
    similar_stories: dict[Story, Story]

    @property
    def about_rules(self) -> list[str]:
        return [f"{rule} is nearly the same as {other}." for rule, other in self.similar_rules.items()]

    @property
    def about_stories(self) -> list[str]:
        return [
            *(f"No story covers {rule}." for rule in self.uncovered),
            *(f"{story} adds no coverage of the rules." for story in self.redundant),
            *(f"{story} is nearly the same as {other}." for story, other in self.similar_stories.items()),
        ]


def of(project_id: int) -> Coverage:
    rules = list(Rule.objects.filter(project=project_id).prefetch_related("stories"))
    found = Story.objects.filter(project=project_id).select_related("epic")
    stories = list(found.prefetch_related("rules", "modules", "tasks__after", "tasks__module", "tasks__task"))
    covered: set[Rule] = set()
    redundant = []
    for story in stories:
        if rules and covered.issuperset(story.rules.all()):
            redundant.append(story)
        covered.update(story.rules.all())
    uncovered = [rule for rule in rules if rule not in covered]
    return Coverage(rules, stories, uncovered, redundant, titles.near_matches(rules), titles.near_matches(stories))
