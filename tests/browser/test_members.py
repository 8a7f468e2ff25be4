import pytest
from playwright.sync_api import expect

from apps.actions import decisions
from apps.notifications import routing
from tests.support.browser import assert_accessible, new_context

# A headless browser has no desktop to show them on, and always has the focus.
DESKTOP = """
window.shown = [];
window.Notification = class extends EventTarget {
  static permission = "granted";
  static requestPermission = async () => "granted";
  constructor(title, { body }) { super(); this.text = `${title}: ${body}`; shown.push(this); }
  close() { this.closed = true; }
};
document.hasFocus = () => false;
"""


@pytest.fixture
def profile(browser, site):
    with new_context(browser, site) as own:
        yield own


def test_an_invited_developer_joins_and_is_told_of_a_card_until_it_is_decided(page, propose, owner):
    page.goto("/settings/members/")
    page.get_by_label("Who it is for").fill("Grace")
    page.get_by_role("button", name="Create a link").click()
    link = page.locator("#link").inner_text()
    assert_accessible(page)

    page.context.clear_cookies()
    page.goto(link)
    page.get_by_label("Your name").fill("Grace")
    page.get_by_label("Username").fill("grace")
    for label in ("New password", "New password, again"):
        page.get_by_label(label, exact=True).fill("a long walk home")
    page.get_by_role("button", name="Create my account and join").click()
    expect(page.get_by_text("You have joined")).to_be_visible()

    page.add_init_script(DESKTOP)
    page.clock.install()
    page.goto("/settings/notifications/")
    page.get_by_role("button", name="Turn on").click()
    expect(page.get_by_role("button", name="Turn off")).to_be_visible()
    assert_accessible(page)
    card = propose("make release")
    routing.notice_cards()
    page.clock.fast_forward(10_000)
    page.wait_for_function("() => shown.length")
    decisions.decide(owner, card, approve=False)
    page.clock.fast_forward(10_000)
    page.wait_for_function("() => shown[0].closed")
    [text] = page.evaluate("shown.map((one) => one.text)")
    assert "ada needs a decision" in text and "make release" in text
