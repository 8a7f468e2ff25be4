"""Brings the reason for which a person denied a pull request, a push or a merge to the task's agents."""

from apps.actions.models import Action, ActionQuerySet
from apps.agents import control
from apps.agents.models import Keep
from apps.core.text import storable
from apps.delivery.models import Task
from apps.delivery.state import cards, feedback


def with_reasons(task: Task) -> ActionQuerySet:
    """The task's cards that a person denied with a reason, oldest first."""
    denied = cards.of(task).filter(status=Action.Status.DENIED)
    return denied.exclude(decided_by=None).exclude(reason="").order_by("pk")


def unanswered(task: Task) -> Action | None:
    """The denial that holds the task, if it has a reason and the task an agent."""
    is_at_a_card = (task.blocked_in or task.status) in (Task.Status.READY_TO_PUBLISH, Task.Status.READY_TO_MERGE)
    if not (is_at_a_card and task.run and task.change.latest_round):
        return None
    return with_reasons(task).filter(attempt=task.attempt, payload__round=task.change.latest_round.pk).last()


def tell_agent(task: Task) -> Action | None:
    """Leaves the agent the denial's reason, once, for when the work comes back. Call under the session's lock."""
    if (action := unanswered(task)) and task.run:
        task.run.refresh_from_db()
        note = storable(feedback.word("denied", action=action))
        if all(left["text"] != note for left in task.run.notes):
            control.leave_note(task.run, note, Keep.ALWAYS)
    return action
