"""What every page shares: refusals, error pages, messages and the banner."""

import httpx2
import pytest
from django.db import connection
from django.test import Client, RequestFactory
from django.views.defaults import server_error

from apps.accounts.models import MemberRole
from apps.sandbox import backends
from tests.support.polling import wait_for

HTMX = {"HX-Request": "true"}


@pytest.fixture
def client(client, owner):
    client.force_login(owner)
    return client


def test_a_refusal_names_its_field_to_a_script_and_is_a_page_otherwise(client):
    scripted = client.post("/settings/tokens/", {"name": " "}, headers=HTMX)
    assert (scripted.status_code, scripted.json()["field"]) == (400, "name")
    plain = client.post("/settings/tokens/", {"name": " "})
    assert plain.status_code == 400 and "The name is blank" in plain.text and "brabo.css" in plain.text


def test_error_pages_are_styled_and_explain(client):
    pages = [client.get("/nowhere/"), Client(enforce_csrf_checks=True).post("/sign-in/")]
    pages.append(server_error(RequestFactory().get("/")))
    assert [page.status_code for page in pages] == [404, 403, 500]
    assert all("brabo.css" in page.text and 'id="explanation"' in page.text for page in pages)


def test_the_styles_come_in_one_answer_which_a_browser_may_keep():
    styles = Client().get("/static/css/brabo.css")
    assert "@import" not in styles.text and "--sans:" in styles.text and ".log-text" in styles.text
    assert Client().get("/static/css/brabo.css", headers={"If-None-Match": styles["ETag"]}).status_code == 304


def test_a_script_that_is_signed_out_reloads_the_page_instead_of_showing_the_form_inside_it(db):
    assert Client().get("/inbox/count/", headers=HTMX).headers["HX-Refresh"] == "true"


def test_a_background_refresh_leaves_a_message_for_the_next_page(client):
    client.post("/settings/account/", {"first_name": "Ada", "username": "ada"})
    client.get("/inbox/", headers={"Live-Refresh": "true"})
    assert "Your profile is saved" in client.get("/settings/account/").text


def test_only_an_owner_switches_containment_off_and_every_page_then_says_so(client, workspace, member):
    other = Client()
    other.force_login(member(MemberRole.MAINTAINER))
    assert other.post("/settings/sandbox/", {"uncontained": "on"}).status_code == 403
    assert 'class="banner"' not in other.get("/inbox/").text
    client.post("/settings/sandbox/", {"uncontained": "on"})
    assert all('class="banner"' in other.get(url).text for url in ("/", "/inbox/", "/settings/sandbox/", "/nowhere/"))
    client.post("/settings/sandbox/")
    assert backends.is_contained(workspace.pk)


def test_the_first_run_leads_to_the_step_that_is_missing(client, owner, request):
    assert client.get("/welcome/next/").url == "/welcome/"
    owner.set_password("plum orchard 9")
    owner.save()
    client.force_login(owner)
    assert client.get("/welcome/next/").url == "/connect/?next=%2Fwelcome%2Fnext%2F"
    request.getfixturevalue("model")
    assert client.get("/welcome/next/").url == "/projects/new/"
    request.getfixturevalue("project")
    assert client.get("/welcome/next/").url == "/"


def test_error_pages_give_their_database_connection_back(client, site):
    def held():
        stats = connection.pool.get_stats()
        return stats["pool_size"] - stats["pool_available"]

    before = held()
    cookies = {name: cookie.value for name, cookie in client.cookies.items()}
    with httpx2.Client(base_url=site, cookies=cookies, trust_env=False) as browser:
        assert [browser.get(url).status_code for url in ("/nowhere/", "/projects/0/")] == [404, 404]
    wait_for("the connections to come back", lambda: held() <= before, seconds=5)
