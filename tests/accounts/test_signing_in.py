"""Links, passwords and API tokens."""

import re
from datetime import timedelta

import pytest
from django.contrib.auth import get_user
from django.test import Client

from apps.accounts import tokens
from apps.accounts.models import MemberRole, Token

HTMX = {"HX-Request": "true"}
NEW = {"new_password1": "plum orchard 9", "new_password2": "plum orchard 9"}


def link(user, **options):
    return f"/sign-in/{tokens.issue(user, Token.Purpose.SIGN_IN, **options)}/"


@pytest.fixture
def ada(owner):
    owner.set_password("earlier secret")
    owner.save()
    return owner


def test_a_link_signs_in_once_and_then_says_how_to_get_another(client, owner):
    url = link(owner)
    assert client.head(url).status_code == 405
    assert client.get(url).url == "/welcome/"
    assert get_user(client) == owner
    assert client.get(url).url == "/"
    second = Client().get(url)
    assert second.status_code == 410 and "brabo sign-in" in second.text


def test_an_expired_link_or_an_api_token_signs_nobody_in(client, owner):
    for url in (link(owner, lifetime=timedelta(seconds=-1)), f"/sign-in/{tokens.issue(owner, Token.Purpose.API)}/"):
        assert client.get(url).status_code == 410
    assert get_user(client).is_anonymous


def test_the_welcome_sets_name_and_password_together_or_not_at_all(client, owner):
    client.get(link(owner))
    names = {"first_name": "Ada Lovelace", "username": "ada"}
    weak = client.post("/welcome/", {**names, "new_password1": "password", "new_password2": "password"}, headers=HTMX)
    assert "too common" in weak.json()["message"]
    assert get_user(client).username == "owner"
    client.post("/welcome/", {**names, **NEW})
    assert get_user(client).display_name == "Ada Lovelace"
    assert Client().login(username="ada", password=NEW["new_password1"])


def test_the_welcome_cannot_replace_a_password(client, ada):
    client.force_login(ada)
    client.post("/welcome/", {"first_name": "Eve", "username": "eve", **NEW})
    assert Client().login(username="owner", password="earlier secret")


def test_a_password_signs_in_and_leads_on_to_the_page_asked_for(client, ada):
    url = client.get("/settings/tokens/").url
    assert "do not match" in client.post(url, {"username": "owner", "password": "wrong"}).text
    assert client.post(url, {"username": "owner", "password": "earlier secret"}).url == "/settings/tokens/"
    client.post("/sign-out/")
    assert get_user(client).is_anonymous


def test_a_new_password_needs_the_old_one_unless_the_person_came_by_link(client, ada):
    client.force_login(ada)
    assert client.post("/settings/account/password/", NEW, headers=HTMX).json()["field"] == "old_password"
    client.get(link(ada))
    client.post("/settings/account/password/", NEW)
    assert get_user(client).check_password(NEW["new_password1"])
    assert client.post("/settings/account/password/", NEW, headers=HTMX).json()["field"] == "old_password"


def test_a_token_is_shown_once_and_works_until_its_own_person_revokes_it(client, owner, member):
    client.force_login(owner)
    secret = re.search(r"brabo_[\w-]{40,}", client.post("/settings/tokens/", {"name": "Nightly"}).text)[0]
    listing = client.get("/settings/tokens/").text
    assert "Nightly" in listing and secret not in listing
    revoke = f"/settings/tokens/{tokens.find(secret, Token.Purpose.API).pk}/revoke/"
    other = Client()
    other.force_login(member(MemberRole.MAINTAINER))
    other.post(revoke)
    assert tokens.find(secret, Token.Purpose.API)
    client.post(revoke)
    assert not tokens.find(secret, Token.Purpose.API)


def test_guesses_at_one_name_are_throttled_from_wherever_they_come(client, ada):
    for number in range(10):
        guess = {"username": "owner", "password": f"guess {number}"}
        assert "do not match" in client.post("/sign-in/", guess, REMOTE_ADDR=f"192.0.2.{number}").text
    right = {"username": " owner ", "password": "earlier secret"}
    assert "too many attempts" in client.post("/sign-in/", right, headers={"Host": "localhost:81"}).text
    assert get_user(client).is_anonymous
    client.get(link(ada))
    assert get_user(client) == ada


def test_guesses_from_one_address_are_throttled_whichever_name_they_try(client, ada):
    pages = [client.post("/sign-in/", {"username": f"name-{number}"}).text for number in range(31)]
    assert ["too many attempts" in page for page in pages[-2:]] == [False, True]


def test_the_admin_takes_no_password(client, ada):
    sent = client.post("/admin/login/?next=/admin/", {"username": "owner", "password": "earlier secret"})
    assert sent.url == "/sign-in/?next=/admin/" and get_user(client).is_anonymous
    client.force_login(ada)
    client.post("/admin/password_change/", {"old_password": "earlier secret", **NEW})
    assert get_user(client).check_password("earlier secret")


def test_guesses_at_the_old_password_are_throttled(client, ada):
    client.force_login(ada)
    for old in [*"12345", "earlier secret"]:
        refusal = client.post("/settings/account/password/", {"old_password": old, **NEW}, headers=HTMX).json()
    assert "too many attempts" in refusal["message"]
