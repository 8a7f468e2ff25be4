"""An action from the proposer's side: propose it, wait for the decision, then execute it once."""

from typing import Any

from django.db.models.functions import Now
from django.utils import timezone

from apps.accounts.models import User
from apps.actions import policies, policy
from apps.actions.events import ActionDecided, ActionProposed
from apps.actions.models import Action, ActionQuerySet
from apps.actions.proposals import Proposal
from apps.core import schedule
from apps.core.failures import Failure
from apps.core.leases import Lease
from apps.core.text import storable, storable_json
from apps.projects.models import Agent
from apps.timeline.models import Session
from apps.timeline.record import record
from apps.timeline.vocabulary import BRABO, Actor

Status = Action.Status


def ruling_for(proposal: Proposal, project_id: int | None, agent: Agent | None = None) -> policy.Ruling:
    return policy.judge(proposal, policies.in_force(project_id, agent))


def propose(
    lease: Lease,
    session: Session,
    proposal: Proposal,
    *,
    subject: str,
    agent: Agent | None = None,
    task_id: int | None = None,
    attempt: int = 1,
    replacing: bool = False,
    at_once: bool = False,
    approved_with: Action | None = None,
) -> Action:
    """Safe to repeat: the same subject, payload and attempt give the same action, in whatever state it now is.

    `replacing` withdraws what was proposed for the subject with another payload. `at_once` is for a caller who is
    ready to begin: an action that needs no decision is then stored together with the intent. `approved_with`
    is an action whose option a person chose, which decided this one too. Policy may still deny it.
    """
    about, digest = {"kind": proposal.kind, "subject": subject}, proposal.digest
    actor = Actor.of(agent) if agent else BRABO
    with lease.atomic():
        earlier = list(Action.objects.filter(**about))
        if replacing and (others := [one.pk for one in earlier if not one.asks_for(digest)]):
            void(Action.objects.filter(pk__in=others), "what it asks for has changed")
        if known := next((one for one in earlier if one.attempt == attempt and one.asks_for(digest)), None):
            return known
        judged = ruling_for(proposal, session.project_id, agent)
        begins = at_once and judged.verdict == "allow"
        action = _new(
            session,
            proposal,
            subject,
            agent,
            attempt=attempt,
            task_id=task_id,
            status={"allow": Status.APPROVED, "ask": Status.PENDING, "deny": Status.DENIED}[judged.verdict],
            policy_reason=storable(judged.reason),
            started_at=timezone.now() if begins else None,
        )
        if approved_with and action.status == Status.PENDING:
            action.status, action.reason = Status.APPROVED, f"Approved together with: {approved_with.sentence}"
            action.decided_by_id, action.decided_at = approved_with.decided_by_id, approved_with.decided_at
        action.save()
        action.just_begun = begins
        if action.status == Status.PENDING:
            record(session.pk, ActionProposed(action=action.pk, kind=action.kind, summary=action.sentence), actor)
        elif action.status == Status.DENIED:
            denied = ActionDecided(
                action=action.pk, status=action.status, summary=action.sentence, reason=judged.reason
            )
            record(session.pk, denied)
        return action


def order(user: User, session: Session, proposal: Proposal, subject: str, why: str) -> Action:
    """Stores an action that a person has already approved. Call under the session's lock.

    Ordering the same again makes its next attempt. `why` stands where policy's reason would.
    """
    earlier = Action.objects.filter(kind=proposal.kind, subject=subject, digest=proposal.digest)
    action = _new(session, proposal, subject, attempt=earlier.count() + 1, status=Status.APPROVED, policy_reason=why)
    action.decided_by, action.decided_at = user, timezone.now()
    action.save()
    return action


def _new(session: Session, proposal: Proposal, subject: str, agent: Agent | None = None, **fields: Any) -> Action:
    """The one place that makes actions. The caller saves it."""
    return Action(
        kind=proposal.kind,
        subject=subject,
        digest=proposal.digest,
        payload=storable_json(proposal.model_dump()),
        workspace_id=session.workspace_id,
        project_id=session.project_id,
        session=session,
        agent=agent,
        proposer=agent.name if agent else BRABO.name,
        **fields,
    )


def await_decision(lease: Lease, action: Action) -> None:
    """Returns once the action is no longer pending. Until then the job waits, holding nothing."""

    def decided() -> bool:
        if action.status == Status.PENDING:
            action.refresh_from_db()
        return action.status != Status.PENDING

    lease.wait_for(action.topic, decided, f"a decision: {action.sentence}")


def begin(lease: Lease, action: Action) -> bool:
    """Stores the intent. False if the action was voided, or if an earlier holder began it."""
    if action.just_begun:
        action.just_begun = False
        return True
    with lease.atomic():
        return bool(
            Action.objects.filter(pk=action.pk, status=Status.APPROVED, started_at=None).update(started_at=Now())
        )


def postpone(action: Action) -> None:
    """Takes back the intent of an action that is safe to repeat, so that it can be voided while it waits."""
    Action.objects.filter(pk=action.pk).update(started_at=None)


def finish(action: Action, failure: Failure | None = None) -> None:
    """Marks the action executed or failed. Call in the transaction that stores what came of it."""
    action.status = Status.FAILED if failure else Status.EXECUTED
    action.set_failure(failure)
    action.save(update_fields=["status", "failure_origin", "failure_reason"])


def void(actions: ActionQuerySet, reason: str) -> None:
    """Withdraws those that have not begun. Call under their session's lock."""
    voidable = actions.filter(status__in=[Status.PENDING, Status.APPROVED], started_at=None)
    for action in voidable:
        if voidable.filter(pk=action.pk).update(status=Status.VOIDED, reason=reason):
            voided = ActionDecided(action=action.pk, status=Status.VOIDED, summary=action.sentence, reason=reason)
            record(action.session_id, voided)
            schedule.announce(action.topic)
