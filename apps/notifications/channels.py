"""Setting up channels. A member's email is their own, and a workspace's webhooks are its owners'."""

import base64
import secrets

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from pydantic import HttpUrl

from apps.accounts import access
from apps.accounts.models import Credential, MemberRole, Membership, User
from apps.core import schedule
from apps.core.locks import locked
from apps.core.refusals import Conflict, Refusal
from apps.core.text import typed
from apps.notifications import routing, transports
from apps.notifications.models import Channel, Message

MOST_WEBHOOKS = 10


def visible_to(user: User) -> QuerySet[Channel]:
    """A person's own channels and, for an owner, the workspace's, so that they can tell whom Brabo fails to reach."""
    owned = user.memberships.filter(role=MemberRole.OWNER).values("workspace")
    return Channel.objects.filter(Q(member__user=user) | Q(workspace__in=owned))


def set_email(membership: Membership, address: str) -> None:
    if not settings.EMAIL_HOST:
        raise Conflict(transports.NO_MAIL_SERVER)
    address = typed(address, "email", limit=254, required=True)
    try:
        validate_email(address)
    except ValidationError:
        raise Refusal("That is not an email address. Type one address, such as you@example.com.", "email") from None
    if not address.rpartition("@")[0].isascii():
        raise Refusal("Brabo cannot send to an address with an accent before the @. Use another.", "email")
    values = {"workspace_id": membership.workspace_id, "kind": Channel.Kind.EMAIL, "name": address}
    Channel.objects.update_or_create(member=membership, defaults=values)


def add_webhook(user: User, workspace_id: int, url: str, kind: str, name: str = "") -> str:
    """Adds a webhook and returns its signing secret. Only the address's host is ever shown: the rest may be a key."""
    access.require(user, workspace_id, MemberRole.OWNER)
    name = " ".join(typed(name, "name", limit=100).split())
    if kind not in (Channel.Kind.SLACK, Channel.Kind.JSON):
        raise Refusal("Choose the Slack form or JSON.", "kind")
    try:
        address = HttpUrl(typed(url, "url", limit=2000, required=True))
    except ValueError:
        raise Refusal("That is not a web address. Paste the whole of it, from https:// on.", "url") from None
    secret, host = transports.SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode(), address.host or ""
    with locked("notifications"):
        if Channel.objects.filter(workspace_id=workspace_id, member=None).count() >= MOST_WEBHOOKS:
            raise Conflict(f"A workspace can have {MOST_WEBHOOKS} webhooks. Remove one first.")
        Channel.objects.create(
            workspace_id=workspace_id,
            kind=kind,
            name=(f"{name} at {host}" if name else host)[:254],
            url=Credential.store(workspace_id, "A webhook's address", str(address)),
            secret=Credential.store(workspace_id, "A webhook's signing secret", secret),
        )
    return secret


def _require_keeper(user: User, channel: Channel) -> None:
    own = channel.member is not None and channel.member.user_id == user.pk
    access.require(user, channel.workspace_id, MemberRole.VIEWER if own else MemberRole.OWNER)


def remove(user: User, channel: Channel) -> None:
    _require_keeper(user, channel)
    with locked("notifications"):
        channel.delete()
        Credential.objects.filter(pk__in=[channel.url_id, channel.secret_id]).delete()


def send_test(user: User, channel: Channel) -> None:
    """Sends a test message through a job, like any other, but at once and with one try."""
    _require_keeper(user, channel)
    with transaction.atomic():
        message = channel.messages.create(is_test=True, status=Message.Status.SENDING, due_at=timezone.now())
        schedule.start(routing.JOB, message.pk, None)
