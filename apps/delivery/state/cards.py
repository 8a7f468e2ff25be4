"""A task's cards for a push, a pull request or a merge."""

from apps.actions import lifecycle
from apps.actions.models import Action, ActionQuerySet
from apps.delivery import kinds
from apps.delivery.models import Task


def of(task: Task) -> ActionQuerySet:
    return Action.objects.filter(session=task.session_id, kind__in=kinds.LEAVING)


def ask_again(task: Task, reason: str) -> None:
    """Withdraws them and saves the task with a new attempt, so that even one that was decided is asked again."""
    if of(task).exists():
        task.attempt += 1
    task.save()
    lifecycle.void(of(task), reason)
