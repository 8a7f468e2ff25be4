"""The Notifications page, and what an open tab asks for in order to show the browser's own notifications."""

from datetime import timedelta
from typing import Any

from allauth.core import ratelimit
from django.conf import settings
from django.contrib import messages
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST

from apps.accounts import access
from apps.accounts.authentication import person
from apps.accounts.models import MemberRole, Membership
from apps.core.refusals import Refusal
from apps.notifications import channels
from apps.notifications.models import Channel, Message, Notification

RECENT = timedelta(days=1)
MOST_RECENT = 100


def _membership(request: HttpRequest, workspace_id: int) -> Membership:
    return get_object_or_404(Membership, user=person(request), workspace=workspace_id)


def _channel(request: HttpRequest, pk: int) -> Channel:
    return get_object_or_404(channels.visible_to(person(request)), pk=pk)


def _page(request: HttpRequest, membership: Membership, **extra: Any) -> HttpResponse:
    shown = channels.visible_to(membership.user).filter(workspace=membership.workspace_id).order_by("pk")
    tried = Message.objects.filter(channel__in=shown).exclude(status__in=["gathering", "needless"])
    last = {message.channel_id: message for message in tried.order_by("channel", "-pk").distinct("channel")}
    rows = [(channel, last.get(channel.pk)) for channel in shown]
    context = {
        "membership": membership,
        "is_owner": membership.role == MemberRole.OWNER,
        "has_mail_server": bool(settings.EMAIL_HOST),
        "own": next((channel for channel, _ in rows if channel.member_id == membership.pk), None),
        "emails": [row for row in rows if row[0].member_id],
        "webhooks": [row for row in rows if not row[0].member_id],
        "sending": any(message.status == Message.Status.SENDING for message in last.values()),
    }
    return render(request, "notifications/settings.html", context | extra)


@require_GET
def show(request: HttpRequest) -> HttpResponse:
    return _page(request, access.membership_of(person(request)))


@require_POST
def set_email(request: HttpRequest, pk: int) -> HttpResponse:
    channels.set_email(_membership(request, pk), request.POST.get("email", ""))
    messages.success(request, "Your address is saved. Send a test to see that it arrives.")
    return redirect("notification-settings")


@require_POST
@never_cache
def add_webhook(request: HttpRequest, pk: int) -> HttpResponse:
    membership = _membership(request, pk)
    given = {field: request.POST.get(field, "") for field in ("url", "kind", "name")}
    secret = channels.add_webhook(membership.user, pk, **given)
    return _page(request, membership, secret=secret)


@require_POST
def remove(request: HttpRequest, pk: int) -> HttpResponse:
    channel = _channel(request, pk)
    channels.remove(person(request), channel)
    messages.success(request, f"Nothing more is sent to {channel.name}.")
    return redirect("notification-settings")


@require_POST
def send_test(request: HttpRequest, pk: int) -> HttpResponse:
    channel = _channel(request, pk)
    if not ratelimit.consume(request, action="send_test"):
        raise Refusal("That is enough tests for now. Wait a minute, then try again.")
    channels.send_test(person(request), channel)
    return redirect("notification-settings")


@require_GET
@never_cache
def recent(request: HttpRequest) -> JsonResponse:
    standing = Notification.objects.standing().meant_for(person(request)).filter(created_at__gt=Now() - RECENT)
    return JsonResponse(
        {"results": list(standing.order_by("-pk").values("id", "title", "sentence", "link")[:MOST_RECENT])}
    )
