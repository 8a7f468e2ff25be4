"""An internet of the tests' own: servers on loopback, a resolver of made-up names, and no wire to anything else."""

import asyncio
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.socks import SocksProxy

PUBLIC = "198.51.100.7"
"""Reserved for documentation, so no real host has it."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path, dict(self.headers), body))
        content = self.server.files.get(self.path, b"served\n")
        self.send_response(200)
        self.send_header("Content-Length", len(content))
        self.end_headers()
        self.wfile.write(content if self.command != "HEAD" else b"")

    do_GET = do_POST = do_HEAD = answer

    def do_CONNECT(self):
        """As an upstream proxy, it plays the far end too."""
        self.server.requests.append((self.command, self.path, dict(self.headers), b""))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *arguments):
        pass


class Internet(ExitStack):
    """`site` answers for every public name, on any port."""

    def __init__(self):
        super().__init__()
        self.names, self.looked_up, self.dialled, self._ports = {}, [], [], set()
        self.site = self.server()

    def server(self, tls=None):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.requests, server.files, server.port = [], {}, server.server_address[1]
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        self.callback(server.server_close)
        self.callback(server.shutdown)
        self._ports.add(server.port)
        return server

    def socks_proxy(self):
        proxy = self.enter_context(SocksProxy(self.site.port))
        self._ports.add(proxy.server_address[1])
        return proxy

    def lookup(self, host):
        self.looked_up.append(host)
        found = self.names.get(host, [PUBLIC])
        return found() if callable(found) else found

    async def open_connection(self, host, port, **options):
        """Only the proxy's connections come here. Those that are not for a test's server are never made."""
        self.dialled.append((host, port))
        if host == PUBLIC:
            host, port = "127.0.0.1", self.site.port
        if host != "127.0.0.1" or port not in self._ports:
            raise OSError("this is not one of the tests' servers")
        return await asyncio.open_connection(host, port, **options)
