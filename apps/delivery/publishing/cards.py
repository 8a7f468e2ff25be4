"""Asking a person to let a round's commit be pushed or merged."""

from typing import Any

from apps.actions import lifecycle
from apps.actions.models import Action, ActionQuerySet
from apps.actions.proposals import Proposal
from apps.core.failures import PolicyFailure
from apps.core.leases import Lease
from apps.delivery.models import Change, Round, Task


def payload(change: Change, round: Round) -> dict[str, Any]:
    """The fields that every such card has."""
    red = round.test_result == "failed"
    return {"round": round.pk, "commit": round.commit, "branch": change.branch, "target": change.target, "red": red}


def await_approval(task: Task, lease: Lease, proposal: Proposal, approved_with: Action | None = None) -> Action:
    """Proposes the action and waits for its decision. A denial or a withdrawal fails the task."""
    action = lifecycle.propose(
        lease,
        task.session,
        proposal,
        subject=task.topic,
        agent=task.agent,
        task_id=task.pk,
        attempt=task.attempt,
        approved_with=approved_with,
    )
    lifecycle.await_decision(lease, action)
    if action.status == Action.Status.DENIED:
        raise PolicyFailure(f"{action.sentence}: not done. {action.denial}")
    if action.status == Action.Status.VOIDED:
        raise PolicyFailure(f"{action.sentence}: withdrawn, because {action.reason}.")
    return action


def of_round(task: Task, round: Round, kind: type[Proposal]) -> ActionQuerySet:
    """The round's actions of one kind, in the task's present attempt."""
    return Action.objects.filter(kind=kind.kind, subject=task.topic, attempt=task.attempt, payload__round=round.pk)
