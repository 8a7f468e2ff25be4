from dataclasses import replace

from playwright.sync_api import expect

from tests.support.browser import assert_accessible_everywhere
from tests.support.model import call
from tests.support.shop import terminal
from tests.support.waiting import drain

THOUGHT = "**Finding the fault**\n\nThe rate is <img src=x onerror=alert(1)> charged once, and not for each parcel."
STEPS = ["Read <b>shipping.py</b>", f"Write a test in tests/{'very_long_' * 9}name.py that fails", "Charge each parcel"]


def plan(*statuses):
    return call("update_plan", plan=[{"step": step, "status": one} for step, one in zip(STEPS, statuses, strict=True)])


def test_the_plan_and_the_folded_reasoning_come_live_and_after_a_reload(page, start):
    replies = [
        replace(plan("in_progress", "pending", "pending"), reasoning=THOUGHT),
        replace(terminal("ls"), reasoning=" \n", text="First a look at the files."),
        plan("completed", "in_progress", "pending"),
        terminal("pwd"),
    ]
    work = start(replies, autonomy="supervised", go=False)
    page.goto(f"/tasks/{work.pk}/")
    expect(page.locator("#plan")).to_have_count(0)
    drain()
    expect(page.locator("#plan .in_progress")).to_contain_text(STEPS[0])
    work.approve("terminal")
    for _ in ("live", "reloaded"):
        expect(page.locator("#plan li")).to_contain_text([f"Done: {STEPS[0]}", f"Begun: {STEPS[1]}", "To do: Charge"])
        reasoning = page.locator(".reasoning")
        expect(reasoning.locator(".markdown")).to_be_hidden()
        reasoning.locator("summary").click()
        expect(reasoning.get_by_text("<img src=x onerror=alert(1)>")).to_be_visible()
        assert_accessible_everywhere(page)
        page.reload()
