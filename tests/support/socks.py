"""A SOCKS5 proxy on loopback that leads every connection to one port there, whatever host is asked for."""

import select
import socket
import threading
from socketserver import BaseRequestHandler, ThreadingTCPServer

WITH_PASSWORD = 2


class _Handler(BaseRequestHandler):
    def _read(self, count):
        return self.request.recv(count, socket.MSG_WAITALL)

    def _counted(self):
        return self._read(self._read(1)[0])

    def handle(self):
        self._read(1)
        method = WITH_PASSWORD if WITH_PASSWORD in self._counted() else 0
        self.request.sendall(bytes([5, method]))
        if method:
            self._read(1)
            self.server.logins.append((self._counted().decode(), self._counted().decode()))
            self.request.sendall(b"\1\0")
        assert self._read(4) == b"\5\1\0\3", "only a connection to a name is served"
        self.server.asked.append((self._counted().decode(), int.from_bytes(self._read(2))))
        with socket.create_connection(("127.0.0.1", self.server.target)) as far:
            self.request.sendall(b"\5\0\0\1" + bytes(6))
            other = {far: self.request, self.request: far}
            while data := (ready := select.select(other, [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


class SocksProxy(ThreadingTCPServer):
    daemon_threads = True
    block_on_close = False

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target, self.address = target, f"127.0.0.1:{self.server_address[1]}"
        self.asked, self.logins = [], []
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *unused):
        self.shutdown()
        self.server_close()
