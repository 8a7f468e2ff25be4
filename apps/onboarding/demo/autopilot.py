"""Plays the person in a tour, through the same functions as the pages."""

from contextlib import suppress

from apps.accounts.models import User
from apps.actions import decisions
from apps.actions.models import Action
from apps.agents.models import Run
from apps.core.refusals import Conflict
from apps.delivery.models import Task
from apps.onboarding.demo import guide, script, tours
from apps.planning import briefs, curation
from apps.planning.models import Story
from apps.projects.models import Project


class OffScript(Exception):
    """Something has gone wrong that only a real person can deal with."""


def take_step(user: User, project: Project) -> bool:
    """Does what the banner asks for. False at the end."""
    step, brief = guide.next_step(project), guide.brief_of(project)
    if step.kind == "mend" or (step.card and _asks_to_try_again(step.card)):
        raise OffScript(_trouble(project))
    # A real person may have got there first, in the browser.
    with suppress(Conflict):
        if not brief:
            tours.send_brief(user, project)
        elif step.card:
            decisions.decide(user, step.card, approve=True)
        elif step.kind == "ready":
            briefs.mark_ready(user, brief)
        elif step.kind == "promote":
            drafts = brief.stories.filter(status=Story.Status.DRAFT)
            curation.promote(user, project, [story.number for story in drafts])
    return not step.is_end


def _asks_to_try_again(card: Action) -> bool:
    return any(one["question"] == script.load().lines.try_again for one in card.payload.get("questions", ()))


def _trouble(project: Project) -> str:
    task = project.tasks.filter(status=Task.Status.BLOCKED).first()
    run = Run.objects.filter(agent__project=project, status=Run.Status.FAILED).first()
    return failed.failure_reason if (failed := task or run) else "A step of its script failed."
