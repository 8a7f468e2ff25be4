"""Starting Chromium, and what browser tests check on any page."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect, sync_playwright

from apps.core import conda

BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# No script here runs long enough to repay an optimising compiler.
FLAGS += ["--js-flags=--max-optimized-bytecode-size=0 --no-maglev"]
FLAGS += ["--in-process-gpu", "--num-raster-threads=1"]
# RenderDocument builds a compositor for each page load. This replaces Playwright's list, so it repeats what matters.
FLAGS += [
    "--disable-features=RenderDocument,PaintHolding,HttpsUpgrades,MediaRouter,OptimizationHints,"
    "AvoidUnnecessaryBeforeUnloadCheckSync,AvoidCorsURLLoaderRestartOnRedirect,DestroyProfileOnBrowserClose"
]
PATIENCE_MS = 20_000
# Preloading fetches the stylesheets again, and inlines them against the CSP.
SERIOUS_FINDINGS = """async () => {
    const mild = (found) => ["minor", "moderate"].includes(found.impact);
    const rules = Object.fromEntries(axe._audit.rules.filter(mild).map((rule) => [rule.id, { enabled: false }]));
    const { violations } = await axe.run({ rules, preload: false, resultTypes: ["violations"], selectors: false });
    return violations.filter((violation) => !mild(violation)).flatMap(
        ({ id, nodes }) => nodes.map((node) => `${id}: ${node.html.slice(0, 200)} ${node.failureSummary}`)
    );
}"""

# axe parses the same few colours thousands of times, which is a quarter of its work.
REMEMBER_COLOURS = """() => {
    const { Color } = axe.commons.color, parse = Color.prototype.parseString, known = new Map();
    Color.prototype.parseString = function (text) {
        if (!known.has(text)) known.set(text, parse.call(new Color(), text));
        const { r, g, b, alpha } = known.get(text);
        return Object.assign(this, { r, g, b, alpha });
    };
}"""


@contextmanager
def chromium():
    if not (program := next(filter(None, map(shutil.which, BROWSERS)), None)):
        give_up = pytest.fail if os.environ.get("BRABO_TESTS_NEED_BROWSER") else pytest.skip
        give_up("Browser tests need `chromium` on PATH.")
    expect.set_options(timeout=PATIENCE_MS)
    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor() as threads, sync_playwright() as playwright:
        # Playwright keeps an event loop in this thread. Django would take that for async code,
        # and a program's first download could not start a loop of its own.
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        ensure = conda.ensure
        patch.setattr(conda, "ensure", lambda *arguments: threads.submit(ensure, *arguments).result())
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


def new_context(browser, site):
    size = {"width": 1280, "height": 844}
    context = browser.new_context(base_url=site, viewport=size, reduced_motion="reduce")
    context.set_default_timeout(PATIENCE_MS)
    return context


def assert_accessible(page):
    """Fails on a serious axe-core finding, or on a page that is wider than its window."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(f"{AXE_SCRIPT};{REMEMBER_COLOURS}")
    findings = page.evaluate(SERIOUS_FINDINGS)
    assert not findings, "\n".join(findings)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), "the page scrolls sideways"


def assert_accessible_everywhere(page):
    """On a phone in the dark theme, then on a desk in the light one."""
    for scheme, width in (("dark", 390), ("light", 1280)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 844})
        assert_accessible(page)
