"""All that the two back ends share: one runner, started when first needed and again after it had to be ended."""

import os
import shlex
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime
from functools import cached_property, partial
from itertools import count

import psutil

from apps.core.failures import InfraFailure
from apps.core.leases import Lease, LeaseLost
from apps.core.locks import release_connection
from apps.core.text import one_line
from apps.sandbox import disk_room, processes
from apps.sandbox.channel import UNANSWERED, Broken, Channel, Reply, Request
from apps.sandbox.egress.admission import Admission, Report
from apps.sandbox.egress.proxy_socket import ProxySocket
from apps.sandbox.interface import (
    DEFAULT_SECONDS,
    MAX_SECONDS,
    MOST_IN_BACKGROUND,
    OUTPUT_LIMIT,
    Background,
    BackgroundProblem,
    CommandResult,
    Layout,
    OnOutput,
    Process,
    RawResult,
)
from apps.sandbox.masking import Mask, MaskedStream
from apps.sandbox.output import Stream, as_text, bounded
from apps.sandbox.runner import protocol

KILLED = 137
LOST = -1
FIRST_ATTACHED = 1 << 32
"""The runner numbers attached processes with background commands, so they begin above any number of an agent's."""
ENDED = "The sandbox ended unexpectedly. Check that the machine has free memory, then retry."
CRASHED = "The sandbox's runner crashed ({}). Run `brabo doctor`, then retry."
WHY_ENDED = {
    protocol.OUT_OF_TIME: "The command timed out after {seconds:g} s.",
    UNANSWERED: "The command timed out after {seconds:g} s, and its output is lost.",
    protocol.OUT_OF_MEMORY: "The sandbox used more memory than it may.",
    protocol.OUT_OF_PROCESSES: "The sandbox had more processes than it may.",
    protocol.OUT_OF_DISK: "The sandbox's files took more disk than they may.",
    protocol.DISK_FULL: "The machine's disk is nearly full.",
    LOST: "The sandbox ended while the command ran, and its output is lost.",
}
NUL = CommandResult(2, r"The command holds a NUL byte, so it was not run. Use printf '\0' for one.", 0)
FILES_LOST = dict.fromkeys(
    (protocol.OUT_OF_DISK, protocol.DISK_FULL), "Very large files that were just written are deleted."
)


class Box(ABC):
    contained: bool
    workspace: str
    temporary: str
    mark = ""

    def __init__(self, layout: Layout, lease: Lease) -> None:
        self.layout, self._lease = layout, lease
        self._channel: Channel | None = None
        self._running = ExitStack()
        self._admission: Admission | None = None
        self._command = ""
        self._streams: dict[int, Stream] = {}
        """Of the present runner's background commands, by number."""
        self._attached = count(FIRST_ATTACHED)

    @abstractmethod
    def launch(self, connection: socket.socket) -> subprocess.Popen[bytes]:
        """Starts a runner with all three of its standard streams on the connection."""

    @cached_property
    def mask(self) -> Mask:
        return Mask(self.layout.secrets)

    def open_proxy_socket(self) -> ProxySocket:
        """Opens the way to the egress proxy, for `launch`. It closes when that runner ends."""
        if self._admission is None and self.layout.project_id is not None:
            self._admission = Admission(
                self.layout.project_id, self._lease, lambda: self.mask.text(self._command), self.layout.indexes
            )
        return self._running.enter_context(closing(ProxySocket(self._admission)))

    def run(
        self,
        command: str,
        *,
        seconds: float = DEFAULT_SECONDS,
        limit: int = OUTPUT_LIMIT,
        for_agent: bool = False,
        on_output: OnOutput | None = None,
    ) -> CommandResult:
        if "\0" in command:
            return NUL
        self._command = command
        kind = protocol.RUN_FOR_AGENT if for_agent else protocol.RUN
        return self._result(kind, command, seconds, limit, on_output=on_output)

    def background(self) -> Background:
        return self

    def start(self, number: int, command: str, seconds: float) -> CommandResult:
        if "\0" in command:
            return NUL
        if len(taken := self._in_background()) >= MOST_IN_BACKGROUND:
            raise BackgroundProblem(
                f"It was not started, since there are {len(taken)} background commands already: {', '.join(taken)}. "
                "End one that you no longer need."
            )
        self._command, self._streams[number] = command, Stream(self.mask)
        return self._result(protocol.START, command, seconds, number=number)

    def read(self, number: int, seconds: float, until: str = "") -> CommandResult:
        return self._result(protocol.READ, until, seconds, number=self._known(number))

    def end(self, number: int) -> CommandResult:
        return self._result(protocol.END, "", 0, number=self._known(number))

    def _in_background(self) -> list[str]:
        return [str(one) for one, stream in self._streams.items() if stream.open and one < FIRST_ATTACHED]

    def _known(self, number: int) -> int:
        if number not in self._streams:
            known = ", ".join(self._in_background())
            raise BackgroundProblem(
                f"There is no background command {number}. If you started one by that number, it was ended with all "
                "the sandbox's processes, as happens when you wait for a person or Brabo restarts, and its unread "
                "output is lost." + (f" These are there now: {known}." if known else "")
            )
        return number

    def attach(self, command: str, variables: Mapping[str, str] | None = None) -> Process:
        # The script reaches bash through a pipe, so no value is in a list of arguments.
        exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in (variables or {}).items())
        number, script = next(self._attached), (exports + command).encode(errors="replace")
        request = Request(protocol.ATTACH, script, 0, OUTPUT_LIMIT, number=number)
        streams = self._running.enter_context(self._socket(request))
        self._command, self._streams[number] = command, Stream(self.mask)
        attend = partial(self._attend, number)
        return Process(streams, self.mask, partial(attend, protocol.READ), partial(attend, protocol.END, 0))

    def _attend(self, number: int, kind: int, seconds: float) -> CommandResult:
        if number not in self._streams:
            return CommandResult(KILLED, "[It was ended with all the sandbox's processes.]", 0)
        return self._result(kind, "", seconds, number=number)

    def listen(self) -> socket.socket:
        return self._running.enter_context(self._socket(Request(protocol.LISTEN, b"", 0, 0)))

    def client(self, family: socket.AddressFamily) -> socket.socket:
        return self._socket(Request(protocol.SOCKET, b"", 0, 0, number=family))

    def _socket(self, request: Request) -> socket.socket:
        if not (handed := self._ask(request).handed):
            raise InfraFailure(ENDED)
        return handed

    def _result(
        self,
        kind: int,
        text: str,
        seconds: float,
        limit: int = OUTPUT_LIMIT,
        number: int = 0,
        on_output: OnOutput | None = None,
    ) -> CommandResult:
        began, seconds, stream = time.monotonic(), min(seconds, MAX_SECONDS), self._streams.get(number)
        # Only an agent can read a file in its sandbox later.
        is_own = kind == protocol.RUN or number >= FIRST_ATTACHED
        log = "" if is_own else f"{self.temporary}/brabo-output/{datetime.now(UTC):%y%m%d-%H%M%S-%f}.log"
        request = Request(kind, text.encode(errors="replace"), seconds, limit, log=os.fsencode(log), number=number)
        printed = MaskedStream(self.mask, on_output) if on_output else None
        reply = self._ask(request, printed.add if printed else None)
        network = self._admission.report() if self._admission else Report()
        note = " ".join(filter(None, [_note(reply, seconds), *network.remarks]))
        if printed:
            printed.end(f"\n[{note}]\n".encode(errors="replace") if note else b"")
        output = bounded(stream.next(reply) if stream else reply, self.mask, log, limit, note, plain=is_own)
        return CommandResult(
            _exit_code(reply),
            output,
            time.monotonic() - began,
            asked=network.asked,
            unanswered=network.unanswered,
            left_running=reply.left_running,
            disk_full=reply.ending == protocol.DISK_FULL,
            running=reply.running and reply.ending == protocol.EXITED,
            beside_others=reply.beside_others,
        )

    def exchange(self, script: str, *, stdin: bytes = b"", seconds: float = DEFAULT_SECONDS, limit: int) -> RawResult:
        reply = self._answer(protocol.EXCHANGE, script, stdin, seconds, limit)
        said = (self.mask.whole if len(reply.second) < protocol.STDERR_LIMIT else self.mask.tail)(reply.second)
        stderr = WHY_ENDED[reply.ending].format(seconds=seconds) if reply.ending else as_text(said)
        return RawResult(_exit_code(reply), reply.first, stderr, reply.size > limit, self.mask)

    def resolve(self, path: str) -> str:
        return os.fsdecode(self._answer(protocol.RESOLVE, path, b"", 10, OUTPUT_LIMIT).first)

    def close(self) -> None:
        self._channel = None
        self._streams.clear()
        self._running.close()

    def _answer(self, kind: int, script: str, stdin: bytes, seconds: float, limit: int) -> Reply:
        was_short = disk_room.is_short()
        reply = self._ask(Request(kind, os.fsencode(script), seconds, limit, stdin))
        if reply.ending == protocol.DISK_FULL:
            raise disk_room.stop(was_short=was_short)
        if reply.ending == LOST:
            raise InfraFailure(ENDED)
        return reply

    def _ask(self, request: Request, on_output: OnOutput | None = None) -> Reply:
        reply = Reply(LOST)
        try:
            if self._lease.lost.is_set():
                raise LeaseLost
            self._channel = self._channel or self._start()
            release_connection()
            reply = self._channel.ask(request, on_output)
        except Broken as broken:
            if said := self.mask.tail(str(broken).encode()).strip():
                raise InfraFailure(CRASHED.format(one_line(as_text(said.splitlines()[-1]), 500))) from None
        finally:
            if reply.ending not in (protocol.EXITED, protocol.OUT_OF_TIME):
                self.close()
        return reply

    def _start(self) -> Channel:
        # A holder that was paused may not know yet that its successor is the one who ended the last runner.
        self._lease.check()
        release_connection()
        ours, theirs = socket.socketpair()
        theirs.setblocking(True)  # Celery sets a default time-out while it stops, and the runner would inherit that.
        self._running.enter_context(ours)
        channel = Channel(ours, self._lease.lost)
        try:
            with theirs:
                process = self.launch(theirs)
            started = psutil.Process(process.pid).create_time()
            self._running.callback(self._end, process, started, ours)
            self._running.callback(processes.note(self._lease.job, process.pid, started, self.mark).unlink, True)
            channel.await_ready()
        except (Broken, OSError, psutil.Error) as error:
            raise InfraFailure(f"The sandbox did not start ({error}). Run `brabo doctor`, then retry.") from error
        return channel

    def _end(self, process: subprocess.Popen[bytes], started: float, connection: socket.socket) -> None:
        """Ends the runner and all that it started.

        bubblewrap exits only once every process inside is gone, and an uncontained runner when it is hung up on.
        """
        if self.contained:
            # A sound runner leaves when it is hung up on, which saves searching all the machine's processes.
            connection.close()
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.5)
                return
        processes.end_descendants(process.pid, started, self.mark)
        connection.close()
        try:
            process.wait(5)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def _note(reply: Reply, seconds: float) -> str:
    def why(ending: int) -> str:
        return WHY_ENDED[ending].format(seconds=seconds)

    def files(ending: int) -> str:
        return FILES_LOST.get(ending, "Files are kept.")

    if reply.ending not in (protocol.EXITED, protocol.OUT_OF_TIME):
        return f"{why(reply.ending)} Every process was ended, background processes included. {files(reply.ending)}"
    notes = []
    if idle := reply.capped_idle:
        notes.append(f"Every earlier background process was ended. {why(idle)} {files(idle)}")
    if reply.ending:
        notes.append(f"{why(reply.ending)} It was ended with all that it had started, and nothing else was.")
    return " ".join(notes)


def _exit_code(reply: Reply) -> int | None:
    exited = None if reply.running else reply.exit_code
    return {protocol.EXITED: exited, protocol.OUT_OF_TIME: None, UNANSWERED: None}.get(reply.ending, KILLED)
