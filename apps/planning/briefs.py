"""What a person does with a brief: submit it, talk to its planners, and say that it is ready to build."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from apps.accounts import access
from apps.accounts.models import MemberRole, User
from apps.agents import control
from apps.agents.models import Run
from apps.core import schedule
from apps.core.locks import project_lock, session_lock
from apps.core.refusals import Conflict, Refusal
from apps.core.text import one_line, typed
from apps.delivery.models import Task
from apps.planning.backlog import rules_and_stories
from apps.planning.events import BriefSubmitted, ReadyToBuild
from apps.planning.models import Brief, Story
from apps.planning.roles import pipeline
from apps.projects.models import Project
from apps.timeline import sessions
from apps.timeline.attachments import Ids, attach
from apps.timeline.models import Event, Session
from apps.timeline.record import record
from apps.timeline.vocabulary import Actor

BRIEF_LIMIT = 200_000


def submit(user: User, project: Project, text: str, attachments: Ids = ()) -> Brief:
    access.require(user, project.workspace_id, MemberRole.DEVELOPER)
    text = typed(text, "text", limit=BRIEF_LIMIT, required=True)
    with transaction.atomic():
        session = sessions.create(Session.Kind.BRIEF, one_line(text, 80), project.workspace_id, project)
        brief = Brief.objects.create(project=project, session=session, text=text, created_by=user)
        record(session.pk, BriefSubmitted(text=text), Actor.of(user))
        attach(user, session, attachments)
        schedule.start(pipeline.JOB, brief.pk, session.pk)
    return brief


@contextmanager
def _open(user: User, brief: Brief) -> Iterator[None]:
    access.require(user, brief.project.workspace_id, MemberRole.DEVELOPER)
    with session_lock(brief.session_id):
        _refuse_closed(brief)
        yield
        schedule.start(pipeline.JOB, brief.pk, brief.session_id)


def _refuse_closed(brief: Brief) -> None:
    brief.refresh_from_db()
    if not brief.session.is_open:
        raise Conflict("This brief is closed. Submit a new one to build more.")


def say(user: User, brief: Brief, text: str = "", to: str = "", attachments: Ids = ()) -> Event:
    """Writes to one of the planners that have been called so far, or to whoever has the work."""
    with _open(user, brief):
        names = [run.agent.name for run in pipeline.runs_of(brief).values()]
        if to and to not in names:
            raise Refusal(f"{one_line(to)} has not joined this brief. Write to: {', '.join(names)}.", "to")
        return sessions.say(user, brief.session, text, to, attachments)


def why_not_ready(brief: Brief) -> str | None:
    if brief.ready_at:
        return "This brief has already been handed over."
    if brief.session.runs.active().exists():
        return "The Creative is still at work, or waits for your answer."
    if not brief.summary:
        return "The Creative has not recorded the product brief yet. Ask it to."
    return None


def mark_ready(user: User, brief: Brief) -> None:
    """Hands the brief from the Creative to the Product Owner, which nothing else does."""
    with _open(user, brief):
        if reason := why_not_ready(brief):
            raise Conflict(reason)
        brief.ready_at = timezone.now()
        brief.save(update_fields=["ready_at"])
        record(brief.session_id, ReadyToBuild(), Actor.of(user))


def retry(user: User, brief: Brief) -> None:
    """Takes up the planners that failed or were stopped, with the same conversations."""
    with _open(user, brief):
        if not (failed := list(brief.session.runs.filter(status=Run.Status.FAILED))):
            raise Conflict("No planner of this brief has stopped.")
        for run in failed:
            control.resume(run, f"Your work was interrupted: {run.failure_reason}\n\nThe person asks you to go on.")


def discard(user: User, brief: Brief) -> None:
    """Ends the brief, and removes the stories that were not promoted. Its rules belong to the project, and stay."""
    access.require(user, brief.project.workspace_id, MemberRole.DEVELOPER)
    with project_lock(brief.project_id), session_lock(brief.session_id):
        _refuse_closed(brief)
        if task := Task.objects.unfinished().filter(Q(planned__story__brief=brief) | Q(groundwork_of=brief)).first():
            raise Conflict(f"Its task “{task.title}” is not finished. Cancel its tasks first.")
        drafts = brief.stories.exclude(status=Story.Status.PROMOTED)
        rules_and_stories.remove_stories(brief.project_id, drafts.values_list("number", flat=True))
        control.close_session(brief.session_id, cut_short=True, reason=f"{user.display_name} discarded the brief.")
