"""What Brabo and the runner agree on: how it is started, and the messages between them."""

import struct

PYTHON_OPTIONS = (
    *("-I", "-S", "-c"),
    "import sys; sys.path.append(sys.argv[1]); from apps.sandbox.runner.main import main; main(*sys.argv[2:])",
)
"""Start the runner. After them come the folder that holds `apps`, the workspace and, if it is contained, the caps."""

READY = b"brabo sandbox ready\n"
REQUEST = struct.Struct("!B?dQQQQQ")
"""Kind, whether to send output as it comes, seconds, output limit, a background command's number, and three sizes.

They are of the parts that follow: script, stdin and log's path. In the script's place, `READ` has the output to wait
for. With no log's path, long output is not saved. In the number's place, `SOCKET` has the address family.
"""
REPLY = struct.Struct("!Bi?B???QQQ")
"""The fields of `channel.Reply` in their order, with sizes for `first` and `second`, which follow."""
RUN, EXCHANGE, RESOLVE, RUN_FOR_AGENT, START, READ, END, ATTACH, LISTEN, SOCKET = range(10)
HAND_OVER = (ATTACH, LISTEN, SOCKET)
"""Before the reply to these comes one byte with a socket. It is made inside, so it belongs to the sandbox's network."""
EXITED, OUT_OF_TIME, OUT_OF_MEMORY, OUT_OF_PROCESSES, OUT_OF_DISK, DISK_FULL = range(6)
PRINTED = 255
"""In a reply's place, and in its form: `first` is the next part of a command's output, and the reply is yet to come."""
CHUNK = 1 << 16
"""The most that is read or written at once, and that such a part holds."""

PROXY_SOCKET = "BRABO_PROXY_SOCKET"
"""Names the descriptor of the unix socket to the egress proxy, where there is one."""
USER_ID = 1000
PROXY_PORT = 61080
"""Above the ports that the kernel hands out by itself."""
LOG_LIMIT = 16 << 20
STDERR_LIMIT = 8 << 10
