"""Two people decide one card at the same instant."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.test import Client
from django.urls import reverse

from apps.accounts import tokens
from apps.accounts.models import MemberRole, Token
from apps.actions.models import Policy
from apps.core.locks import session_lock
from tests.support.polling import wait_for


def by_api(user, card, decision):
    headers = {"Authorization": f"Bearer {tokens.issue(user, Token.Purpose.API)}"}
    return lambda: Client().post(f"/api/v1/actions/{card.pk}/{decision}/", {}, "application/json", headers=headers)


def by_page(user, card, decision):
    client = Client()
    client.force_login(user)
    return lambda: client.post(reverse("action-decide", args=[card.pk]), {"decision": decision, "rule": "Terminal(ls)"})


def waiting_for_a_lock():
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM pg_locks WHERE NOT granted")
        return cursor.fetchone()[0]


def send(request):
    try:
        return request()
    finally:
        connection.close()


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ((by_api, "approve"), (by_api, "deny")),
        ((by_api, "deny"), (by_page, "approve")),
        ((by_page, "approve"), (by_page, "approve")),
        ((by_page, "deny"), (by_page, "always")),
    ],
)
def test_one_decision_stands_and_the_other_person_is_told_whose(propose, owner, member, first, second):
    """Both have read the card as pending, and queue for its session's lock, before either goes on."""
    card, other = propose("ls"), member(MemberRole.MAINTAINER)
    requests, sent = [way(user, card, decision) for user, (way, decision) in ((owner, first), (other, second))], []
    with ThreadPoolExecutor(2) as threads, session_lock(card.session_id):
        for request in requests:
            sent.append(threads.submit(send, request))
            wait_for("the request to reach the lock", lambda: waiting_for_a_lock() == len(sent))
    won, lost = (one.result() for one in sent)
    card.refresh_from_db()
    assert (won.status_code, card.decided_by) == (200, owner)
    assert card.status == {"approve": "approved", "deny": "denied"}[first[1]]
    assert lost.status_code == (409 if second[0] is by_api else 200)
    assert f"This action is already {card.status}, decided by {owner.display_name}." in lost.text
    assert card.session.events.filter(type="action_decided").count() == 1
    assert not Policy.of(card.project_id).permissions.get("allow")
