"""Runs the commands that Brabo asks for over standard input, and replies on standard output."""

import os
import select
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

from apps.sandbox.runner import processes
from apps.sandbox.runner.commands import Capture, Command, save_log
from apps.sandbox.runner.disk import Disk
from apps.sandbox.runner.protocol import (
    ATTACH,
    CHUNK,
    DISK_FULL,
    END,
    EXCHANGE,
    EXITED,
    LISTEN,
    LOG_LIMIT,
    OUT_OF_DISK,
    OUT_OF_MEMORY,
    OUT_OF_PROCESSES,
    OUT_OF_TIME,
    PRINTED,
    PROXY_SOCKET,
    READ,
    READY,
    REPLY,
    REQUEST,
    RESOLVE,
    RUN,
    RUN_FOR_AGENT,
    SOCKET,
    START,
    STDERR_LIMIT,
)
from apps.sandbox.runner.relay import Relay

MARK = "BRABO_COMMAND"
"""Has a value of its own for each command, which is all that ties a daemon to the command that started it."""
TICK = 0.1
LINGER = 0.05
"""How long output is awaited after the shell has ended, while a background process holds the pipe open."""
KILL_SECONDS = 2
"""How long killed processes are given to go, so that the next command finds their ports and locks free."""
TO_THE_END = "-N 2000000000" if sys.platform == "linux" else "-d ''"
"""Up to a delimiter, bash reads a pipe byte by byte. macOS has a bash that is too old for anything else."""
READ_AND_RUN = f'IFS= read -r {TO_THE_END} -u {{0}} _script; exec {{0}}<&-; eval "$_script"'
"""The shell's own command, which takes the script from the descriptor of that number."""


class Runner:
    """Answers one request at a time, and meanwhile moves the input and output of every command."""

    def __init__(self, workspace: str, memory: int, most_processes: int, disk: Disk | None) -> None:
        self.workspace, self.memory, self.most_processes, self.disk = workspace, memory, most_processes, disk
        self.reading: dict[int, Capture | None] = {}
        self.writing: dict[int, memoryview] = {}
        self.groups: set[int] = set()
        self.shells: dict[int, Command] = {}
        """Those that are running, by process id."""
        self.numbered: dict[int, Command] = {}
        self.left_by_agent: set[int] = set()
        self.in_foreground, self.ending, self.next_look = False, EXITED, 0.0
        self.capped_idle = EXITED
        self.relays = (
            [Relay(int(os.environ.pop(PROXY_SOCKET)))] if processes.CONTAINED and PROXY_SOCKET in os.environ else []
        )
        wakeup, alarm = os.pipe()
        os.set_blocking(alarm, False)
        self.reading[wakeup] = None
        signal.set_wakeup_fd(alarm, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda number, frame: None)
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    def serve(self) -> None:
        _send(READY)
        while True:
            if not self.pump(TICK):
                continue
            kind, streams, seconds, limit, number, *sizes = REQUEST.unpack(_receive(REQUEST.size))
            script, stdin, log = map(_receive, sizes)
            self.ending = EXITED
            if kind == RESOLVE:
                path = _resolved(os.path.join(os.fsencode(self.workspace), script))[:limit]
                _send(REPLY.pack(EXITED, 0, False, EXITED, False, False, False, len(path), len(path), 0), path)
            elif kind == LISTEN:
                self.hand_over(socket.create_server(("127.0.0.1", 0)))
            elif kind == SOCKET:
                self.hand_over(socket.socket(number))
            elif kind == ATTACH:
                self.numbered[number], (hosts, its) = Command(Capture(limit, limit)), socket.socketpair()
                self.spawn(self.numbered[number], script, b"", streams=its.detach())
                self.hand_over(hosts)
            elif kind == EXCHANGE:
                command = Command(Capture(limit), errors := Capture(0, STDERR_LIMIT))
                self.execute(command, script, stdin, seconds)
                facts = self.ending, command.exit_code, False, EXITED, False, False, False, command.output.size
                _send(REPLY.pack(*facts, len(command.output.head), len(errors.tail)), command.output.head, errors.tail)
            elif kind in (RUN, RUN_FOR_AGENT):
                self.run(script, seconds, limit, log, for_agent=kind == RUN_FOR_AGENT, streams=streams)
            else:
                self.attend(kind, number, script, seconds, limit, log)

    def hand_over(self, made: socket.socket) -> None:
        with made, socket.socket(fileno=os.dup(1)) as host:
            socket.send_fds(host, [b"S"], [made.fileno()])
        _send(REPLY.pack(self.ending, 0, False, EXITED, False, False, False, 0, 0, 0))

    def run(self, script: bytes, seconds: float, limit: int, log: bytes, for_agent: bool, streams: bool) -> None:
        command, earlier = Command(Capture(max(LOG_LIMIT, limit) if log else limit, limit)), self.background()
        if streams:
            command.output.forward = _send_printed
        self.left_by_agent &= earlier
        beside_others = bool(self.left_by_agent)
        self.execute(command, script, b"", seconds)
        left = self.background() - earlier if self.ending == EXITED else set()
        if for_agent:
            self.left_by_agent |= left
        self.report(command, limit, log, bool(left), beside_others)

    def attend(self, kind: int, number: int, text: bytes, seconds: float, limit: int, log: bytes) -> None:
        """Starts, reads or ends a background command, and reports what it has printed since the last time."""
        if kind == START:
            self.numbered[number] = Command(Capture(max(LOG_LIMIT, limit), limit))
            self.spawn(self.numbered[number], text, b"")
            self.left_by_agent.add(self.numbered[number].pid)
        command = self.numbered[number]
        if kind == END:
            self.kill(command)
        command.output.seek(text if kind == READ else b"")
        self.wait(command, seconds)
        if not command.running:
            self.settle(command)
        left_running = kind != END and not command.running and self.has_group(command)
        self.report(command, limit, log, left_running, False)

    def report(self, command: Command, limit: int, log: bytes, left_running: bool, beside_others: bool) -> None:
        output = command.output
        # As text, a byte can grow threefold, so output well under the limit may still be cut.
        saved = bool(log) and output.size > limit // 4 and save_log(log, output.head)
        facts = self.ending, command.exit_code, saved, self.capped_idle, left_running, command.running, beside_others
        head = output.head[:limit]
        _send(REPLY.pack(*facts, output.size, len(head), len(output.tail)), head, output.tail)
        output.clear()
        self.capped_idle = EXITED

    def background(self) -> set[int]:
        """What runs in the background. Contained, every process whose shell has gone is this one's child."""
        self.reap()
        if processes.CONTAINED:
            return {int(pid) for pid in processes.others() if processes.parent_of(pid) == 1}
        return {group for group in self.groups if processes.signal_group(group, 0)}

    def has_group(self, command: Command) -> bool:
        """Whether any process is left in its shell's group. Once none is, the id may pass to another."""
        return command.pid in self.groups and processes.signal_group(command.pid, 0)

    def execute(self, command: Command, script: bytes, stdin: bytes, seconds: float) -> None:
        feeding = set(self.writing)
        self.spawn(command, script, stdin)
        self.in_foreground = True
        self.wait(command, seconds)
        if command.running and self.ending == EXITED:
            self.ending = OUT_OF_TIME
            self.kill(command)
        self.in_foreground = False
        self.settle(command)
        # Background processes keep their pipes, which are drained, so that they neither block nor die of SIGPIPE.
        self.reading = {pipe: None if one in command.captures else one for pipe, one in self.reading.items()}
        for pipe in self.writing.keys() - feeding:
            del self.writing[pipe]
            os.close(pipe)

    def wait(self, command: Command, seconds: float) -> None:
        """Waits until the command ends, prints what is sought, or meets a cap."""
        deadline = time.monotonic() + seconds
        while command.running and not command.output.found and self.ending == EXITED:
            if (left := deadline - time.monotonic()) <= 0:
                return
            if self.pump(min(TICK, left)):
                raise EOFError
            command.output.forward(b"")

    def settle(self, command: Command) -> None:
        """Takes the last output of a command that has ended."""
        # A command can take much of the disk at once, and end before the next look.
        if self.disk and self.ending in (EXITED, OUT_OF_TIME):
            self.end_all(self.disk.ending(), during_command=True)
        deadline = time.monotonic() + LINGER
        while any(one in command.captures for one in self.reading.values()) and time.monotonic() < deadline:
            self.pump(LINGER)
        self.pump(0)

    def kill(self, command: Command) -> None:
        """Ends the command and all that it started. Each is stopped first, so that none starts another meanwhile."""
        session = command.pid if self.has_group(command) else 0
        stopped: set[int] = set()
        for _ in range(20):
            if not (found := processes.family(session, f"{MARK}={command.mark}".encode()) - stopped):
                break
            processes.signal_each(found, signal.SIGSTOP)
            stopped |= found
        processes.signal_each(stopped, signal.SIGKILL)
        if session:
            processes.signal_group(session, signal.SIGKILL)
            self.groups.discard(session)
        deadline = time.monotonic() + KILL_SECONDS
        while (command.running or any(map(processes.parent_of, map(str, stopped)))) and time.monotonic() < deadline:
            self.pump(TICK / 10)

    def spawn(self, command: Command, script: bytes, stdin: bytes, streams: int = 0) -> None:
        """Starts the shell. `streams` is a socket to be its input and output, so that only its errors are captured."""
        if self.disk:
            self.disk.since = time.time()
        outputs = [self.pipe_to(capture) for capture in command.captures]
        source = streams or (self.pipe_from(stdin) if stdin else os.open(os.devnull, os.O_RDONLY))
        piped = self.pipe_from(script)
        try:
            if not os.access(self.workspace, os.R_OK | os.X_OK):
                os.chmod(self.workspace, 0o700)
            # `os.posix_spawn` cannot start a session in builds for an old C library, such as conda-forge's and uv's.
            shell = subprocess.Popen(
                ["bash", "-c", READ_AND_RUN.format(piped)],
                stdin=source,
                stdout=streams or outputs[0],
                stderr=outputs[-1],
                pass_fds=[piped],
                cwd=self.workspace,
                env={**os.environ, MARK: command.mark},
                start_new_session=True,
            )
            # `reap` waits for it, as for every orphan, so Popen must not.
            command.pid, shell.returncode = shell.pid, 0
            command.running, self.shells[command.pid] = True, command
            self.groups.add(command.pid)
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, command.pid, 10)
        except BlockingIOError:
            self.ending = OUT_OF_PROCESSES
        finally:
            for descriptor in {source, piped, *outputs}:
                os.close(descriptor)

    def pipe_to(self, capture: Capture) -> int:
        ours, theirs = os.pipe()
        os.set_blocking(ours, False)
        self.reading[ours] = capture
        return theirs

    def pipe_from(self, data: bytes) -> int:
        theirs, ours = os.pipe()
        os.set_blocking(ours, False)
        self.writing[ours] = memoryview(data)
        return theirs

    def pump(self, seconds: float) -> bool:
        """Moves what bytes can be moved, and says whether the host has written or hung up."""
        listening = [relay.listener.fileno() for relay in self.relays]
        readable, writable, _ = select.select([0, *self.reading, *listening], self.writing, [], seconds)
        for descriptor in filter(None, readable):
            if descriptor in listening:
                self.relays.pop().hand_over()
            elif not (data := os.read(descriptor, CHUNK)):
                del self.reading[descriptor]
                os.close(descriptor)
            elif capture := self.reading[descriptor]:
                capture.add(data)
        for descriptor in writable:
            self.feed(descriptor)
        self.reap()
        if time.monotonic() > self.next_look:
            self.groups = {group for group in self.groups if processes.signal_group(group, 0)}
            self.enforce_caps()
            self.next_look = time.monotonic() + TICK
        return 0 in readable

    def feed(self, descriptor: int) -> None:
        rest = self.writing.pop(descriptor)
        with suppress(BrokenPipeError):
            if rest := rest[os.write(descriptor, rest[:CHUNK]) :]:
                self.writing[descriptor] = rest
                return
        os.close(descriptor)

    def reap(self) -> None:
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if command := self.shells.pop(ended[0], None):
                    code = os.waitstatus_to_exitcode(ended[1])
                    command.running, command.exit_code = False, code if code >= 0 else 128 - code

    def enforce_caps(self) -> None:
        """Ends all commands if together they pass a cap. Resource limits bind each process alone."""
        if not (processes.CONTAINED and self.disk) or not (pids := processes.others()):
            return
        if len(pids) > self.most_processes:
            ending = OUT_OF_PROCESSES
        elif processes.memory_of_all(pids) > self.memory:
            ending = OUT_OF_MEMORY
        else:
            ending = self.disk.ending()
        self.end_all(ending, during_command=self.in_foreground)

    def end_all(self, ending: int, during_command: bool) -> None:
        if ending == EXITED:
            return
        if during_command:
            self.ending = ending
        elif self.ending == EXITED:
            self.capped_idle = ending
        processes.signal_all(signal.SIGKILL)
        if self.disk and ending in (OUT_OF_DISK, DISK_FULL):
            self.disk.reclaim()


def _receive(size: int) -> bytes:
    data = bytearray()
    while len(data) < size:
        if not (chunk := os.read(0, min(size - len(data), CHUNK))):
            raise EOFError
        data += chunk
    return bytes(data)


def _send(*parts: bytes | bytearray) -> None:
    sys.stdout.buffer.writelines(parts)
    sys.stdout.buffer.flush()


def _send_printed(data: bytes) -> None:
    _send(REPLY.pack(PRINTED, 0, False, EXITED, False, True, False, len(data), len(data), 0), data)


def _resolved(path: bytes) -> bytes:
    """The path with no links, or blank. `realpath` gives up at a loop, so only a result it leaves alone is final."""
    for _ in range(40):
        if path == (path := os.path.realpath(path)):
            return path
    return b""
