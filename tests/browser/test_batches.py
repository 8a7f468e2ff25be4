"""Setting up a night's work."""

from playwright.sync_api import expect

from apps.delivery.commands import tasks
from tests.support.browser import assert_accessible_everywhere


def test_starting_a_batch_leaving_it_unattended_and_dropping_a_task(page, owner, adopted):
    first = tasks.create(owner, adopted, "Add a cart")
    tasks.create(owner, adopted, "Add a checkout", after=[first.pk])
    tasks.create(owner, adopted, "Add a logo")
    page.goto(f"/projects/{adopted.pk}/batches/")
    page.get_by_label("Until").fill("dawn")
    page.get_by_label("Budget").fill("20")
    page.get_by_role("button", name="Work unattended").click()
    expect(page.get_by_role("alert")).to_contain_text("Type a time such as 07:30")
    assert_accessible_everywhere(page)
    page.get_by_label("Until").fill("7am")
    page.get_by_role("button", name="Work unattended").click()
    expect(page.locator("#unattended")).to_contain_text("$0.00 of $20.00")

    page.get_by_role("button", name="Run as a batch").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Add a cart and 2 more")
    page.get_by_role("button", name="Drop Add a cart").click()
    page.get_by_role("button", name="Yes, drop these 2 tasks").click()
    expect(page.locator(".batch-items .badge")).to_have_text(["Cancelled", "Cancelled", "To do"])
    assert_accessible_everywhere(page)
