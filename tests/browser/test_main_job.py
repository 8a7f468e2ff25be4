"""Brabo's main job, as a new person does it: from the browser alone."""

import threading
from dataclasses import replace

from playwright.sync_api import expect

from apps.projects.models import Project
from tests.support import repos, shop
from tests.support.shop import ADD_TEST, DONE, FIX, write
from tests.support.switches import switch_off

# A round runs the tests three times and both gates.
A_ROUND_MS = 90_000


def add_project_and_type_task(page, store):
    page.goto("/projects/new/")
    page.get_by_label("Repository").fill(str(store))
    page.get_by_role("button", name="Continue").click()
    page.get_by_label("Test command", exact=True).fill(shop.TESTS)
    page.get_by_role("button", name="Adopt as is").click()
    page.get_by_label("Title").fill(shop.TITLE)
    switch_off(Project.objects.get(), ["mutation"])
    page.get_by_label("Description").fill("Three parcels cost the same as one.")
    page.get_by_role("button", name="Start the task").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(shop.TITLE)


def test_a_typed_task_is_watched_reviewed_and_merged(page, live_worker, scripts, store):
    watched, before = threading.Event(), repos.git(store, "rev-parse", "main")
    thinking = replace(ADD_TEST, text="First I will write a test that shows the bug.", hold=watched)
    scripts.set(dev=[thinking, FIX, DONE, write("README.md", "# Store\n\nEach parcel is charged.\n"), DONE])
    add_project_and_type_task(page, store)
    expect(page.locator(".message.streaming")).to_contain_text("First I will")
    expect(page.get_by_role("button", name="Stop")).to_be_visible()
    watched.set()

    publish = page.get_by_role("button", name="Open the pull request")
    expect(publish).to_be_visible(timeout=A_ROUND_MS)
    expect(page.locator("#round-1")).to_contain_text("Fail, for a reason")
    page.get_by_role("link", name="Read the diff").click()
    page.locator(".row > code", has_text="RATE * parcels").click()
    page.get_by_placeholder("What should change here?").fill("Say so in the README.")
    page.get_by_role("button", name="Save draft").click()
    expect(page.locator(".note")).to_contain_text("Draft")
    page.get_by_role("button", name="Request changes").last.click()
    page.get_by_role("button", name="Send to dev").click()

    expect(page.locator("#round-2")).to_be_visible(timeout=A_ROUND_MS)
    expect(publish).to_be_visible(timeout=A_ROUND_MS)
    assert "Say so in the README." in scripts.seen("dev")[3].messages[-1]["content"]
    assert repos.git(store, "branch", "--format=%(refname:short)") == "main"
    publish.click()
    expect(page.locator(".task-meta")).to_contain_text("Pull request #1")
    assert repos.git(store, "rev-parse", "main") == before
    page.get_by_role("button", name="Merge", exact=True).click()

    expect(page.locator("#merged")).to_be_visible()
    expect(page.locator("#merged")).to_contain_text(repos.git(store, "rev-parse", "main")[:8])
    expect(page.get_by_role("button", name="Cancel task")).to_have_count(0)
    assert "RATE * parcels" in repos.git(store, "show", "main:store/shipping.py")
    assert "Each parcel" in repos.git(store, "show", "main:README.md")
    assert repos.git(store, "log", "-1", "--format=%an", "main") == "dev[bot]"


def test_both_approvals_can_be_made_in_the_admin(page, passed, live_worker, store):
    page.goto(f"/tasks/{passed.pk}/")
    admin = page.context.new_page()
    for waits in ("Open the pull request", "Merge"):
        expect(page.get_by_role("button", name=waits, exact=True)).to_be_visible(timeout=A_ROUND_MS)
        admin.goto("/admin/actions/action/")
        expect(admin.locator(".card .checks")).to_contain_text("Fail, for a reason")
        admin.locator(".diff-slot").scroll_into_view_if_needed()
        expect(admin.locator(".row.added").first).to_contain_text("return RATE * parcels")
        admin.get_by_role("button", name="Approve", exact=True).click()
        expect(admin.locator(".card")).to_contain_text("approved this")
    page.bring_to_front()
    expect(page.locator("#merged")).to_be_visible()
    assert "RATE * parcels" in repos.git(store, "show", "main:store/shipping.py")
