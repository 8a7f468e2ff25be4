"""What any page does when a request fails, and a secret that is shown once."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible


def test_a_failed_request_says_why_and_keeps_what_was_typed(page, browser, site):
    # A context of its own, since these failures are console errors.
    with browser.new_context(base_url=site, storage_state=page.context.storage_state()) as context:
        page = context.new_page()
        page.goto("/settings/tokens/")
        name, create = page.get_by_label("What it is for"), page.get_by_role("button", name="Create token")
        name.fill("Nightly")
        context.set_offline(True)
        create.click()
        expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
        context.set_offline(False)
        page.evaluate("document.querySelector('#tokens [name=csrfmiddlewaretoken]').value = 'stale'")
        create.click()
        expect(page.get_by_role("alert")).to_contain_text("reload the page")
        expect(name).to_have_value("Nightly")


def test_faint_text_counts_as_inaccessible(page):
    page.goto("/settings/tokens/")
    page.locator("h1").evaluate("heading => heading.style.color = 'oklch(90% 0 0)'")
    with pytest.raises(AssertionError, match="color-contrast: <h1"):
        assert_accessible(page)


def test_a_token_is_shown_once_and_revoked(page):
    page.goto("/settings/tokens/")
    page.get_by_label("What it is for").fill("Nightly")
    page.get_by_role("button", name="Create token").click()
    expect(page.locator("#secret")).to_contain_text("brabo_")
    assert_accessible(page)
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Revoke").click()
    expect(page.get_by_text("The token is revoked.")).to_be_visible()
    expect(page.locator("#secret")).to_have_count(0)
