"""Finding what needs a person, and adding it to each channel's next message."""

from datetime import timedelta
from typing import Any

from django.db.models import Exists, OuterRef
from django.utils import timezone

from apps.accounts.models import MemberRole
from apps.actions.models import Action
from apps.agents import stops
from apps.core import schedule
from apps.core.locks import locked
from apps.delivery.models import Task
from apps.notifications.models import Channel, Message, Notification
from apps.notifications.notices import notify

JOB = "notify"
GRACE = timedelta(seconds=20)
"""Someone who is at the screen decides within this, and then nobody is disturbed."""
_UNTOLD_CARDS = Action.objects.pending().filter(~Exists(Notification.objects.filter(action=OuterRef("pk"))))
_BLOCKED = Task.objects.filter(status=Task.Status.BLOCKED).exclude(stops.by_a_person())
_UNROUTED = Notification.objects.filter(routed=False)
_TO_ROUTE = _UNROUTED.with_first().only("workspace", "role")


def notice_cards() -> None:
    for action in _UNTOLD_CARDS.select_related("project", "session").order_by("pk"):
        notify(
            action.workspace_id,
            f"action:{action.pk}",
            title=f"{action.proposer} needs a decision" + (f" in {action.project.name}" if action.project else ""),
            sentence=action.sentence,
            link=action.get_absolute_url(),
            role=action.role_needed,
            action_id=action.pk,
        )


def notice_blocked_tasks() -> None:
    """Notifies once each time that a task is blocked, unless a person stopped it or took it over."""
    keys = {f"blocked:{pk}:{moment.timestamp()}": pk for pk, moment in _BLOCKED.values_list("pk", "moved_at")}
    if not keys:
        return
    told = Notification.objects.filter(task__in=keys.values(), key__in=keys).values_list("key", flat=True)
    for key in sorted(keys.keys() - set(told)):
        if task := _BLOCKED.select_related("project").filter(pk=keys[key]).first():
            Notification.objects.filter(task=task).exclude(key=key).delete()
            notify(
                task.project.workspace_id,
                key,
                title=f"Blocked in {task.project.name}: {task.title}",
                sentence=task.failure_reason,
                link=task.get_absolute_url(),
                role=MemberRole.DEVELOPER,
                task_id=task.pk,
            )


def route() -> None:
    """Adds each notification to the channels that are to have it by now. A webhook is the team's, and never waits."""
    if not _UNROUTED.exists():
        return
    with locked("notifications"):
        fresh: list[Any] = list(_TO_ROUTE.all())
        channels = Channel.objects.filter(workspace__in={one.workspace_id for one in fresh})
        for channel in channels.select_related("member"):
            member = channel.member
            theirs = {
                one.pk
                for one in fresh
                if one.workspace_id == channel.workspace_id
                and (not member or (one.role <= member.role and one.first in (None, member.user_id)))
            }
            added = channel.messages.filter(notifications__in=theirs).values_list("notifications", flat=True)
            if new := theirs - set(added):
                _next_message(channel).notifications.add(*new)
        if for_all := [one.pk for one in fresh if not one.first]:
            Notification.objects.filter(pk__in=for_all).update(routed=True)


def _next_message(channel: Channel) -> Message:
    if message := channel.messages.filter(status=Message.Status.GATHERING).first():
        return message
    message = channel.messages.create(due_at=timezone.now() + GRACE)
    schedule.start(JOB, message.pk, None)
    return message
