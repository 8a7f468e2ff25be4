"""The runner's start and end."""

import ctypes
import os
import resource
import signal
import sys
from contextlib import suppress

from apps.sandbox.runner.disk import Disk
from apps.sandbox.runner.processes import CONTAINED, signal_group
from apps.sandbox.runner.protocol import USER_ID
from apps.sandbox.runner.server import Runner


def main(workspace: str, *caps: str) -> None:
    """Serves requests until Brabo hangs up."""
    memory, processes, disk_cap, disk_reserve = map(int, caps or (0, 0, 0, 0))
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
            signal_group(group, signal.SIGKILL)
    os._exit(0)  # Brabo waits for this, and nothing is left for Python to tidy up.


def _confine(memory: int, processes: int, disk: Disk) -> None:
    """Sets the limits that commands inherit, gives up root, and puts this process out of their reach."""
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
