"""Handing a message to the mail server or to a webhook. Webhooks are signed as Standard Webhooks describes."""

import base64
import hmac
import json
import smtplib
import time
from email.utils import parseaddr

import httpx2
from django.conf import settings
from django.core.mail import EmailMessage

from apps.core import tls
from apps.core.failures import InfraFailure
from apps.core.locks import release_connection
from apps.core.text import one_line
from apps.notifications.message_formats import Letter
from apps.notifications.models import Channel

SECONDS = 15
SECRET_PREFIX = "whsec_"
NO_MAIL_SERVER = "Brabo has no mail server. Set BRABO_EMAIL_URL and BRABO_EMAIL_FROM, and start it again."


class Unreachable(InfraFailure):
    """Another try may succeed."""


def deliver(channel: Channel, letter: Letter) -> None:
    (_email if channel.kind == Channel.Kind.EMAIL else _post)(channel, letter)


def _email(channel: Channel, letter: Letter) -> None:
    if not settings.EMAIL_HOST:
        raise InfraFailure(NO_MAIL_SERVER)
    domain = parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2]
    headers = {"Message-ID": f"<{letter.id}@{domain}>", "Auto-Submitted": "auto-generated"}
    # A mail program would decode `=?…?=` in a header, line breaks and all.
    subject = f"[Brabo] {letter.headline}".replace("=?", "= ?")
    email = EmailMessage(subject, letter.as_email(), to=[channel.name], headers=headers)
    release_connection()
    try:
        email.send()
    except smtplib.SMTPRecipientsRefused as error:
        raise _refused(*next(iter(error.recipients.values()))) from None
    except smtplib.SMTPResponseException as error:
        raise _refused(error.smtp_code, error.smtp_error) from None
    except OSError as error:
        raise Unreachable(_why_unusable(error)) from None


def _why_unusable(error: OSError) -> str:
    if tls.met_plain_text(error):
        return "The mail server does not start with TLS. Begin BRABO_EMAIL_URL with smtp://, or give its TLS port."
    if fault := tls.fault(error):
        return f"The mail server {fault[0]}. {fault[1]}."
    return f"The mail server could not be used ({tls.plain(error)}). Check BRABO_EMAIL_URL."


def _refused(code: int, said: bytes | str) -> InfraFailure:
    text = one_line(said.decode(errors="replace") if isinstance(said, bytes) else said, 200)
    if code < 500:
        return Unreachable(f"The mail server is not ready: {code} {text}")
    return InfraFailure(f"The mail server refused it ({code} {text}). Check the address and BRABO_EMAIL_URL.")


def _signed(secret: str, letter: Letter, body: bytes) -> dict[str, str]:
    now, key = str(int(time.time())), base64.b64decode(secret.removeprefix(SECRET_PREFIX))
    signature = base64.b64encode(hmac.digest(key, f"{letter.id}.{now}.".encode() + body, "sha256")).decode()
    return {"Webhook-Id": letter.id, "Webhook-Timestamp": now, "Webhook-Signature": f"v1,{signature}"}


def _post(channel: Channel, letter: Letter) -> None:
    """Posts to the webhook, following no redirect and reading no body. No reason repeats the often secret address."""
    assert channel.url and channel.secret
    body = json.dumps(letter.as_slack() if channel.kind == Channel.Kind.SLACK else letter.as_json()).encode()
    headers = {"Content-Type": "application/json", "User-Agent": "brabo"}
    url, headers = channel.url.reveal(), headers | _signed(channel.secret.reveal(), letter, body)
    release_connection()
    try:
        with (
            httpx2.Client(timeout=SECONDS, mounts={"all://127.0.0.1": None, "all://localhost": None}) as client,
            client.stream("POST", url, content=body, headers=headers) as reply,
        ):
            status = reply.status_code
    except httpx2.TransportError as error:
        if fault := tls.fault(error):
            raise Unreachable(f"{channel.name} {fault[0]}. {fault[1]}.") from None
        said = one_line(tls.plain(error)) or "it timed out"
        raise Unreachable(f"{channel.name} could not be reached ({said}).") from None
    if status >= 500 or status in (408, 429):
        raise Unreachable(f"{channel.name} answered with status {status}.")
    if status >= 300:
        raise InfraFailure(
            f"{channel.name} answered with status {status}. Add the webhook again, with its exact address."
        )
