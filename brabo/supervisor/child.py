"""One supervised process: its bounded log, its restarts, and its end."""

import logging
import os
import signal
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from logging.handlers import RotatingFileHandler
from typing import IO, cast

import psutil

from brabo.home import Home

LOG_BYTES = 5_000_000
STEADY_SECONDS = 60
LONGEST_PAUSE_SECONDS = 30
# Reads a pipe that only the supervisor holds, so it ends the child's process group even after a SIGKILL of that.
WATCHDOG = 'read -r _; kill -s KILL -- "-$0"'
# Settings of the person's other projects would redirect Celery and Flower.
NOT_INHERITED = ("CELERY_", "FLOWER_", "DJANGO_", "BRABO_MODEL_KEY")


@dataclass(frozen=True)
class Program:
    name: str
    command: Sequence[str]
    environment: dict[str, str] | None = None
    descriptors: Sequence[int] = ()
    before_start: Callable[[], None] = lambda: None
    ask_to_stop: Callable[[], None] | None = None
    """Instead of SIGTERM."""
    grace_seconds: float = 5
    intercept: Callable[[str], bool] = lambda line: False
    """Sees each line of output, and returns True to keep it out of the log."""


class _Log(RotatingFileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """Drops a line that a full disk has no room for. The last lines are kept in memory too."""


class Child:
    def __init__(self, home: Home, program: Program, *, held: bool = False) -> None:
        """If it is `held`, its first process's input stays open until `release`. Otherwise there is none."""
        self.home, self.program = home, program
        self.log_path = home.logs / f"{program.name}.log"
        self.last_lines: deque[str] = deque(maxlen=12)
        self.deaths = 0
        self._log = _Log(self.log_path, maxBytes=LOG_BYTES, backupCount=1, encoding="utf-8")
        self._restart_at: float | None = None
        self._family: list[psutil.Process] = []
        self._start(subprocess.PIPE if held else subprocess.DEVNULL)

    def _start(self, stdin: int = subprocess.DEVNULL) -> None:
        self.program.before_start()
        self.last_lines.clear()
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(NOT_INHERITED)}
        ours = {"BRABO_HOME": str(self.home.path), "PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1"}
        self.process = subprocess.Popen(
            self.program.command,
            cwd=self.home.empty_folder(),
            env=inherited | ours | (self.program.environment or {}),
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=self.program.descriptors,
            start_new_session=True,
        )
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", WATCHDOG, str(self.process.pid)],
            env={},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._reader = threading.Thread(target=self._read, args=[self.process.stdout], daemon=True)
        self._reader.start()
        self._started_at, self._restart_at = time.monotonic(), None

    def _read(self, output: IO[bytes]) -> None:
        with output:
            while raw := output.readline(100_000):
                line = raw.decode(errors="replace").rstrip()
                if not self.program.intercept(line):
                    self.last_lines.append(line)
                    self._log.handle(logging.makeLogRecord({"msg": line}))

    def release(self, message: str = "") -> None:
        """Ends its input with this message."""
        with suppress(BrokenPipeError), cast(IO[bytes], self.process.stdin) as given:
            given.write(message.encode())

    def keep_alive(self) -> float | None:
        """Starts the process again when that is due. On finding it newly dead, returns the pause before that."""
        now = time.monotonic()
        if self._restart_at is None and self.process.poll() is not None:
            self._sweep()
            self.deaths = 1 if now - self._started_at > STEADY_SECONDS else self.deaths + 1
            pause = min(2.0 ** min(self.deaths - 2, 10), LONGEST_PAUSE_SECONDS)
            self._restart_at = now + pause
            return pause
        if self._restart_at is not None and now >= self._restart_at:
            self._start()
        return None

    def why_not_started(self) -> str:
        """Says what is known of its death. A process that is killed writes nothing about that in its log."""
        is_killed = self.process.returncode == -signal.SIGKILL
        killed = " It was killed, as happens when memory runs out." if is_killed else ""
        lines = "".join(f"\n    {line}" for line in self.last_lines)
        log = f" Its log, {self.log_path}, ends:{lines}" if lines else ""
        return f"{self.program.name} could not start.{killed}{log}"

    def ask_to_stop(self) -> None:
        self._deadline = time.monotonic() + self.program.grace_seconds
        if self.process.poll() is None:
            with suppress(psutil.Error):
                self._family = psutil.Process(self.process.pid).children(recursive=True)
            (self.program.ask_to_stop or self.process.terminate)()

    def finish(self) -> None:
        """After `ask_to_stop`: waits out the grace, then ends whatever is left."""
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(max(self._deadline - time.monotonic(), 0))
        self.process.kill()
        self._sweep()
        for relative in self._family:
            with suppress(psutil.Error):
                relative.kill()
        with suppress(OSError):
            self._log.close()

    def _sweep(self) -> None:
        if self._watchdog.returncode is None:
            self._watchdog.communicate()
        self.process.wait()
        self._reader.join(1)
