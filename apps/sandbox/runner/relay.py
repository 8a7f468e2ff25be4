"""The sandbox's end of the way to the egress proxy."""

import socket
import sys

from apps.sandbox.runner.protocol import PROXY_PORT


class Relay:
    """Listens on the loopback for the egress proxy, and hands it the listener once something connects."""

    def __init__(self, descriptor: int) -> None:
        self.proxy = socket.socket(fileno=descriptor)
        try:
            self.listener = socket.create_server(("127.0.0.1", PROXY_PORT), backlog=1024)
        except OSError:
            sys.exit("it could not listen on its loopback")

    def hand_over(self) -> None:
        with self.proxy, self.listener:
            socket.send_fds(self.proxy, [b"L"], [self.listener.fileno()])
