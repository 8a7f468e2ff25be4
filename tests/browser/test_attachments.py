"""Choosing, pasting and dropping files in a page."""

from playwright.sync_api import expect

from apps.delivery.models import Task
from apps.timeline.attachment_limits import MOST_BYTES
from tests.support.browser import assert_accessible_everywhere
from tests.support.pictures import screenshot

HAND_OVER = """(target, [type, name]) => {
  const data = new DataTransfer();
  data.items.add(new File(["It broke."], name));
  const options = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
  target.dispatchEvent(type === "paste" ? new ClipboardEvent(type, options) : new DragEvent(type, options));
}"""


def choose(page, path, content):
    path.write_bytes(content)
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Attach").click()
    chooser.value.set_files(path)


def attached():
    events = Task.objects.get().session.events.filter(type="files_attached").order_by("seq")
    return [[file.name for file in event.payload.files] for event in events]


def test_files_outlast_a_refusal_and_a_refresh_and_show_in_the_thread(page, adopted, model, tmp_path):
    page.goto(f"/projects/{adopted.pk}/")
    choose(page, tmp_path / "shot.png", screenshot())
    page.locator("#description").evaluate(HAND_OVER, ["paste", "<b>pasted.log"])
    page.locator("h1").evaluate(HAND_OVER, ["drop", "dropped.log"])
    expect(page.locator("[name=attachments]")).to_have_count(3)
    page.get_by_role("button", name="Remove dropped.log").click()
    choose(page, tmp_path / "huge.log", bytes(MOST_BYTES + 1))
    expect(page.get_by_role("alert")).to_contain_text("huge.log is larger than the limit of 10 MB")
    page.fill("#title", "x" * 201)
    page.get_by_role("button", name="Start the task").click()
    expect(page.locator("#refusal")).to_contain_text("limited to 200")
    assert_accessible_everywhere(page)
    page.fill("#title", "Fix the checkout")
    with page.expect_navigation():
        page.get_by_role("button", name="Start the task").click()
    assert attached() == [["shot.png", "<b>pasted.log"]]

    session = Task.objects.get().session
    page.goto(f"/sessions/{session.pk}/")
    expect(page.get_by_role("img", name="shot.png")).to_have_js_property("naturalWidth", 320)
    with page.expect_download() as download:
        page.get_by_role("link", name="<b>pasted.log").click()
    assert download.value.path().read_text() == "It broke."

    held = []
    page.route("**/attachments/", lambda route: held.append(route))
    page.locator("#steer").evaluate(HAND_OVER, ["paste", "slow.log"])
    page.get_by_role("button", name="Send", exact=True).click()
    with page.expect_response("**/composer/"):
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    assert_accessible_everywhere(page)
    held[0].continue_()
    expect(page.locator("#events")).to_contain_text("slow.log")
    expect(page.locator("#composer .attachment")).to_have_count(0)
    assert attached()[1:] == [["slow.log"]]
