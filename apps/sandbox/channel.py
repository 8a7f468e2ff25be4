"""The host's end of the socket to a runner. What comes back is untrusted, so it is bounded in size and in time."""

import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from apps.core.leases import LeaseLost
from apps.sandbox.runner import protocol

GRACE_SECONDS = 10
START_SECONDS = 60
LAST_WORDS_SECONDS = 1
UNANSWERED = -2
"""The ending when the runner itself did not keep the time."""


class Broken(Exception):
    """The runner is gone, or sent something that is no reply. The text, if any, is the end of what it printed."""


@dataclass(frozen=True)
class Reply:
    ending: int
    exit_code: int = 0
    saved: bool = False
    capped_idle: int = 0
    """The ending that a cap gave background processes since the last command, if any."""
    left_running: bool = False
    running: bool = False
    beside_others: bool = False
    size: int = 0
    first: bytes = b""
    second: bytes = b""
    handed: socket.socket | None = None


@dataclass(frozen=True)
class Request:
    kind: int
    script: bytes
    seconds: float
    limit: int
    stdin: bytes = b""
    log: bytes = b""
    number: int = 0


class Channel:
    def __init__(self, connection: socket.socket, lost: threading.Event) -> None:
        self.connection, self.lost = connection, lost
        self.deadline = 0.0
        connection.settimeout(0.1)

    def await_ready(self) -> None:
        """Waits for the runner's greeting. Raises `Broken` with whatever was printed instead."""
        self.deadline, said = time.monotonic() + START_SECONDS, b""
        try:
            while not said.endswith(protocol.READY):
                said = said[-2000:] + self._receive(1)
        except (Broken, TimeoutError) as error:
            raise Broken(said.decode(errors="replace").strip() or "it gave no answer") from error

    def ask(self, request: Request, on_output: Callable[[bytes], None] | None = None) -> Reply:
        """Gets a request's reply, and passes on the output that comes before it.

        The runner keeps the time, and this deadline is for when it fails to.
        """
        self.deadline = time.monotonic() + request.seconds + GRACE_SECONDS
        limit, parts = request.limit, (request.script, request.stdin, request.log)
        try:
            for part in (
                protocol.REQUEST.pack(
                    request.kind, bool(on_output), request.seconds, limit, request.number, *map(len, parts)
                ),
                *parts,
            ):
                self._send(part)
            handed = self._receive_socket() if request.kind in protocol.HAND_OVER else None
            while True:
                ending, *facts, first, second = protocol.REPLY.unpack(self._receive(protocol.REPLY.size))
                if not (on_output and ending == protocol.PRINTED and first <= protocol.CHUNK):
                    break
                on_output(self._receive(first))
            reply = Reply(ending, *facts)
            too_long = first > limit or second > max(limit, protocol.STDERR_LIMIT)
            if too_long or max(ending, reply.capped_idle) > protocol.DISK_FULL:
                raise Broken
            return replace(reply, first=self._receive(first), second=self._receive(second), handed=handed)
        except TimeoutError:
            return Reply(UNANSWERED)
        except Broken as error:
            raise Broken(self._last_words()) from error

    def _last_words(self) -> str:
        """The end of what is left to read. A runner that crashes prints its traceback in a reply's place."""
        self.deadline, said = time.monotonic() + LAST_WORDS_SECONDS, b""
        part = memoryview(bytearray(protocol.STDERR_LIMIT))
        with suppress(Broken, TimeoutError):
            while True:
                said = (said + part[: self._move(self.connection.recv_into, part)])[-len(part) :]
        return said.decode(errors="replace")

    def _send(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[self._move(self.connection.send, rest) :]

    def _receive(self, size: int) -> bytes:
        data = bytearray(size)
        rest = memoryview(data)
        while rest:
            rest = rest[self._move(self.connection.recv_into, rest) :]
        return bytes(data)

    def _receive_socket(self) -> socket.socket:
        taken: list[socket.socket] = []

        def take(unused: memoryview) -> int:
            for descriptor in socket.recv_fds(self.connection, 1, 1)[1]:
                taken.append(socket.socket(fileno=descriptor))
                taken[-1].set_inheritable(False)
            return len(taken)

        self._move(take, memoryview(b""))
        return taken[0]

    def _move(self, transfer: Callable[[memoryview], int], buffer: memoryview) -> int:
        while not self.lost.is_set():
            if time.monotonic() > self.deadline:
                raise TimeoutError
            try:
                if moved := transfer(buffer):
                    return moved
            except TimeoutError:
                continue
            except OSError as error:
                raise Broken from error
            raise Broken
        raise LeaseLost
