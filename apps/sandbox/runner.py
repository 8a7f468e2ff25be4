"""The program that takes commands inside a sandbox. It runs as a script, on the standard library alone.

When contained it is process 1, so no command can kill it, and every process ends when it does.
"""

# Importing pathlib would slow the start of every sandbox.
# ruff: noqa: PTH101, PTH103, PTH108, PTH112, PTH118, PTH120, PTH123, PTH208

import os
import select
import struct
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from contextlib import suppress
else:
    # Those two bring in enum, functools and collections, which would be a fifth of each sandbox's start.
    import _signal as signal

    class suppress:
        def __init__(self, *kinds: type[BaseException]) -> None:
            self.kinds = kinds

        def __enter__(self) -> None:
            pass

        def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
            return isinstance(error, self.kinds)


READY = b"brabo sandbox ready\n"
REQUEST = struct.Struct("!BdQQQQQ")
"""Kind, seconds, output limit, a background command's number, and the sizes of three parts: script, stdin, log's path.

In the script's place, `READ` has the output to wait for.
"""
REPLY = struct.Struct("!Bi?B???QQQ")
"""The fields of `channel.Reply` in their order, with sizes for its last two, which follow."""
RUN, EXCHANGE, RESOLVE, RUN_FOR_AGENT, START, READ, END = range(7)
EXITED, OUT_OF_TIME, OUT_OF_MEMORY, OUT_OF_PROCESSES, OUT_OF_DISK, DISK_FULL = range(6)

DOOR = "BRABO_DOOR"
"""Names the descriptor of the unix socket to the egress proxy, where there is one."""
MARK = "BRABO_COMMAND"
"""Has a value of its own for each command, which is all that ties a daemon to the command that started it."""
USER_ID = 1000
PROXY_PORT = 61080
"""Above the ports that the kernel hands out by itself."""

CONTAINED = __name__ == "__main__" and os.getpid() == 1
LOG_LIMIT = 16 << 20
LOGS_KEPT = 40
STDERR_LIMIT = 8 << 10
FILE_COST = 4096
"""What a file counts as at least, since a disk can also run out of files."""
CHUNK = 1 << 16
TICK = 0.1
LINGER = 0.05
"""How long output is awaited after the shell has ended, while a background process holds the pipe open."""
KILL_SECONDS = 2
"""How long killed processes are given to go, so that the next command finds their ports and locks free."""
SHELL = ["bash", "-c", 'IFS= read -r -d "" -u 3 _script; exec 3<&-; eval "$_script"']


class Capture:
    """The start and the end of a stream, however long it grows."""

    def __init__(self, head_limit: int, tail_limit: int = 1) -> None:
        self.head, self.tail, self.size = bytearray(), b"", 0
        self.head_limit, self.tail_limit = head_limit, tail_limit
        self.sought, self.found = b"", False

    def add(self, data: bytes) -> None:
        self.size += len(data)
        self.head += data[: self.head_limit - len(self.head)]
        recent = self.tail + data
        self.found = self.found or (bool(self.sought) and self.sought in recent)
        self.tail = recent[-self.tail_limit :]

    def seek(self, text: bytes) -> None:
        self.sought, self.found = text, bool(text) and (text in self.head or text in self.tail)

    def clear(self) -> None:
        self.head, self.tail, self.size = bytearray(), b"", 0


class Command:
    """A shell, with what it and its children print."""

    def __init__(self, output: Capture, errors: Capture | None = None) -> None:
        self.captures = [output, errors] if errors else [output]
        self.output, self.mark = output, os.urandom(8).hex()
        self.pid, self.exit_code, self.running = 0, 0, False


class Relay:
    """Listens on the loopback for the egress proxy, and hands it the listener once something connects."""

    def __init__(self, door: int) -> None:
        import ctypes

        os.set_inheritable(door, False)
        # ctypes is loaded already, and the socket module would slow the start of every sandbox.
        libc, internet, stream = ctypes.CDLL(None), 2, 1
        address = struct.pack("H", internet) + struct.pack("!H4B8x", PROXY_PORT, 127, 0, 0, 1)
        self.door, self.listener = door, libc.socket(internet, stream | os.O_CLOEXEC, 0)
        if libc.bind(self.listener, address, len(address)) or libc.listen(self.listener, 1024):
            sys.exit("it could not listen on its loopback")

    def hand_over(self) -> None:
        import socket

        with socket.socket(fileno=self.door) as door:
            socket.send_fds(door, [b"L"], [self.listener])
        os.close(self.listener)


class Disk:
    """Watches the free space, which costs nothing, and adds up the sandbox's files only when much of it has gone."""

    def __init__(self, folders: list[str], cap: int, reserve: int) -> None:
        self.folders, self.cap, self.reserve = folders, cap, reserve
        self.large = cap // 256
        self.marks = self.free()
        self.since = time.time()
        """When the latest command began."""

    def free(self) -> list[int]:
        """The space and, where their number is limited too, the files. Either can run out while the other is ample."""
        found = os.statvfs(self.folders[0])
        return [found.f_bavail * found.f_frsize, *([found.f_favail * FILE_COST] if found.f_files else [])]

    def ending(self) -> int:
        """On a disk that is nearly full, small writes still work, and so does clearing up."""
        free = self.free()
        self.marks = [max(pair) for pair in zip(self.marks, free, strict=True)]
        gone = [(mark - left, left < self.reserve) for mark, left in zip(self.marks, free, strict=True)]
        full = any(scarce and amount >= self.large for amount, scarce in gone)
        if not full and all(amount < self.cap // 8 for amount, _ in gone):
            return EXITED
        self.marks = free
        if full:
            return DISK_FULL
        _signal_all(signal.SIGSTOP)
        if sum(size for size, _, _ in self.files()) > self.cap:
            return OUT_OF_DISK
        _signal_all(signal.SIGCONT)
        return EXITED

    def reclaim(self) -> None:
        """Otherwise what a runaway wrote would stay, and the next one would start from there."""
        for size, changed, path in self.files():
            if size >= self.large and changed >= self.since - TICK:
                with suppress(OSError):
                    os.unlink(path)

    def files(self) -> list[tuple[int, float, str]]:
        found, pending = {}, list(self.folders)
        while pending:
            with suppress(OSError), os.scandir(pending.pop()) as entries:
                for entry in entries:
                    facts = entry.stat(follow_symlinks=False)
                    size = max(facts.st_blocks * 512, FILE_COST)
                    found[facts.st_dev, facts.st_ino] = size, facts.st_mtime, entry.path
                    pending += [entry.path] if entry.is_dir(follow_symlinks=False) else []
        return list(found.values())


class Runner:
    def __init__(self, workspace: str, memory: int, processes: int, disk: Disk | None) -> None:
        self.workspace, self.memory, self.processes, self.disk = workspace, memory, processes, disk
        self.reading: dict[int, Capture | None] = {}
        self.writing: dict[int, memoryview] = {}
        self.groups: set[int] = set()
        self.shells: dict[int, Command] = {}
        """Those that are running, by process id."""
        self.numbered: dict[int, Command] = {}
        self.left_by_agent: set[int] = set()
        self.in_foreground, self.ending, self.next_look = False, EXITED, 0.0
        self.capped_idle = EXITED
        self.relays = [Relay(int(os.environ.pop(DOOR)))] if CONTAINED and DOOR in os.environ else []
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
            kind, seconds, limit, number, *sizes = REQUEST.unpack(_receive(REQUEST.size))
            script, stdin, log = map(_receive, sizes)
            self.ending = EXITED
            if kind == RESOLVE:
                path = _resolved(os.path.join(os.fsencode(self.workspace), script))[:limit]
                _send(REPLY.pack(EXITED, 0, False, EXITED, False, False, False, len(path), len(path), 0), path)
            elif kind == EXCHANGE:
                command = Command(Capture(limit), errors := Capture(0, STDERR_LIMIT))
                self.execute(command, script, stdin, seconds)
                facts = self.ending, command.exit_code, False, EXITED, False, False, False, command.output.size
                _send(REPLY.pack(*facts, len(command.output.head), len(errors.tail)), command.output.head, errors.tail)
            elif kind in (RUN, RUN_FOR_AGENT):
                self.run(script, seconds, limit, log, for_agent=kind == RUN_FOR_AGENT)
            else:
                self.attend(kind, number, script, seconds, limit, log)

    def run(self, script: bytes, seconds: float, limit: int, log: bytes, for_agent: bool) -> None:
        command, earlier = Command(Capture(max(LOG_LIMIT, limit), limit)), self.background()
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
        saved = output.size > limit // 4 and _save(log, output.head)
        facts = self.ending, command.exit_code, saved, self.capped_idle, left_running, command.running, beside_others
        head = output.head[:limit]
        _send(REPLY.pack(*facts, output.size, len(head), len(output.tail)), head, output.tail)
        output.clear()
        self.capped_idle = EXITED

    def background(self) -> set[int]:
        """Contained, every process whose shell has gone is this one's child, also one that made itself a daemon."""
        self.reap()
        if CONTAINED:
            return {int(pid) for pid in _others() if _parent_of(pid) == 1}
        return {group for group in self.groups if _signal_group(group, 0)}

    def has_group(self, command: Command) -> bool:
        """Whether any process is left in its shell's group. Once none is, the id may pass to another."""
        return command.pid in self.groups and _signal_group(command.pid, 0)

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
        """Until it ends, prints what is sought, or meets a cap."""
        deadline = time.monotonic() + seconds
        while command.running and not command.output.found and self.ending == EXITED:
            if (left := deadline - time.monotonic()) <= 0:
                return
            if self.pump(min(TICK, left)):
                raise EOFError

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
            if not (found := _family(session, f"{MARK}={command.mark}".encode()) - stopped):
                break
            _signal_each(found, signal.SIGSTOP)
            stopped |= found
        _signal_each(stopped, signal.SIGKILL)
        if session:
            _signal_group(session, signal.SIGKILL)
            self.groups.discard(session)
        deadline = time.monotonic() + KILL_SECONDS
        while (command.running or any(map(_parent_of, map(str, stopped)))) and time.monotonic() < deadline:
            self.pump(TICK / 10)

    def spawn(self, command: Command, script: bytes, stdin: bytes) -> None:
        if self.disk:
            self.disk.since = time.time()
        outputs = [self.pipe_to(capture) for capture in command.captures]
        given = [self.pipe_from(stdin) if stdin else os.open(os.devnull, os.O_RDONLY), outputs[0], outputs[-1]]
        given.append(self.pipe_from(script))
        try:
            if not os.access(self.workspace, os.R_OK | os.X_OK):
                os.chmod(self.workspace, 0o700)
            os.chdir(self.workspace)
            command.pid = os.posix_spawnp(
                SHELL[0],
                SHELL,
                {**os.environ, MARK: command.mark},
                file_actions=[(os.POSIX_SPAWN_DUP2, source, target) for target, source in enumerate(given)],
                setsid=True,
                setsigdef=[signal.SIGPIPE, signal.SIGXFSZ],
            )
            command.running, self.shells[command.pid] = True, command
            self.groups.add(command.pid)
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, command.pid, 10)
        except BlockingIOError:
            self.ending = OUT_OF_PROCESSES
        finally:
            for descriptor in set(given):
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
        listening = [relay.listener for relay in self.relays]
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
            self.groups = {group for group in self.groups if _signal_group(group, 0)}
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
        """Resource limits bind each process alone, and the one on processes counts threads."""
        if not (CONTAINED and self.disk) or not (others := _others()):
            return
        if len(others) > self.processes:
            ending = OUT_OF_PROCESSES
        elif _memory_of_all(others) > self.memory:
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
        _signal_all(signal.SIGKILL)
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


def _resolved(path: bytes) -> bytes:
    """`realpath` stops following links once it meets a loop, so only a result that it leaves alone is final."""
    for _ in range(40):
        if path == (path := os.path.realpath(path)):
            return path
    return b""


def _save(path: bytes, data: bytearray) -> bool:
    try:
        os.makedirs(folder := os.path.dirname(path), exist_ok=True)
        for name in sorted(os.listdir(folder))[:-LOGS_KEPT]:
            os.unlink(os.path.join(folder, name))
        with open(path, "xb") as log:
            log.write(data)
    except OSError:
        return False
    return True


def _signal_group(group: int, number: int) -> bool:
    try:
        os.killpg(group, number)
    except OSError:
        return False
    return True


def _signal_all(number: int) -> None:
    if CONTAINED:
        with suppress(ProcessLookupError):
            os.kill(-1, number)


def _others() -> list[str]:
    return [name for name in os.listdir("/proc") if name.isdigit() and name != "1"]


def _signal_each(pids: set[int], number: int) -> None:
    for pid in pids:
        with suppress(OSError):
            os.kill(pid, number)


def _lineage(pid: str) -> tuple[int, int]:
    """Its parent and its session, or zeros once it has ended."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as facts:
            state, parent, _, session = facts.read().rpartition(b")")[2].split()[:4]
    except (OSError, ValueError):
        return 0, 0
    return (0, 0) if state == b"Z" else (int(parent), int(session))


def _parent_of(pid: str) -> int:
    return _lineage(pid)[0]


def _family(session: int, mark: bytes) -> set[int]:
    """The processes in a session or with a mark, and their descendants. macOS has no /proc to find them in."""
    found: set[int] = set()
    children: dict[int, list[int]] = {}
    for pid in _others() if os.path.isdir("/proc") else []:
        parent, its_session = _lineage(pid)
        children.setdefault(parent, []).append(int(pid))
        if (session and its_session == session) or _is_marked(pid, mark):
            found.add(int(pid))
    pending = list(found)
    while pending:
        pending += (more := children.pop(pending.pop(), []))
        found.update(more)
    return found


def _is_marked(pid: str, mark: bytes) -> bool:
    try:
        with open(f"/proc/{pid}/environ", "rb") as variables:
            return mark in variables.read()
    except OSError:
        return False


def _memory_of_all(pids: list[str]) -> int:
    """Shared memory shows in each process that maps it, so only the largest share counts."""
    each = [_memory_of(pid) for pid in pids]
    return (sum(private for private, _ in each) + max(shared for _, shared in each)) << 10


def _memory_of(pid: str) -> tuple[int, int]:
    """Private and shared, in KiB."""
    try:
        with open(f"/proc/{pid}/status", "rb") as facts:
            words = facts.read().rpartition(b"\nRssAnon:")[2].split()
        return int(words[0]), int(words[words.index(b"RssShmem:") + 1])
    except (OSError, ValueError, IndexError):
        return 0, 0


def _confine(memory: int, processes: int, disk: Disk) -> None:
    import ctypes
    import resource

    threads = 4 * processes
    # One call can make a file of any size, so that is bounded beforehand, a little above where `Disk` steps in.
    largest = min(disk.cap, max(disk.marks[0] - disk.reserve, 0)) + 2 * disk.large
    limits = {"DATA": memory, "NPROC": threads, "FSIZE": largest, "CORE": 0}
    for name, wanted in limits.items():
        kind = getattr(resource, f"RLIMIT_{name}")
        hard = resource.getrlimit(kind)[1]
        allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        # Sanitizers reserve terabytes that they never use, so a command may lift this one. The cap on the total holds.
        resource.setrlimit(kind, (allowed, hard if name == "DATA" else allowed))
    # If the machine runs out of memory, the kernel then picks a command rather than Brabo or its database.
    with suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")
    prctl = ctypes.CDLL(None).prctl
    if os.getuid() == 0:
        os.setgroups([])
        os.setgid(USER_ID)
        os.setuid(USER_ID)
        # PR_SET_PDEATHSIG, which a change of user clears: the sandbox dies with bubblewrap.
        prctl(1, signal.SIGKILL, 0, 0, 0)
    # PR_SET_DUMPABLE: commands can neither trace this process nor reach its descriptors.
    prctl(4, 0, 0, 0, 0)
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with suppress(OSError):
            os.set_inheritable(descriptor, descriptor <= 2)


def main(workspace: str, memory: int = 0, processes: int = 0, disk_cap: int = 0, disk_reserve: int = 0) -> None:
    disk = Disk([workspace, os.environ["HOME"], "/tmp"], disk_cap, disk_reserve) if CONTAINED else None
    if disk:
        _confine(memory, processes, disk)
    else:
        signal.signal(signal.SIGTERM, lambda number, frame: sys.exit())
    runner = Runner(workspace, memory, processes, disk)
    try:
        with suppress(EOFError, ConnectionError):
            runner.serve()
    finally:
        for group in runner.groups:
            _signal_group(group, signal.SIGKILL)


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
