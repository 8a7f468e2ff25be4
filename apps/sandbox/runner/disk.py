"""The cap on the disk space that a sandbox takes."""

import os
import signal
import time
from contextlib import suppress

from apps.sandbox.runner import processes
from apps.sandbox.runner.protocol import DISK_FULL, EXITED, OUT_OF_DISK

FILE_COST = 4096
"""What a file counts as at least, since a disk can also run out of files."""
CLOCK_SLACK = 0.1
"""Files get their times from a clock that may be this many seconds behind."""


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
        """The cap that the disk has met, or `EXITED`. On a nearly full one, small writes and clearing up still work."""
        free = self.free()
        self.marks = [max(pair) for pair in zip(self.marks, free, strict=True)]
        gone = [(mark - left, left < self.reserve) for mark, left in zip(self.marks, free, strict=True)]
        full = any(scarce and amount >= self.large for amount, scarce in gone)
        if not full and all(amount < self.cap // 8 for amount, _ in gone):
            return EXITED
        self.marks = free
        if full:
            return DISK_FULL
        processes.signal_all(signal.SIGSTOP)
        if sum(size for size, _, _ in self.files()) > self.cap:
            return OUT_OF_DISK
        processes.signal_all(signal.SIGCONT)
        return EXITED

    def reclaim(self) -> None:
        """Deletes the large files that the latest command wrote, or the next runaway would start from there."""
        for size, changed, path in self.files():
            if size >= self.large and changed >= self.since - CLOCK_SLACK:
                with suppress(OSError):
                    os.unlink(path)

    def files(self) -> list[tuple[int, float, str]]:
        """The size, time of change and path of each, with hard links counted once."""
        found, pending = {}, list(self.folders)
        while pending:
            with suppress(OSError), os.scandir(pending.pop()) as entries:
                for entry in entries:
                    facts = entry.stat(follow_symlinks=False)
                    size = max(facts.st_blocks * 512, FILE_COST)
                    found[facts.st_dev, facts.st_ino] = size, facts.st_mtime, entry.path
                    pending += [entry.path] if entry.is_dir(follow_symlinks=False) else []
        return list(found.values())
