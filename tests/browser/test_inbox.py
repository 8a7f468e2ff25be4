"""Deciding from the inbox, and cards that follow a decision made elsewhere."""

import re

import pytest
from django.shortcuts import render
from playwright.sync_api import expect

from apps.actions import decisions, lifecycle, policies
from apps.actions.models import Action
from apps.sandbox.kinds import Terminal
from apps.web.views import home
from tests.support.browser import assert_accessible_everywhere
from tests.support.polling import wait_for


@pytest.fixture
def ask(owner, project, session, lease):
    policies.configure(owner, project, autonomy="supervised")
    return lambda command: lifecycle.propose(lease, session, Terminal(command=command), subject=command)


def test_the_inbox_is_live_keeps_what_is_typed_and_works_by_keyboard(page, owner, ask):
    page.goto("/inbox/")
    expect(page.get_by_role("heading", name="Nothing needs you")).to_be_visible()
    first, second, third = map(ask, ["make one", "make two", "make three"])
    expect(page).to_have_title("(3) Inbox · Brabo")
    assert_accessible_everywhere(page)
    page.keyboard.type("jjd")
    page.keyboard.type("a bad idea")
    decisions.decide(owner, first, approve=True)
    ask("make four")
    expect(page.locator(".card-sentence")).to_have_text(["Run make two", "Run make three", "Run make four"])
    page.keyboard.type(", this\n")
    expect(page.locator(".card")).to_have_count(2)
    page.keyboard.type("aja")
    expect(page.locator(".card-sentence")).to_have_text(["Run make four"])
    expect(page.locator("#inbox-count")).to_have_text("1")
    decided = Action.objects.filter(pk__in=[second.pk, third.pk]).order_by("pk")
    assert [(one.status, one.reason) for one in decided] == [("denied", "a bad idea, this"), ("approved", "")]


def test_a_card_in_the_thread_follows_a_decision_made_elsewhere(page, owner, session, ask):
    page.goto(f"/sessions/{session.pk}/")
    action = ask("make one")
    expect(page.get_by_role("button", name="Approve")).to_be_visible()
    decisions.decide(owner, action, approve=False, reason="Not now")
    expect(page.locator(".card")).to_contain_text("Not now")
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)
    expect(page).to_have_title(re.compile("^Apply discounts"))


def test_a_refresh_from_before_a_decision_does_not_bring_its_buttons_back(page, ask):
    ask("make one")
    held = []
    page.route(
        "**/inbox/", lambda route: held.append(route) if "live-refresh" in route.request.headers else route.fallback()
    )
    page.goto("/inbox/")
    page.evaluate("document.dispatchEvent(new Event('brabo:changed'))")
    wait_for("a refresh", lambda: page.title() and held)
    outdated = held[0].fetch()
    page.get_by_role("button", name="Approve").click()
    expect(page.locator(".card")).to_have_attribute("data-status", "approved")
    held[0].fulfill(response=outdated)
    wait_for("the next refresh", lambda: page.title() and held[1:])
    assert page.locator(".card").get_attribute("data-status") == "approved"
    page.unroute_all()


def test_a_page_is_fetched_again_only_for_what_it_may_lack(page, ask, monkeypatch):
    refreshes = []
    page.on("request", lambda request: "live-refresh" in request.headers and refreshes.append(request.url))
    page.goto("/inbox/")
    page.wait_for_timeout(500)
    assert not refreshes

    def ask_too_late_for_the_page(*arguments):
        monkeypatch.setattr(home, "render", render)
        response = render(*arguments)
        ask("make one")
        return response

    monkeypatch.setattr(home, "render", ask_too_late_for_the_page)
    page.reload()
    expect(page.locator(".card-sentence")).to_have_text("Run make one")
    expect(page).to_have_title("(1) Inbox · Brabo")
    assert set(refreshes) == {page.url}
