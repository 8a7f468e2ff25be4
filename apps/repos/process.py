"""Running git on the host: with a deadline, without a prompt, and deaf to the machine's own git settings."""

import os
import re
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from apps.core import leases
from apps.core.failures import HostBusy, InfraFailure
from apps.core.locks import release_connection
from apps.core.text import one_line, storable

SECONDS = 300
OUTAGE_SECONDS = 30
LOOK_SECONDS = 0.5
INERT = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.alternateRefsCommand": "true",
    "core.askPass": "",
    "credential.helper": "",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "receive.autogc": "false",
    "submodule.recurse": "false",
}
"""Overrides the settings by which a repository has git start other programs."""
_UNATTENDED = {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "SSH_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never"}
_LITERAL = {"GIT_LITERAL_PATHSPECS": "1", "GIT_NO_REPLACE_OBJECTS": "1", "GIT_NO_LAZY_FETCH": "1"}
_NO_MACHINE_FILES = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
_INHERITED = re.compile("GIT_(SSH|SSL_|EXEC_PATH|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM))")


class GitFailure(InfraFailure):
    def __init__(self, doing: str, cause: str, explanation: str = "") -> None:
        said = f"Brabo could not {doing}. {explanation}" if explanation else f"git could not {doing}: {cause}"
        InfraFailure.__init__(self, said)
        self.cause, self.explanation = cause, explanation


class GitOutage(GitFailure, HostBusy):
    def __init__(self, doing: str, cause: str, remote: str) -> None:
        super().__init__(doing, cause)
        self.seconds, self.remote = OUTAGE_SECONDS, remote


class GitTimeout(GitFailure):
    pass


@dataclass(frozen=True)
class Stall:
    """How long a git that talks to a remote may get nowhere, and whom to tell each time that it gets further."""

    seconds: float
    on_progress: Callable[[], None]


@dataclass(frozen=True)
class Output:
    code: int
    data: bytes
    errors: str

    @property
    def text(self) -> str:
        return os.fsdecode(self.data).removesuffix("\n")

    @property
    def fields(self) -> list[bytes]:
        """The parts of what `-z` prints."""
        return self.data.split(b"\0")[:-1]


def git(
    folder: Path | str,
    *args: str,
    stdin: bytes = b"",
    config: Mapping[str, str] | None = None,
    env: Mapping[str, str] | None = None,
    ok: Collection[int] = (0,),
    seconds: float = SECONDS,
    stall: Stall | None = None,
    limit: int | None = None,
    personal: bool = False,
    doing: str = "",
) -> Output:
    """Runs git.

    Raises `GitFailure` unless the exit code is in `ok`. With `limit`, git is stopped after that many bytes.

    `config` travels in the environment, so it may hold a token. `personal` lets the person's own settings count,
    as they must in their working copy.
    """
    settings = INERT | ({} if personal else {"core.attributesFile": os.devnull}) | dict(config or {})
    variables = _UNATTENDED | _LITERAL | ({} if personal else _NO_MACHINE_FILES) | _as_variables(settings)
    doing = doing or f"run {args[0]} in {folder}"
    release_connection()
    process = _start(["git", "-C", str(folder), *args], variables | dict(env or {}), stdin)
    output = _finish(process, _Watchdog(process.pid, doing, seconds, stall), limit)
    if output.code not in ok:
        raise GitFailure(doing, cause(output))
    return output


def cause(output: Output) -> str:
    lines = [line for line in output.errors.splitlines() if not line.startswith("hint:")]
    said = " ".join(re.sub("^(fatal|error): ", "", line) for line in lines)
    return one_line(said, 600) or f"it ended with status {output.code}."


def _as_variables(settings: Mapping[str, str]) -> dict[str, str]:
    variables = {"GIT_CONFIG_COUNT": str(len(settings))}
    for number, (key, value) in enumerate(settings.items()):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return variables


def _start(command: list[str], variables: dict[str, str], stdin: bytes) -> Any:
    try:
        from git import Git  # Importing it runs git, which a process that only serves pages need not wait for.
    except ImportError as error:
        raise InfraFailure("git is not installed on this machine. Install git 2.39 or later, then retry.") from error
    # GitPython can only add to the environment, where a GIT_DIR or GIT_INDEX_FILE would redirect every command.
    strays = [name for name in os.environ if name.startswith("GIT_") and not _INHERITED.match(name)]
    unset = [part for name in strays if name not in variables for part in ("-u", name)]
    with tempfile.TemporaryFile() as source:
        source.write(stdin)
        source.seek(0)
        execute: Any = Git("/").execute
        return execute(
            ["env", *unset, *command] if unset else command,
            istream=source,
            env=variables,
            as_process=True,
            start_new_session=True,
        )


class _Watchdog(threading.Thread):
    """Ends a git that takes too long, or that has stalled, or whose job was stopped while the remote says nothing."""

    def __init__(self, pid: int, doing: str, seconds: float, stall: Stall | None) -> None:
        super().__init__(daemon=True)
        self.pid, self.doing, self.seconds, self.stall, self.lease = pid, doing, seconds, stall, leases.current.get()
        self.over = threading.Event()
        self.verdict: BaseException | None = None

    def run(self) -> None:
        began = moved = time.monotonic()
        before = None
        while not self.over.wait(min(LOOK_SECONDS, self.seconds) if self.stall else self.seconds):
            now = time.monotonic()
            if not self.stall or now - began >= self.seconds:
                return self.end(GitTimeout(self.doing, f"it did not finish within {self.seconds:g} seconds."))
            if (effort := _effort(self.pid)) != before:
                if before:
                    self.stall.on_progress()
                before, moved = effort, now
            elif self.lease and self.lease.lost.is_set():
                return self.end(leases.LeaseLost())
            elif now - moved >= self.stall.seconds:
                return self.end(GitTimeout(self.doing, f"it did not answer for {self.stall.seconds:g} seconds."))
        return None

    def end(self, verdict: BaseException | None = None) -> None:
        """Ends git with ssh and its other helpers, by SIGTERM, which lets git remove its lock files."""
        self.verdict = self.verdict or verdict
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGTERM)


def _effort(pid: int) -> list[object]:
    """The bytes and the time that git's processes have used. It stands still exactly while they wait for the remote.

    git has no stall limit for ssh or git://. What ssh and curl do to keep a connection alive is left out.
    """
    used: list[object] = []
    with suppress(psutil.Error):
        first = psutil.Process(pid)
        for process in [first, *first.children(recursive=True)]:
            with suppress(psutil.Error):
                if (name := process.name()) == "git":
                    used.append(process.cpu_times())
                if name.startswith("git") and hasattr(process, "io_counters"):
                    used.append(process.io_counters())
    return used


def _finish(process: Any, watchdog: _Watchdog, limit: int | None) -> Output:
    watchdog.start()
    try:
        head = b"" if limit is None else process.stdout.read(limit)
        if cut := len(head) == limit:
            watchdog.end()
        rest, errors = process.communicate()
    except BaseException:
        watchdog.end()
        raise
    finally:
        watchdog.over.set()
    if watchdog.verdict:
        raise watchdog.verdict
    said = storable(errors.decode(errors="replace"))
    return Output(0, head, said) if cut else Output(process.returncode, head + rest, said)
