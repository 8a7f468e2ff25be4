"""Starting bubblewrap with a sandbox's namespaces, user and system-call filter. Imports no Django."""

import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from apps.sandbox import command_user, system_calls
from apps.sandbox.runner.protocol import USER_ID

_ALWAYS = (
    *("--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--new-session", "--die-with-parent", "--as-pid-1"),
    *("--hostname", "sandbox"),
)
_AS_BRABOS_USER = ("--disable-userns", "--uid", str(USER_ID), "--gid", str(USER_ID))
_AS_ROOT = ("--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID")
"""bubblewrap stays root, to reach folders that only root may enter. The runner then becomes the commands' user.

bubblewrap cannot switch user namespaces off in this mode, so there it is the filter alone that refuses them.
"""


@contextmanager
def descriptor_of(data: bytes) -> Iterator[int]:
    """A descriptor from which bubblewrap can read the data.

    A pipe may be too small for it, and many builds of Python, such as uv's, lack `os.memfd_create`.
    """
    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        yield file.fileno()


def start(
    program: str, arguments: Sequence[str | Path], descriptors: Sequence[int] = (), **options: Any
) -> subprocess.Popen[bytes]:
    """Starts bubblewrap, which inherits the descriptors. The options are Popen's."""
    with ExitStack() as opened:
        rules = opened.enter_context(descriptor_of(system_calls.compiled()))
        command, passed = [program, *_ALWAYS, "--seccomp", str(rules)], [*descriptors, rules]
        if not command_user.is_needed():
            return subprocess.Popen([*command, *_AS_BRABOS_USER, *arguments], pass_fds=passed, **options)
        return _start_as_root([*command, *_AS_ROOT], arguments, passed, options)


def _start_as_root(
    command: list[str], arguments: Sequence[str | Path], passed: list[int], options: dict[str, Any]
) -> subprocess.Popen[bytes]:
    """Starts bubblewrap, which names its child and holds it until Brabo has mapped two users into its namespace."""
    (told, tells), (waits, release) = os.pipe(), os.pipe()
    with os.fdopen(told, "rb") as information, os.fdopen(release, "wb"):
        with os.fdopen(tells, "wb"), os.fdopen(waits, "rb"):
            command += ["--info-fd", str(tells), "--userns-block-fd", str(waits)]
            process = subprocess.Popen([*command, *arguments], pass_fds=[*passed, tells, waits], **options)
        # With nothing said, bubblewrap has failed, and its own output says why.
        if said := information.read():
            _map_users(process, json.loads(said)["child-pid"])
    return process


def _map_users(process: subprocess.Popen[bytes], child: int) -> None:
    try:
        for name in ("uid_map", "gid_map"):
            Path(f"/proc/{child}/{name}").write_text(f"0 0 1\n{USER_ID} {command_user.HOST_ID} 1\n")
    except OSError as error:
        os.kill(child, signal.SIGKILL)
        process.kill()
        process.communicate()
        raise OSError(f"root may not start commands as another user here: {error}") from error
