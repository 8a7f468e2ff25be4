"""Ending a sandbox's processes, and the notes by which a job's new holder finds those of the old one."""

import os
from contextlib import suppress
from pathlib import Path

import psutil
from django.conf import settings

from apps.core.models import Job

MARK = "BRABO_SANDBOX"
"""Set to the runner's own value in uncontained mode, where only this still ties a daemon to its sandbox."""


def end_descendants(pid: int, started: float, mark: str) -> None:
    """Kills all that a runner started. Goes round again, since a process may start another before it is killed."""
    seen: set[psutil.Process] = set()
    for _ in range(20):
        if not (found := {*_descendants(pid, started), *_marked(mark, started, pid)} - seen):
            return
        seen |= found
        for process in found:
            with suppress(psutil.Error):
                process.kill()


def _same(pid: int, started: float) -> psutil.Process:
    """The process, unless its id has passed to another. Start times shift a little when the clock is set."""
    process = psutil.Process(pid)
    if abs(process.create_time() - started) > 2:
        raise psutil.NoSuchProcess(pid)
    return process


def _descendants(pid: int, started: float) -> list[psutil.Process]:
    try:
        return _same(pid, started).children(recursive=True)
    except psutil.Error:
        return []


def _marked(mark: str, since: float, runner: int) -> list[psutil.Process]:
    found = []
    for pid in psutil.pids() if mark else []:
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            candidate = pid != runner and process.create_time() >= since and process.uids().real == os.getuid()
            if candidate and process.environ().get(MARK) == mark:
                found.append(process)
    return found


def note(job: Job, pid: int, started: float, mark: str) -> Path:
    file = _notes() / f"{job.pk}_{job.fence}_{pid}_{started}_{mark}"
    file.touch()
    return file


def end_earlier(job: Job) -> None:
    """Ends the sandboxes of the job's earlier holders. A paused worker's would go on writing to the checkout."""
    for file in _notes().glob(f"{job.pk}_*"):
        _, fence, pid, started, mark = file.name.split("_")
        if int(fence) >= job.fence:
            continue
        end_descendants(int(pid), float(started), mark)
        with suppress(psutil.Error):
            _same(int(pid), float(started)).terminate()
        file.unlink(missing_ok=True)


def _notes() -> Path:
    folder = Path(settings.BRABO_HOME) / "sandbox-processes"
    folder.mkdir(exist_ok=True)
    return folder
