"""The unprivileged user whom commands run as when Brabo is root, and that user's files. Imports no Django."""

import os
import re
import stat
import subprocess
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from apps.core.text import one_line

HOST_ID = 65530
"""Its user and group on the machine. No distribution hands this one out, and containers still have it."""
_OPEN_TO_ALL = stat.S_IROTH | stat.S_IXOTH


@cache
def is_needed() -> bool:
    """Whether Brabo is root and has another user to become, which root of a user namespace may not have."""
    if sys.platform != "linux" or os.geteuid():
        return False
    ranges = (map(int, line.split()) for line in Path("/proc/self/uid_map").read_text().splitlines())
    return any(first <= HOST_ID < first + count for first, _, count in ranges)


def give(folders: Iterable[Path], owner: int = HOST_ID) -> None:
    """Makes each folder the owner's, with all that it holds. One that is the owner's already costs one look.

    chown follows no link, and changes a folder after its contents, so one that was cut short is done again.
    """
    for folder in (folder for folder in folders if folder.stat().st_uid != owner):
        if any(folder.iterdir()):
            _run("chown", "-RhP", f"{owner}:{owner}", folder.resolve())
        else:
            os.chown(folder, owner, owner)


def let_read(folders: Iterable[Path]) -> None:
    """Opens folders that Brabo fills, such as a mirror's objects, where a strict umask keeps them from other users."""
    umask = re.findall(r"Umask:\s*(\d+)", Path("/proc/self/status").read_text(errors="replace"))
    strict = any(int(mask, 8) & _OPEN_TO_ALL for mask in umask)
    for folder in folders:
        if strict or ~folder.stat().st_mode & _OPEN_TO_ALL:
            # git may remove a file of its own meanwhile, which chmod reports and passes over.
            subprocess.run(["chmod", "-Rf", "go+rX", folder.resolve()], check=False)


def _run(*command: str | Path) -> None:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode:
        raise OSError(one_line(done.stderr.decode(errors="replace"), 300))
