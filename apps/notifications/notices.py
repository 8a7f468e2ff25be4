"""Telling people of something, once. It only stores a row, so it fits in any transaction."""

from apps.accounts.models import MemberRole
from apps.core.text import one_line, storable
from apps.notifications.models import Notification

TITLE_LIMIT = 150
SENTENCE_LIMIT = 400


def notify(
    workspace_id: int,
    key: str,
    *,
    title: str,
    sentence: str,
    link: str,
    role: MemberRole,
    action_id: int | None = None,
    task_id: int | None = None,
) -> None:
    """Tells the members who have at least `role`. A later call with the same `key` does nothing.

    `title` and `sentence` are plain text, and `link` is a path. Nothing is sent of an action that is no longer pending,
    or of a task that is no longer blocked.
    """
    notification = Notification(
        workspace_id=workspace_id,
        key=storable(key),
        title=one_line(storable(title), TITLE_LIMIT),
        sentence=one_line(storable(sentence), SENTENCE_LIMIT),
        link=link,
        role=role,
        action_id=action_id,
        task_id=task_id,
    )
    Notification.objects.bulk_create([notification], ignore_conflicts=True)
