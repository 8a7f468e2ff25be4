"""A repository behind git://, on loopback, that can fall silent or answer slowly."""

import socket
import subprocess
import threading
import time
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


class Handler(BaseRequestHandler):
    def handle(self):
        self.server.callers.append(self.request)
        self.server.asked.set()
        with suppress(OSError):
            if self.server.silent:
                while self.request.recv(4096):
                    pass
            else:
                self.serve()

    def serve(self):
        everything = ["--export-all", "--enable=receive-pack", f"--base-path={self.server.root}"]
        command = ["git", "daemon", "--inetd", "--log-destination=none", *everything]
        with subprocess.Popen(command, stdin=self.request.fileno(), stdout=subprocess.PIPE) as daemon:
            while piece := daemon.stdout.read1(1000):
                self.request.sendall(piece)
                time.sleep(self.server.pause)
        self.request.shutdown(socket.SHUT_WR)


class Relay(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, root):
        super().__init__(("127.0.0.1", 0), Handler)
        self.root, self.silent, self.pause, self.asked = root, False, 0, threading.Event()
        self.callers = []
        self.address = f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def hang_up(self):
        for caller in self.callers:
            with suppress(OSError):
                caller.shutdown(socket.SHUT_RDWR)

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()
