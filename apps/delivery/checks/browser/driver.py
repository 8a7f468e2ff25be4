"""Runs inside the sandbox, on the standard library alone: starts the server, and loads its pages in Chromium.

It reads `order.json` beside itself, and leaves `report.json` and a numbered picture of each page there.
"""

import base64
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

Json = dict[str, Any]
HERE = Path(__file__).parent
BROWSERS = (
    *("chromium-headless-shell", "chrome-headless-shell", "chromium", "chromium-browser", "google-chrome"),
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
# Brabo's sandbox stands in for Chromium's, which cannot start inside it. Only pages get the proxy, so that the
# browser's own calls home never ask a person about a host.
FLAGS = (
    *("--headless", "--no-sandbox", "--no-zygote", "--disable-gpu", "--remote-debugging-pipe", "--no-proxy-server"),
    *("--no-first-run", "--disable-background-networking", "--disable-component-update", "--hide-scrollbars"),
    "--disable-features=AutofillServerCommunication,OptimizationHints,Translate,MediaRouter,NetworkTimeServiceQuerying",
)
START_SECONDS, LOAD_SECONDS, SETTLE_SECONDS, ANSWER_SECONDS = 180, 60, 10, 20
QUIET_SECONDS, LATE_TEXT_SECONDS = 0.5, 2
MOST_PROBLEMS, PROBLEM_LENGTH, OUTPUT_BYTES = 20, 500, 8000
VIEWPORT = {"width": 1280, "height": 800, "deviceScaleFactor": 1, "mobile": False}


class Unseen(Exception):
    """The pages could not be loaded. Its arguments are the look's outcome, and the cause."""


class Refused(Exception):
    """Chromium answered a call with an error, or not in time."""


def listening(port: int) -> bool:
    with suppress(OSError), socket.create_connection(("localhost", port), 2):
        return True
    return False


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return int(taken.getsockname()[1])


def within(seconds: float, ready: Callable[[], bool]) -> bool:
    end = time.monotonic() + seconds
    while not (done := ready()) and time.monotonic() < end:
        time.sleep(0.1)
    return done


def signal_group(process: subprocess.Popen[bytes], number: int) -> bool:
    with suppress(OSError):
        os.killpg(process.pid, number)
        return True
    return False


@contextmanager
def running(arguments: list[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(arguments, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            signal_group(process, signal.SIGKILL)


@contextmanager
def serving(command: str, port: int) -> Iterator[None]:
    """Runs the server. It waits while another look holds the port, whose pages must not be taken for these."""
    if not within(START_SECONDS, lambda: not listening(port)):
        raise Unseen("no_server", f"Port {port} is in use by something else.")
    variables = {**os.environ, "PORT": str(port), "BROWSER": "none"}
    # Some development servers stop as soon as their input ends, so it stays open.
    streams = {"stdin": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with (
        (HERE / "server.log").open("wb") as log,
        running(["bash", "-c", command], env=variables, stdout=log, **streams) as server,
    ):
        within(START_SECONDS, lambda: listening(port) or (server.poll() is not None and not signal_group(server, 0)))
        if listening(port):
            yield
        elif server.returncode is None:
            raise Unseen("no_server", f"Nothing listened on port {port}, which is $PORT, within {START_SECONDS} s.")
        else:
            raise Unseen("no_server", f"The start command ended with exit {server.returncode}, and served nothing.")


class Browser:
    """Chromium, driven by the DevTools protocol, whose messages are JSON and end in a NUL."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin and process.stdout
        self.sink, self.source = process.stdin, process.stdout.fileno()
        self.unread, self.sent = bytearray(), 0
        self.on_event: Callable[[Json], None] = lambda event: None

    def send(self, method: str, session: str = "", **params: Any) -> int:
        self.sent += 1
        message = {"id": self.sent, "method": method, "params": params} | ({"sessionId": session} if session else {})
        self.sink.write(json.dumps(message).encode() + b"\0")
        return self.sent

    def receive(self, seconds: float) -> Json:
        """The next message, or an empty one if none came in time."""
        while (end := self.unread.find(0)) < 0:
            if not select.select([self.source], [], [], seconds)[0]:
                return {}
            if not (more := os.read(self.source, 1 << 20)):
                raise BrokenPipeError
            self.unread += more
        message: Json = json.loads(self.unread[:end])
        del self.unread[: end + 1]
        if "method" in message:
            self.on_event(message)
        return message

    def call(self, method: str, session: str = "", **params: Any) -> Json:
        number, end = self.send(method, session, **params), time.monotonic() + ANSWER_SECONDS
        while time.monotonic() < end:
            if (message := self.receive(0.1)).get("id") == number:
                if "error" in message:
                    raise Refused(message["error"]["message"])
                return dict(message["result"])
        raise Refused(f"no answer in {ANSWER_SECONDS} s")


class Tab:
    """One load of one page, with no cookies or storage from any other."""

    def __init__(self, browser: Browser, origin: str) -> None:
        self.browser, self.origin = browser, origin
        self.errors: dict[str, None] = {}
        self.failed: dict[str, None] = {}
        self.requests: dict[str, str] = {}
        self.loaded, self.last_request = False, time.monotonic()
        proxy = {"proxyServer": address} if (address := os.environ.get("HTTPS_PROXY")) else {}
        self.context = browser.call("Target.createBrowserContext", **proxy)
        target = browser.call("Target.createTarget", url="about:blank", **self.context)
        self.session: str = browser.call("Target.attachToTarget", flatten=True, **target)["sessionId"]
        for domain in ("Page", "Runtime", "Network", "Log"):
            browser.call(f"{domain}.enable", self.session)
        browser.call("Emulation.setDeviceMetricsOverride", self.session, **VIEWPORT)
        browser.on_event = self.hear

    def load(self, path: str, picture: Path) -> Json:
        characters = 0
        try:
            self.browser.send("Page.navigate", self.session, url=self.origin + path)
            if not self.listen(LOAD_SECONDS, lambda: self.loaded):
                self.note(self.errors, f"The page had not loaded after {LOAD_SECONDS} s.")
            self.listen(SETTLE_SECONDS, self.is_quiet)
            within(LATE_TEXT_SECONDS, lambda: bool(self.characters()))
            characters = self.characters()
            picture.write_bytes(base64.b64decode(self.browser.call("Page.captureScreenshot", self.session)["data"]))
        except Refused as refusal:
            self.note(self.errors, f"The page hung or crashed ({refusal}).")
        self.browser.send("Target.disposeBrowserContext", **self.context)
        return {"characters": characters, "errors": [*self.errors], "failed_requests": [*self.failed]}

    def listen(self, seconds: float, done: Callable[[], bool]) -> bool:
        end = time.monotonic() + seconds
        while not done() and time.monotonic() < end:
            self.browser.receive(0.1)
        return done()

    def is_quiet(self) -> bool:
        return not self.requests and time.monotonic() - self.last_request > QUIET_SECONDS

    def characters(self) -> int:
        expression = "document.body?.checkVisibility() ? document.body.innerText.trim().length : 0"
        return int(self.browser.call("Runtime.evaluate", self.session, expression=expression)["result"].get("value", 0))

    def note(self, problems: dict[str, None], text: str) -> None:
        if len(problems) < MOST_PROBLEMS:
            problems[text.replace(self.origin, "")[:PROBLEM_LENGTH]] = None

    def hear(self, event: Json) -> None:
        if event.get("sessionId") != self.session:
            return
        about = event.get("params", {})
        match event["method"]:
            case "Page.loadEventFired":
                self.loaded = True
            case "Page.javascriptDialogOpening":
                self.browser.send("Page.handleJavaScriptDialog", self.session, accept=False)
            case "Runtime.exceptionThrown":
                details = about["exceptionDetails"]
                self.note(self.errors, f"{details['text']} {as_text(details.get('exception', {}))}")
            case "Runtime.consoleAPICalled" if about["type"] in ("error", "assert"):
                self.note(self.errors, " ".join(map(as_text, about["args"])))
            case "Log.entryAdded" if about["entry"]["level"] == "error" and about["entry"]["source"] != "network":
                self.note(self.errors, about["entry"]["text"])
            case "Network.requestWillBeSent" if about.get("type") != "EventSource":
                self.requests[about["requestId"]] = "{method} {url}".format(**about["request"])
            case "Network.responseReceived" if about["response"]["status"] >= 400:
                self.ended(about, f"answered {about['response']['status']}")
            case "Network.loadingFailed" if not about.get("canceled"):
                self.ended(about, f"failed: {about['errorText'] or about.get('blockedReason')}")
            case "Network.loadingFailed" | "Network.loadingFinished":
                self.ended(about)

    def ended(self, about: Json, how: str = "") -> None:
        request, self.last_request = self.requests.pop(about["requestId"], ""), time.monotonic()
        if request and how and not request.endswith("/favicon.ico"):
            self.note(self.failed, f"{request[:300]} {how}")


def as_text(value: Json) -> str:
    return str(value.get("description", value.get("value", "")))


def visit(browser: Browser, origin: str, path: str, picture: Path) -> Json:
    """Loads a page, and again if it has problems: a development server's first answers are often not its last."""
    seen = Tab(browser, origin).load(path, picture)
    if picture.exists() and (seen["errors"] or seen["failed_requests"]):
        picture.unlink()
        return Tab(browser, origin).load(path, picture)
    return seen


def look(order: Json) -> list[Json]:
    if not (program := next(filter(None, map(shutil.which, BROWSERS)), None)):
        raise Unseen("no_browser", "This machine has no Chromium. Install it from the system's packages.")
    port = order["port"] or free_port()
    with ExitStack() as started:
        if not (order["may_be_running"] and listening(port)):
            if not order["command"]:
                raise Unseen("no_server", f"Nothing listens on port {port}.")
            started.enter_context(serving(order["command"], port))
        log = started.enter_context((HERE / "browser.log").open("wb"))
        piped = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", program, f"--user-data-dir={HERE}/profile"]
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log, "bufsize": 0}
        browser, origin = (
            Browser(started.enter_context(running([*piped, *FLAGS], **streams))),
            f"http://localhost:{port}",
        )
        try:
            return [visit(browser, origin, path, HERE / f"{at}.png") for at, path in enumerate(order["pages"])]
        except (BrokenPipeError, Refused):
            raise Unseen("no_browser", f"{program} does not work here: {tail('browser.log')[-500:]}") from None


def tail(name: str) -> str:
    return log.read_bytes()[-OUTPUT_BYTES:].decode(errors="replace") if (log := HERE / name).exists() else ""


def main() -> bool:
    """Writes the report, and says whether anything went wrong, for which a wait for a host may be to blame."""
    try:
        report: Json = {"outcome": "seen", "pages": look(json.loads((HERE / "order.json").read_bytes()))}
    except Unseen as unseen:
        report = dict(zip(("outcome", "problem"), unseen.args, strict=True))
    text = json.dumps(report | {"output": tail("server.log")}, ensure_ascii=False)
    (HERE / "report.json").write_bytes(text.encode(errors="replace"))
    return "pages" not in report or any(page["errors"] or not page["characters"] for page in report["pages"])


if __name__ == "__main__":
    raise SystemExit(main())
