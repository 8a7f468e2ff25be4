"""The life of an instance: start in order, keep everything alive, and leave nothing behind."""

import errno
import http.client
import json
import os
import shutil
import signal
import socket
import time
from collections.abc import Callable, Iterable
from contextlib import closing, suppress

import click

from apps.core.failures import InfraFailure
from brabo import addresses
from brabo.home import Home
from brabo.processes import REPORT
from brabo.supervisor import presence, programs
from brabo.supervisor.child import Child, Program

HOST = "127.0.0.1"
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
DEATHS_BEFORE_READY = 3
READY_SECONDS = 180


def say(message: str) -> None:
    """Prints if it can, since a closed terminal must not keep the instance from stopping in order."""
    with suppress(OSError):
        click.echo(message)


class Supervisor:
    def __init__(self, home: Home, *, temporary: bool) -> None:
        self.home, self.temporary = home, temporary
        self.servers: list[Child] = []
        self.clients: list[Child] = []
        self.ready = False
        self._guests = presence.guest_book(home)
        self._reported: dict[str, str] = {}

    def run(self, port: int) -> None:
        interrupt_on_stop_signals()
        with suppress(KeyboardInterrupt), self._guests, presence.claim(self.home):
            try:
                with listen(HOST, port) as listener:
                    self._start(listener)
                    self._supervise(until=lambda: False, every=0.5)
            except OSError as error:
                raise InfraFailure(f"The machine reported an error: {error}. Put that right, then retry.") from error
            finally:
                ignore_stop_signals()
                self._stop()

    def _start(self, listener: socket.socket) -> None:
        port = listener.getsockname()[1]
        say(f"Starting Brabo on the data folder {self.home.path}")
        self.home.make_sockets_folder()
        self._launch(self.servers, programs.embedded(self.home, say))
        self._start_web_and_worker(listener, port)
        deadline = time.monotonic() + READY_SECONDS
        self._supervise(until=lambda: _is_healthy(port) or time.monotonic() > deadline)
        if time.monotonic() > deadline:
            raise InfraFailure(f"Brabo was not ready after {READY_SECONDS} s. The logs in {self.home.logs} say why.")
        self.ready, url = True, f"http://{HOST}:{port}"
        presence.announce(self.home, url, self.temporary)
        if not self.temporary:
            self._launch(self.clients, [programs.flower()])
            link = f"{addresses.public() or url}{self._reported['prepared']}"
            say(f"\nBrabo is ready. Sign in with this link, which works once:\n\n    {link}\n")
            say("`brabo sign-in` prints another. Ctrl-C stops Brabo.")

    def _launch(self, group: list[Child], these: Iterable[Program]) -> None:
        group.extend(Child(self.home, program) for program in these)

    def _start_web_and_worker(self, listener: socket.socket, port: int) -> None:
        """Both load Django at once. The worker then prepares the database, and the web server waits for that.

        The starting model's key goes through a pipe, since a process's environment can be read for as long as it runs.
        """
        web = Child(self.home, programs.web(listener), held=True)
        worker = Child(self.home, programs.worker(self._hear), held=True)
        try:
            key = os.environ.get("BRABO_MODEL_KEY", "")
            worker.release(json.dumps({"port": port, "link": not self.temporary, "model_key": key}))
            self._supervise(until=lambda: "prepared" in self._reported or worker.process.poll() is not None)
        finally:
            self.clients += [web, worker]  # Kept alive only from now on, since a successor is not held.
        if "prepared" not in self._reported:
            _end([worker])
            raise InfraFailure(self._reported.get("error") or worker.why_not_started())
        web.release()

    def _hear(self, line: str) -> bool:
        if not line.startswith(REPORT):
            return False
        kind, text = json.loads(line.removeprefix(REPORT))
        self._reported[kind] = text
        if kind == "progress":
            say(text)
        return True

    def _supervise(self, until: Callable[[], bool], every: float = 0.05) -> None:
        while not until():
            if self.temporary and presence.close_to_guests(self._guests):
                raise KeyboardInterrupt
            for child in self.servers + self.clients:
                pause = child.keep_alive()
                if pause and self.ready:
                    say(f"{child.program.name} stopped, and starts again in {pause:g} s. Its log is {child.log_path}")
                elif pause and child.deaths >= DEATHS_BEFORE_READY:
                    raise InfraFailure(child.why_not_started())
            time.sleep(every)

    def _stop(self) -> None:
        if self.ready and not self.temporary:
            say("Stopping Brabo. Unfinished work resumes at the next start.")
        _end(self.clients)
        _end(self.servers)
        shutil.rmtree(self.home.sockets, ignore_errors=True)


def _end(children: list[Child]) -> None:
    for child in children:
        child.ask_to_stop()
    for child in children:
        child.finish()


def interrupt_on_stop_signals() -> None:
    """Has the first stop signal raise KeyboardInterrupt, and ignores later ones, which would cut tidying short."""
    _on_stop_signals(interrupt)


def ignore_stop_signals() -> None:
    _on_stop_signals(signal.SIG_IGN)


def interrupt(*_: object) -> None:
    ignore_stop_signals()
    raise KeyboardInterrupt


def _on_stop_signals(handler: Callable[..., None] | signal.Handlers) -> None:
    for number in STOP_SIGNALS:
        under_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
        if not under_nohup:
            signal.signal(number, handler)


def listen(host: str, port: int) -> socket.socket:
    """Opens the port. The supervisor keeps it, so requests wait while the web server restarts."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno not in (errno.EADDRINUSE, errno.EACCES):
            raise InfraFailure(f"{host} is not an address of this machine. Name one that is, or 0.0.0.0.") from error
        cause = "another program is using it" if error.errno == errno.EADDRINUSE else "this user may not open it"
        raise InfraFailure(f"Port {port} cannot be used: {cause}. Choose another with `--port N`.") from error


def _is_healthy(port: int) -> bool:
    with suppress(OSError, http.client.HTTPException), closing(http.client.HTTPConnection(HOST, port, 1)) as server:
        server.request("GET", "/healthz")
        return server.getresponse().status == 200
    return False
