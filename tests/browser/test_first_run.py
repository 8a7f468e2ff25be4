"""From the sign-in link to a merged task, in the browser alone."""

import re

from playwright.sync_api import expect

from apps.accounts import tokens
from apps.accounts.models import Token
from tests.support.browser import assert_accessible, assert_accessible_everywhere
from tests.support.model import together
from tests.support.shop import HONEST, TITLE


def test_a_new_owner_gets_from_the_link_to_a_merged_task(visitor, owner, scripts, store, tmp_path, live_worker):
    page = visitor
    scripts.set(dev=[together(*HONEST)])
    page.goto(f"/sign-in/{tokens.issue(owner, Token.Purpose.SIGN_IN)}/")
    assert_accessible(page)
    page.get_by_label("Your name").fill("Ada")
    for box in page.get_by_label("password").all():
        box.fill("plum orchard 9")
    page.get_by_role("button", name="Continue").click()

    repository = page.get_by_label("Repository")
    repository.fill(str(tmp_path / "nothing"))
    repository.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("nothing")
    expect(repository).to_have_value(str(tmp_path / "nothing"))
    assert_accessible(page)
    repository.fill(str(store))
    repository.press("Enter")
    expect(page.locator("#detected")).to_contain_text("unittest")
    assert_accessible(page)
    page.get_by_role("button", name="Adopt as is").click()

    page.get_by_label("Title").fill(TITLE)
    page.get_by_role("button", name="Start the task").click()
    page.wait_for_url(re.compile(r"/tasks/\d+/$"))
    page.get_by_role("link", name="Home", exact=True).click()
    expect(page.locator("#needs-you")).to_contain_text("pull request", timeout=60_000)
    assert_accessible_everywhere(page)
    page.get_by_role("link", name="Open the inbox").click()
    page.get_by_role("button", name="Approve").click()
    page.locator(".card", has=page.get_by_role("heading", name=re.compile("^Merge"))).locator("[data-approve]").click()
    expect(page.get_by_role("heading", name="Nothing needs you")).to_be_visible()
    page.get_by_role("link", name="Home").click()
    page.get_by_role("link", name="store", exact=True).click()
    expect(page.locator(".stage.merged")).to_contain_text(TITLE)
    assert_accessible_everywhere(page)
