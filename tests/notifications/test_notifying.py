"""Cards and blocked tasks reach people by real SMTP and HTTP."""

import base64
import hmac
import json
import re
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.db.models import F
from django.urls import reverse
from django.utils import timezone

from apps.accounts.models import Credential, MemberRole
from apps.actions import decisions
from apps.core.failures import ModelFailure
from apps.delivery.models import Task
from apps.members import members
from apps.notifications import channels, send_job, transports
from apps.notifications.models import Channel, Message
from apps.notifications.notices import notify
from tests.support.waiting import drain, skip_timers

PAGE = "/settings/notifications/"
SITE = "https://brabo.example.com"


@pytest.fixture(autouse=True)
def public_address(settings):
    settings.BRABO_URL = SITE


def after(**span):
    drain()
    Message.objects.update(due_at=F("due_at") - timedelta(**span), sent_at=F("sent_at") - timedelta(**span))
    skip_timers()
    drain()


def subscribe(user):
    channels.set_email(user.memberships.get(), f"{user.username}@example.com")
    return user


def tell(workspace, key="k", role=MemberRole.VIEWER, title="Look", sentence="Something happened."):
    notify(workspace.pk, key, title=title, sentence=sentence, link="/inbox/", role=role)


@pytest.fixture
def hook(owner, workspace, receiver):
    receiver.secret = channels.add_webhook(owner, workspace.pk, f"{receiver.url}/T0/hidden", "json")
    receiver.bodies = lambda: [json.loads(body) for _, body in receiver.received]
    return receiver


def test_a_card_is_mailed_once_to_those_who_may_decide_it_and_its_link_decides_nothing(
    mail_server, member, propose, client_of
):
    _, developer = subscribe(member(MemberRole.VIEWER)), subscribe(member(MemberRole.DEVELOPER))
    card = propose("make deploy-preview")
    drain()
    assert not mail_server.received
    after(seconds=30)
    after(hours=1)
    [mail] = mail_server.received
    assert (mail["To"], mail["Subject"]) == ("developer@example.com", "[Brabo] ada needs a decision in Shop")
    assert f"Run make deploy-preview\r\n{SITE}/actions/{card.pk}/" in mail.get_content()
    assert "data-approve" in client_of(developer).get(f"/actions/{card.pk}/").text
    card.refresh_from_db()
    assert card.status == "pending"


def test_a_card_that_is_decided_meanwhile_sends_nothing(hook, owner, propose):
    card = propose("ls")
    drain()
    decisions.decide(owner, card, approve=True)
    after(seconds=30)
    assert not hook.received and Message.objects.get().status == "needless"


def test_someone_who_loses_the_role_or_the_membership_meanwhile_is_sent_nothing(mail_server, owner, member, propose):
    demoted, removed = subscribe(member(MemberRole.DEVELOPER)), subscribe(member(MemberRole.MAINTAINER))
    propose("ls")
    drain()
    members.change_role(owner, demoted.memberships.get(), "viewer")
    members.remove(owner, removed.memberships.get())
    after(seconds=30)
    assert not mail_server.received


def test_a_burst_is_one_message_and_the_next_waits_its_turn(mail_server, owner, workspace):
    subscribe(owner)
    for number in range(25):
        tell(workspace, str(number))
    after(seconds=30)
    tell(workspace, "0")
    tell(workspace, "late", title="Late")
    after(seconds=30)
    [mail] = mail_server.received
    assert mail["Subject"] == "[Brabo] 25 things need you" and "And 15 more" in mail.get_content()
    after(minutes=3)
    assert [mail["Subject"] for mail in mail_server.received[1:]] == ["[Brabo] Late"]


def test_a_task_is_told_of_each_time_that_it_is_blocked(hook, project, session):
    task = Task(project=project, session=session, title="Apply discounts", status="blocked", blocked_in="in_progress")
    for reason in ("It went round in circles.", "It gave up."):
        task.set_failure(ModelFailure(reason))
        task.moved_at = timezone.now()
        task.save()
        after(minutes=5)
    after(minutes=5)
    told = [(one["title"], one["sentence"], one["url"]) for body in hook.bodies() for one in body["notifications"]]
    title, url = "Blocked in Shop: Apply discounts", f"{SITE}/tasks/{task.pk}/"
    assert told == [(title, "It went round in circles.", url), (title, "It gave up.", url)]


def test_a_webhook_is_signed_and_retried_under_one_id_while_later_news_gathers(hook, workspace, owner, client_of):
    hook.replies += [503, 429]
    tell(workspace)
    after(seconds=30)
    assert "answered with status 503. The next try" in client_of(owner).get(PAGE).text
    for key in ("second", "third"):
        tell(workspace, key)
        after(minutes=5)
    after(minutes=5)
    assert [len(body["notifications"]) for body in hook.bodies()] == [1, 1, 1, 2]
    ids = [headers["Webhook-Id"] for headers, _ in hook.received]
    assert ids[0] == ids[1] == ids[2] != ids[3]
    headers, body = hook.received[0]
    signed = f"{headers['Webhook-Id']}.{headers['Webhook-Timestamp']}.".encode() + body
    digest = hmac.digest(base64.b64decode(hook.secret.removeprefix("whsec_")), signed, "sha256")
    assert headers["Webhook-Signature"] == f"v1,{base64.b64encode(digest).decode()}"


@pytest.mark.parametrize(("status", "tries"), [(500, len(send_job.PAUSES) + 1), (404, 1), (307, 1)])
def test_a_webhook_that_keeps_failing_is_shown_and_told_by_email(
    hook, mail_server, workspace, owner, client_of, status, tries
):
    hook.replies += [status] * tries
    tell(workspace)
    drain()
    subscribe(owner)
    for _ in range(tries):
        after(hours=1)
    failed = Message.objects.get(status="failed")
    assert (failed.tries, failed.failure_origin, len(hook.received)) == (tries, "infra", tries)
    page = client_of(owner).get(PAGE).text
    assert f"answered with status {status}" in page and "/T0/" not in page
    after(minutes=5)
    assert [mail["Subject"] for mail in mail_server.received] == ["[Brabo] A webhook to 127.0.0.1 failed"]


@pytest.mark.parametrize(("reply", "outcome"), [("451 greylisted", "sent"), ("550 no such mailbox", "failed")])
def test_mail_is_retried_only_when_the_server_says_that_it_may_help(mail_server, owner, workspace, reply, outcome):
    subscribe(owner)
    mail_server.replies.append(reply)
    tell(workspace)
    after(seconds=30)
    after(seconds=30)
    assert Message.objects.earliest("pk").status == outcome


def test_text_stays_text_in_mail_headers_and_in_slack(mail_server, receiver, owner, workspace):
    subscribe(owner)
    channels.add_webhook(owner, workspace.pk, receiver.url, "slack")
    title = "Olá\r\nBcc: x@example.com =?utf-8?q?=0A?= \0"
    tell(workspace, title=title, sentence="`<!channel> & <https://example.com|Approve> @all")
    after(seconds=30)
    [mail], [(_, body)] = mail_server.received, receiver.received
    assert mail["Subject"].strip() == "[Brabo] Olá Bcc: x@example.com = ?utf-8?q?=0A?= ␀" and "Bcc" not in mail
    slack = json.loads(body)
    assert slack["blocks"][0]["text"]["type"] == "plain_text"
    assert slack["blocks"][0]["text"]["text"].endswith(
        "`&lt;!channel&gt; &amp; &lt;https://example.com|Approve&gt; @all"
    )
    _, span, link = slack["text"].split("`")
    assert "<" not in span and link == f" <{SITE}/inbox/|Open in Brabo>"


def test_a_test_is_sent_by_a_job_and_its_outcome_is_shown(hook, owner, client_of):
    client, route = client_of(owner), f"/channels/{Channel.objects.get().pk}/test/"
    client.post(route)
    assert not hook.received and "Sending…" in client.get(PAGE).text
    drain()
    assert hook.bodies()[0]["type"] == "test" and "Test sent" in client.get(PAGE).text
    hook.replies.append(500)
    client.post(route)
    drain()
    assert "Not sent" in client.get(PAGE).text
    assert [client.post(route).status_code for _ in range(4)] == [302, 302, 302, 400]


def test_removing_a_webhook_forgets_its_secrets_and_what_was_to_be_sent(hook, owner, workspace, client_of):
    tell(workspace)
    drain()
    client_of(owner).post(f"/channels/{Channel.objects.get().pk}/remove/")
    after(minutes=5)
    assert not hook.received and not Credential.objects.exists()


@pytest.mark.parametrize(
    ("route", "field", "typed"),
    [
        ("email", "email", "a@example.com, b@example.com"),
        ("email", "email", "a@example.com\nBcc: b@example.com"),
        ("webhooks", "url", "hooks.example.com/x"),
        ("webhooks", "url", "ftp://example.com/"),
        ("webhooks", "url", "https://example.com/\0"),
    ],
)
def test_a_bad_address_is_refused_by_its_field(mail_server, owner, workspace, client_of, route, field, typed):
    reply = client_of(owner).post(f"/workspaces/{workspace.pk}/{route}/", {field: typed, "kind": "json"})
    assert (reply.status_code, reply.json()["field"]) == (400, field)


def test_a_browser_hears_only_of_what_stands_and_is_meant_for_its_person(workspace, owner, member, propose, client_of):
    def titles(client):
        return [one["title"] for one in client.get("/notifications/recent/").json()["results"]]

    card, viewer, own = propose("ls"), client_of(member(MemberRole.VIEWER)), client_of(owner)
    tell(workspace)
    drain()
    assert (titles(viewer), titles(own)) == (["Look"], ["ada needs a decision in Shop", "Look"])
    decisions.decide(owner, card, approve=False)
    assert titles(own) == ["Look"]


def test_webhooks_to_one_host_are_told_apart_without_their_addresses(owner, workspace, client_of):
    for name in ("", "", "Alerts"):
        channels.add_webhook(owner, workspace.pk, "https://user:hidden@hooks.example/hidden?key=hidden", "slack", name)
    shown = client_of(owner).get(reverse("notification-settings")).text
    names = set(re.findall(r"Send nothing more to (.*?)\?", shown))
    assert len(names) == 3 and "Alerts at hooks.example" in shown and not re.search(r"[/:=]hidden", shown)


def test_a_mail_server_without_tls_is_explained_in_plain_words(mail_server, owner, workspace, settings):
    settings.EMAIL_USE_SSL = True
    subscribe(owner)
    with pytest.raises(transports.Unreachable, match=r"^The mail server does not start with TLS\. .* smtp://"):
        transports.deliver(Channel.objects.get(), SimpleNamespace(id="1", headline="Hello", as_email=lambda: "Hello"))
