import secrets

from playwright.sync_api import expect

from apps.agents.events import ToolCalled
from apps.agents.models import Run
from apps.delivery.commands import reviews
from apps.delivery.models import Comment
from apps.delivery.web.pages import diff_layout
from apps.llm.models import Call
from apps.llm.money import DOLLAR
from apps.timeline import sockets
from apps.timeline.record import record
from apps.timeline.vocabulary import Actor
from tests.support.browser import assert_accessible_everywhere
from tests.support.model import call, together
from tests.support.polling import wait_for
from tests.support.shop import DONE, HONEST, terminal, write
from tests.support.waiting import drain

EXPLAIN = together(write("NOTES.md", "Each parcel is charged.\n"), DONE)


def comment(scope, code, text):
    scope.locator(".row > code", has_text=code).last.click()
    scope.get_by_placeholder("What should change here?").fill(text)
    scope.get_by_role("button", name="Save draft").click()
    expect(scope.locator(".note", has_text=text)).to_contain_text("Draft")


def test_drafts_are_written_by_keyboard_kept_removed_and_sent(page, passed, scripts):
    work = passed
    scripts.set(dev=[EXPLAIN])
    page.goto(f"/tasks/{work.pk}/")
    expect(page.locator("[data-approve]:visible")).to_have_count(1)
    assert_accessible_everywhere(page)
    page.get_by_role("link", name="Read the diff").click()

    page.locator(".file > summary", has_text="store/shipping.py").focus()
    for key in ("Tab", "ArrowDown", "ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_label("Your comment on line 5")).to_be_focused()
    page.keyboard.type("Was this <b>used</b>?")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".row.removed + .note")).to_contain_text("Was this <b>used</b>?")
    expect(page.get_by_label("Comment on removed line 5")).to_be_focused()
    comment(page, "RATE * parcels", "Second thoughts")
    page.reload()
    expect(page.locator(".note")).to_have_count(2)
    assert_accessible_everywhere(page)

    page.locator("#review-opener").click()
    page.locator(".quoted", has_text="Second thoughts").get_by_role("button", name="Remove").click()
    expect(page.get_by_text("Second thoughts")).to_have_count(0)
    assert_accessible_everywhere(page)
    page.get_by_role("button", name="Send to dev").click()
    expect(page.locator("#reviews")).to_contain_text("Was this <b>used</b>?")
    drain()
    told = scripts.seen("dev")[3].messages[-1]["content"]
    assert "removed line 5" in told and "Second thoughts" not in told

    page.get_by_role("link", name="Read the diff").click()
    expect(page.locator(".file")).to_have_count(3)
    page.get_by_role("button", name="Since the last review").click()
    expect(page.locator(".file-path")).to_have_text(["NOTES.md"])

    scripts.set(dev=[together(write("LATER", "x\n"), DONE)])
    work.do(reviews.request_changes, None, "One more thing.")
    expect(page.locator("#outdated")).to_be_visible()
    expect(page.locator("[data-approve]")).to_have_count(0)


def test_a_card_is_reviewed_in_the_inbox_and_in_the_admin(page, start, monkeypatch):
    monkeypatch.setattr(diff_layout, "LINES_ON_A_CARD", 40)
    monkeypatch.setattr(diff_layout, "LINES_AT_ONCE", 50)
    work = start([together(terminal("seq 60 > big.txt"), *HONEST), EXPLAIN], test_command="")
    page.goto("/inbox/")
    page.locator(".row > code", has_text="RATE * parcels").click()
    page.keyboard.press("a")
    typing = page.get_by_placeholder("What should change here?")
    typing.fill("Half a thought")
    start([call("report_blocked", reason="Which rate applies?")], title="Another task")
    expect(page.locator("#inbox")).to_contain_text("Another task")
    expect(typing).to_have_value("Half a thought")
    page.get_by_role("button", name="Discard").click()
    expect(typing).to_have_count(0)
    page.locator(".file > summary", has_text="big.txt").click()
    page.get_by_role("button", name="Show more (10 lines left)").click()
    comment(page.locator(".file").first, "60", "Why so many?")
    page.locator(".file > summary", has_text="big.txt").click()
    page.locator(".card-review > summary").click()
    expect(page.locator(".drafts")).to_contain_text("big.txt:60")
    assert_accessible_everywhere(page)
    page.get_by_role("button", name="Send to dev").click()
    expect(page.locator(".card[data-status=pending]")).to_have_count(0)
    drain()

    page.goto("/admin/actions/action/")
    page.locator(".diff-slot").scroll_into_view_if_needed()
    page.get_by_role("button", name="Since the last review").click()
    expect(page.locator(".file")).to_have_count(1)
    comment(page, "Each parcel", "Say how much")
    page.locator(".card-review > summary").click()
    page.get_by_label("What should change?").fill("Nearly there.")
    page.get_by_role("button", name="Send to dev").click()
    expect(page.locator(".card")).to_contain_text("Withdrawn: changes were requested")
    sent = [(one.path, one.line, one.review.text) for one in Comment.objects.order_by("pk")]
    assert sent == [("big.txt", 60, ""), ("NOTES.md", 1, "Nearly there.")]
    assert work.task.status == "in_progress"


def test_a_blocked_task_is_retried_waived_and_cancelled(page, start):
    leak = write("store/keys.py", f'TOKEN = "ghp_{secrets.token_hex(18)}"\n')
    work = start([call("report_blocked", reason="Which rate applies?"), together(leak, DONE), DONE], test_command="")
    page.goto(f"/tasks/{work.pk}/")
    expect(page.locator("#blocked")).to_contain_text("Blocked · model")
    expect(page.locator("#blocked")).to_contain_text("Which rate applies?")
    page.get_by_role("button", name="Retry").click()
    expect(page.locator("#under-way")).to_be_visible()
    drain()

    expect(page.locator("#blocked")).to_contain_text("3 rounds")
    assert_accessible_everywhere(page)
    page.get_by_label("Reason to waive").fill("A revoked token.")
    page.get_by_role("button", name="Waive").click()
    expect(page.locator("#under-way")).to_be_visible()
    drain()
    expect(page.locator("#needs")).to_contain_text("SecOps: approved, 1 waived")

    page.get_by_role("button", name="Cancel task").click()
    page.get_by_role("button", name="Keep it").click()
    assert work.task.status == "ready_to_publish"
    page.get_by_role("button", name="Cancel task").click()
    page.get_by_role("button", name="Yes, cancel the task").click()
    expect(page.locator("#cancelled")).to_be_visible()
    expect(page.locator("#task-top, #needs").get_by_role("button")).to_have_count(0)


def test_what_was_spent_keeps_up_with_the_agents_steps(page, start, monkeypatch):
    monkeypatch.setattr(sockets, "LOOK_SECONDS", 600)
    work = start(go=False)
    drain(until=Run.objects.exists)
    page.goto(f"/tasks/{work.pk}/")
    expect(page.locator("#session-model")).to_contain_text("in 0 calls")
    session = work.task.session
    Call.objects.create(workspace=session.workspace, session=session, task_id=work.pk, outcome="answered", cost=DOLLAR)
    record(session.pk, ToolCalled(call="1", tool="terminal", summary="ls", arguments={}), Actor("agent", "dev"))
    expect(page.locator("#session-model")).to_contain_text("$1.00 in 1 call")
    expect(page.locator(".task-meta")).to_contain_text("$1.00 spent")


def test_drafts_that_change_while_they_load_are_loaded_again_and_no_request_is_cut_off(page, passed):
    work, held = passed, []
    page.route("**/comments/", lambda route: held.append(route))
    page.goto("/admin/actions/action/")
    page.locator(".diff-slot").scroll_into_view_if_needed()
    page.locator(".card-review > summary").click()
    page.get_by_label("What should change?").fill("Nearly there.")
    wait_for("the drafts to be asked for", lambda: page.title() and held)
    page.evaluate(f"htmx.trigger(document.body, 'drafts-{work.pk}')")
    for count in range(2):
        wait_for("a request for the drafts", lambda count=count: page.title() and held[count:])
        expect(page.locator("#queue-failure")).to_be_hidden()
        held[count].fulfill(body=f"Answer {count}")
        expect(page.locator(".drafts")).to_have_text(f"Answer {count}")
