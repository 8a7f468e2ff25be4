"""A person's decisions on a plan: approving it, and what to do about a step that failed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.db import transaction
from django.utils import timezone

from apps.accounts import access
from apps.accounts.models import MemberRole, User
from apps.actions import lifecycle
from apps.actions.models import Action
from apps.core import schedule
from apps.core.failures import PolicyFailure
from apps.core.locks import locked, session_lock
from apps.core.models import Job
from apps.core.refusals import Conflict
from apps.onboarding import adoption, events, plans, set_up_job, step_actions, team
from apps.onboarding.kinds import SetUpStep
from apps.onboarding.models import Draft, Step
from apps.projects.models import Project
from apps.timeline import sessions
from apps.timeline.models import Session
from apps.timeline.record import record
from apps.timeline.vocabulary import Actor


def approve(user: User, draft: Draft, shown: str, *, as_is: bool = False) -> None:
    """Starts the plan if `shown`, the digest on the person's page, is still its own. A second click changes nothing."""
    access.require(user, draft.workspace_id, MemberRole.MAINTAINER)
    with locked(f"adoption:{draft.workspace_id}"):
        draft.refresh_from_db(from_queryset=Draft.objects.select_for_update())
        if draft.is_approved:
            return
        plan = plans.least(draft) if as_is and not draft.creates else plans.steps(draft)
        if shown != plans.digest(draft, plan):
            raise Conflict("The plan has changed since this page showed it. Reload the page, and read it again.")
        team.check(draft)
        draft.project = None if draft.creates else _project(draft, as_is=as_is)
        _start(user, draft, plan)


def _project(draft: Draft, *, as_is: bool) -> Project:
    findings = draft.findings
    if project := plans.existing_project(draft):
        adoption.connect(project, findings)
        return project
    target = plans.target_as_is(draft) if as_is else findings.default_branch
    return team.make_project(draft, findings, target="" if target == findings.default_branch else target)


def _start(user: User, draft: Draft, plan: Sequence[SetUpStep]) -> None:
    workspace = draft.workspace
    if draft.project:
        session = sessions.standing(draft.project)
    else:
        session = sessions.create(Session.Kind.STANDING, workspace.name, workspace.pk)
    with session_lock(session.pk):
        draft.session, draft.finished_at = session, None if plan else timezone.now()
        draft.save(update_fields=["project", "session", "finished_at"])
        record(session.pk, events.SetUpApproved(repository=draft.findings.label, steps=len(plan)), Actor.of(user))
        for step in plan:
            draft.steps.create(action=step_actions.order(user, session, step, f"set-up:{draft.pk}"))
        if plan:
            schedule.start(set_up_job.JOB, draft.pk, session.pk)


@contextmanager
def _resuming(user: User, draft: Draft, action_id: int) -> Iterator[Step]:
    """The failed step that the person saw, after which the plan goes on."""
    access.require(user, draft.workspace_id, MemberRole.MAINTAINER)
    with session_lock(draft.session_id or 0):
        step = draft.current_step()
        if not step or (step.action_id, step.action.status) != (action_id, Action.Status.FAILED):
            raise Conflict("That step is no longer waiting for you. Reload the page.")
        yield step
        step.save()
        set_up_job.finish_if_done(draft)
        schedule.start(set_up_job.JOB, draft.pk, draft.session_id)


def retry(user: User, draft: Draft, action_id: int) -> None:
    with _resuming(user, draft, action_id) as step:
        failed = step.action
        step.action, step.note = step_actions.order(user, failed.session, step.proposal, failed.subject), ""
        record(failed.session_id, events.StepRetried(action=step.action.pk, summary=failed.sentence), Actor.of(user))


def acknowledge(user: User, draft: Draft, action_id: int) -> None:
    with _resuming(user, draft, action_id) as step:
        if not step.proposal.is_optional():
            raise Conflict("The rest of the plan needs this step. Retry it, or stop here.")
        step.acknowledged, failed = True, step.action
        record(failed.session_id, events.StepAcknowledged(action=failed.pk, summary=failed.sentence), Actor.of(user))


def stop(user: User, draft: Draft) -> None:
    """Stops the plan, and keeps what is done. With no project yet, the draft can be changed again."""
    access.require(user, draft.workspace_id, MemberRole.MAINTAINER)
    if not (session_id := draft.session_id):
        return
    with session_lock(session_id):
        draft.refresh_from_db()
        reason = f"{user.display_name} stopped the set-up"
        schedule.stop(Job.objects.filter(kind=set_up_job.JOB, subject=draft.pk))
        actions = Action.objects.filter(pk__in=draft.steps.values("action"))
        lifecycle.void(actions, reason)
        for begun in actions.filter(status=Action.Status.APPROVED):
            step_actions.conclude(begun, failure=PolicyFailure(f"{reason}."))
        if draft.project:
            draft.finished_at = draft.finished_at or timezone.now()
        else:
            draft.session = None
            draft.steps.all().delete()
        draft.save(update_fields=["session", "finished_at"])


def discard(user: User, draft: Draft) -> None:
    with transaction.atomic():
        stop(user, draft)
        draft.delete()
