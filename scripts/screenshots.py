"""Plays the quick start and the tour in a browser, and writes the manual's pictures to docs/images/.

Each has a data folder of its own and a scripted model.
Run it as `.venv/bin/python scripts/screenshots.py`. It needs `chromium` on PATH.
"""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from playwright.sync_api import Browser, Locator, Page, expect, sync_playwright

from brabo import ROOT
from tests.support import repos, shop, tour
from tests.support.instance import Instance
from tests.support.model import ScriptedModel, call

IMAGES = ROOT / "docs" / "images"
WIDTH, HEIGHT = 1200, 860


@contextmanager
def new_tour() -> Iterator[str]:
    """The sign-in link of an instance that shares nothing with the person's own."""
    theirs = ("BRABO_", "DATABASE_URL", "REDIS_URL")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
    command = [sys.executable, "-m", "brabo", "demo"]
    with (
        tempfile.TemporaryDirectory(prefix="brabo-") as home,
        subprocess.Popen(command, env={**environment, "BRABO_HOME": home}, stdout=subprocess.PIPE, text=True) as demo,
    ):
        try:
            yield next((line.strip() for line in demo.stdout or () if line.strip()), "") or sys.exit(1)
        finally:
            demo.send_signal(signal.SIGINT)


@contextmanager
def signed_in(browser: Browser, link: str) -> Iterator[Page]:
    with browser.new_context(base_url=link, viewport={"width": WIDTH, "height": HEIGHT}) as context:
        context.set_default_timeout(tour.PATIENCE_MS)
        page = context.new_page()
        page.goto(link)
        yield page


def save(subject: Page | Locator, name: str) -> None:
    for folder in subject.locator(".page-head .hint:has(code)").all():
        folder.evaluate("line => line.remove()")
    subject.screenshot(path=IMAGES / f"{name}.png", animations="disabled")
    print(f"Wrote docs/images/{name}.png")


def photograph_thread(page: Page) -> None:
    expect(page.get_by_role("button", name="Ready to build")).to_be_visible()
    expect(page.locator("#events")).to_contain_text("creative finished")
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    save(page, "thread")


def photograph_project(tab: Page) -> None:
    expect(tab.locator("#team li", has_text="dev-ledger-2")).to_contain_text("working")
    tab.set_viewport_size({"width": WIDTH, "height": 1000})
    save(tab, "project")
    tab.set_viewport_size({"width": WIDTH, "height": HEIGHT})
    tab.get_by_role("link", name="Architecture", exact=True).click()
    tab.get_by_role("link", name="C4 containers").click()
    tab.wait_for_url(re.compile("containers"))
    save(tab, "architecture")


def photograph_tour(browser: Browser) -> None:
    with new_tour() as link, signed_in(browser, link) as page:
        tab = page.context.new_page()
        for moment in tour.play(page):
            if moment == "thread":
                photograph_thread(page)
                tab.goto("/projects/1/")
            elif moment == "building":
                photograph_project(tab)
                break


def photograph_task(page: Page, repository: Path, thread_seen: threading.Event) -> None:
    page.get_by_label("Your name").fill("Tech lead")
    for box in page.get_by_label("password").all():
        box.fill("plum orchard 9")
    page.get_by_role("button", name="Continue").click()
    page.get_by_label("Repository").fill(str(repository))
    page.get_by_label("Repository").press("Enter")
    page.get_by_role("button", name="Adopt as is").click()
    page.get_by_label("Title").fill(shop.TITLE)
    page.get_by_label("Description").fill("Three parcels cost the same as one. Each should cost 490. Add a test.")
    save(page, "start-task")

    page.get_by_role("button", name="Start the task").click()
    expect(page.locator(".message.streaming")).to_contain_text("The tests pass.")
    expect(page.locator("#session-model")).to_contain_text("in 4 calls")
    page.set_viewport_size({"width": WIDTH, "height": 1000})
    page.evaluate("scrollTo(0, 0)")
    save(page, "start-thread")
    page.set_viewport_size({"width": WIDTH, "height": HEIGHT})
    thread_seen.set()

    publish = page.get_by_role("button", name="Open the pull request")
    expect(publish).to_be_visible()
    inbox = page.context.new_page()
    inbox.set_viewport_size({"width": WIDTH, "height": 1400})
    inbox.goto("/inbox/")
    expect(inbox.locator(".card")).to_contain_text("RATE * parcels")
    save(inbox.locator(".card"), "start-card")
    inbox.close()

    publish.click()
    page.get_by_role("button", name="Merge", exact=True).click()
    expect(page.locator("#merged")).to_be_visible()
    page.evaluate("scrollTo(0, 0)")
    save(page, "start-merged")


def photograph_quick_start(browser: Browser) -> None:
    thread_seen, scripts = threading.Event(), shop.Scripts()
    summary = "The cost ignored the number of parcels. It is now the rate times that number."
    scripts.set(
        dev=[
            call("read_file", path="store/shipping.py"),
            replace(shop.ADD_TEST, text="The cost ignores `parcels`. First I will write a test that shows it."),
            shop.FIX,
            shop.terminal("python3 -m unittest discover"),
            replace(
                call("report_done", title=shop.TITLE, summary=summary),
                text="The tests pass. I will hand it in.",
                hold=thread_seen,
            ),
        ]
    )
    with (
        tempfile.TemporaryDirectory(prefix="brabo-") as folder,
        ScriptedModel(scripts) as model,
        Instance(Path(folder, "home"), **model.environment) as brabo,
        signed_in(browser, brabo.start().link) as page,
    ):
        photograph_task(page, repos.working_copy(Path(folder, "shop"), shop.FILES), thread_seen)


def main() -> None:
    if not (chromium := shutil.which("chromium")):
        sys.exit("Install Chromium, so that `chromium` is on PATH.")
    IMAGES.mkdir(exist_ok=True)
    expect.set_options(timeout=tour.PATIENCE_MS)
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        photograph_quick_start(browser)
        photograph_tour(browser)


if __name__ == "__main__":
    main()
