"""Home, the Inbox and the project pages, over HTTP."""

import re

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from apps.accounts.models import MemberRole, Membership, User, Workspace
from apps.actions.models import Action, Policy
from apps.core.failures import ModelFailure
from apps.delivery.commands import tasks
from apps.delivery.models import DeliverySettings, Task
from apps.delivery.state import transitions
from apps.projects.models import Project
from apps.web.views import home

HTMX = {"HX-Request": "true"}
GENERAL = {"name": "Store", "max_parallel": 2, "max_steps": 60, "test_seconds": 60}


def signed_in(user):
    client = Client()
    client.force_login(user)
    return client


@pytest.fixture
def client(owner):
    return signed_in(owner)


def ask(session, command):
    owners = {"workspace_id": session.workspace_id, "project": session.project, "session": session}
    return Action.objects.create(
        **owners, kind="terminal", payload={"command": command}, subject=command, proposer="dev", status="pending"
    )


def block(task):
    transitions.block(task, ModelFailure("It went round in circles."))


@pytest.mark.parametrize(
    ("typed", "stored"), [({"test_command": " make t\r\n"}, "make t"), ({}, None), ({"no_tests": "on"}, "")]
)
def test_the_test_command_is_given_detected_or_none(client, adopted, typed, stored):
    client.post(f"/projects/{adopted.pk}/settings/", GENERAL | typed)
    assert DeliverySettings.of(adopted.pk).test_command == stored
    assert Policy.of(adopted.pk).autonomy == "balanced"


@pytest.mark.parametrize(
    "typed", [{"test_command": "make", "no_tests": "on"}, {"max_steps": "many"}, {"max_parallel": 0}, {"name": " "}]
)
def test_bad_settings_name_their_field_and_change_nothing(client, adopted, typed):
    refused = client.post(f"/projects/{adopted.pk}/settings/", GENERAL | typed, headers=HTMX)
    assert refused.json()["field"] == next(iter(typed))
    assert Project.objects.get().name == adopted.name


def test_a_task_is_typed_with_its_prerequisites(client, owner, adopted):
    first, url = tasks.create(owner, adopted, "First"), f"/projects/{adopted.pk}/tasks/new/"
    for bad in ("soon", 10**30, first.pk + 1):
        assert client.post(url, {"title": "Second", "after": bad}, headers=HTMX).json()["field"] == "after"
    assert client.post(url, {"title": "Second", "base_branch": "gone"}, headers=HTMX).json()["field"] == "base_branch"
    answer = client.post(url, {"title": "Second", "description": "Why", "after": first.pk})
    second = Task.objects.get(title="Second")
    assert (answer.url, second.description, list(second.after.all())) == (second.get_absolute_url(), "Why", [first])


def test_the_inbox_pages_through_decisions_oldest_first_and_then_blocked_tasks(client, owner, adopted, monkeypatch):
    monkeypatch.setattr(home, "INBOX_PAGE", 2)
    stuck = [tasks.create(owner, adopted, title) for title in "AB"]
    for task in stuck:
        block(task)
    asked = [ask(stuck[0].session, command) for command in "xyz"]
    pages = [client.get(f"/inbox/?page={number}").text for number in (1, 2, 3)]
    expected = [f"item-{action.pk}" for action in asked] + [f"blocked-{task.pk}" for task in stuck]
    assert re.findall(r'class="inbox-item" id="(.+?)"', "".join(pages)) == expected
    assert "<title>(5) Inbox" in pages[0]


def test_home_shows_what_finished_since_the_last_visit(client, owner, adopted, monkeypatch):
    tasks.cancel(owner, tasks.create(owner, adopted, "Old news"))
    assert all("Old news" in client.get("/").text for _ in range(2))
    tasks.cancel(owner, tasks.create(owner, adopted, "Fresh news"))
    monkeypatch.setattr(home, "VISIT_GAP", home.VISIT_GAP * 0)
    later = client.get("/").text
    assert "Fresh news" in later and "Old news" not in later


def test_home_and_the_board_take_as_many_queries_with_many_tasks(client, owner, adopted):
    def grow_and_count(names):
        for name in names:
            waiting, stuck, gone, _ = (tasks.create(owner, adopted, name) for _ in range(4))
            ask(waiting.session, name)
            block(stuck)
            tasks.cancel(owner, gone)
        with CaptureQueriesContext(connection) as queries:
            for url in ("/", f"/projects/{adopted.pk}/", f"/projects/{adopted.pk}/tasks/"):
                assert client.get(url).status_code == 200
        return len(queries)

    assert grow_and_count("a") == grow_and_count("bcdef")


def test_another_workspace_sees_nothing_and_a_viewer_changes_nothing(owner, adopted, member, store):
    task = tasks.create(owner, adopted, "Secret plan")
    ask(task.session, "secret")
    stranger = User.objects.create_user("stranger")
    Membership.objects.create(user=stranger, workspace=Workspace.objects.create(name="Other"), role=MemberRole.OWNER)
    outside, viewer = signed_in(stranger), signed_in(member(MemberRole.VIEWER))
    project, session = f"/projects/{adopted.pk}/", f"/sessions/{task.session_id}/"
    pages = [project + page for page in ("", "tasks/", "settings/", "detected-tests/")]
    for url in pages + [session + page for page in ("", "composer/", "events/5/")]:
        assert (outside.get(url).status_code, viewer.get(url).status_code) == (404, 200), url
    assert "ecret" not in outside.get("/").text + outside.get("/inbox/").text
    posted = GENERAL | {"title": "Mine", "text": "Mine", "repository": store}
    for url in (f"{project}tasks/new/", f"{project}settings/", f"{session}messages/", f"{session}stop/"):
        assert (outside.post(url, posted).status_code, viewer.post(url, posted).status_code) == (404, 403), url
    assert viewer.post("/projects/new/", posted).status_code == 403
