"""The back end that contains: its own namespaces, no capabilities, and no network but its own loopback."""

import socket
import subprocess
import tempfile
import threading
from contextlib import ExitStack
from dataclasses import astuple
from pathlib import Path

from apps.core.failures import InfraFailure
from apps.core.leases import Lease
from apps.core.text import one_line
from apps.sandbox import command_user, isolation, mounts, toolchains
from apps.sandbox.box import Box
from apps.sandbox.channel import Broken, Channel, Request
from apps.sandbox.egress.proxy_socket import ProxySocket
from apps.sandbox.interface import WORKSPACE, Caps, Layout
from apps.sandbox.output import as_text
from apps.sandbox.runner import protocol
from apps.sandbox.variables import environment

TRIAL_SECONDS = 30


class Bubblewrap(Box):
    contained = True
    workspace = WORKSPACE
    temporary = "/tmp"

    def __init__(self, layout: Layout, lease: Lease, program: str, caps: Caps) -> None:
        super().__init__(layout, lease)
        self.program, self.caps = program, caps

    def launch(self, connection: socket.socket) -> subprocess.Popen[bytes]:
        """Starts bubblewrap. The sandbox dies with the calling thread, which is the one that holds the lease."""
        return _launch(self.program, self.layout, self.caps, self.open_proxy_socket(), connection)


def try_command(program: str) -> None:
    """Runs git in a sandbox on an empty folder, as a job would. Raises `InfraFailure` with the cause if it cannot."""
    with ExitStack() as opened:
        folder = Path(opened.enter_context(tempfile.TemporaryDirectory(prefix="brabo-trial-")))
        layout = Layout(folder / "workspace", folder)
        for part in mounts.agent_folders(layout).values():
            part.mkdir()
        ours, theirs = map(opened.enter_context, socket.socketpair())
        channel = Channel(ours, threading.Event())
        try:
            with theirs:
                process = opened.enter_context(_launch(program, layout, Caps(), ProxySocket(None), theirs))
            opened.callback(process.kill)
            channel.await_ready()
            reply = channel.ask(Request(protocol.EXCHANGE, b"git version", TRIAL_SECONDS, 1000))
            if reply.ending or reply.exit_code:
                raise Broken(as_text(reply.second))
        except (Broken, OSError) as error:
            cause = one_line(str(error).strip().rpartition("\n")[2], 500) or "it gave no answer"
            raise InfraFailure(
                f"A sandbox cannot run commands ({cause}). It needs bash, git and Python at {toolchains.PYTHON}."
            ) from error


def _launch(
    program: str, layout: Layout, caps: Caps, proxy: ProxySocket, connection: socket.socket
) -> subprocess.Popen[bytes]:
    if command_user.is_needed():
        command_user.give(mounts.changeable_folders(layout))
        command_user.let_read(layout.read_only)
    found = toolchains.find()
    variables = {
        **environment(mounts.HOME, Bubblewrap.temporary, [*layout.path, *found.path, mounts.LAST_IN_PATH]),
        **found.variables,
        **proxy.variables,
        **layout.variables,
        **mounts.further_folders(layout),
    }
    runner = [str(toolchains.PYTHON), *protocol.PYTHON_OPTIONS, mounts.OWN, WORKSPACE, *map(str, astuple(caps))]
    with ExitStack() as opened:
        view = mounts.Mounts(layout, opened)
        return isolation.start(
            program,
            [*proxy.options, *view.options, "--chdir", "/", "--", *runner],
            [*view.descriptors, *proxy.descriptors],
            stdin=connection.fileno(),
            stdout=connection.fileno(),
            stderr=connection.fileno(),
            env=variables,
            start_new_session=True,
        )
