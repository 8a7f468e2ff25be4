"""The web server, on a socket that is already listening."""

import socket
import sys

import uvicorn

from apps.previews.gateway import MESSAGE_BYTES
from brabo.asgi import application

LOOPBACK = "127.0.0.1,::1"


def serve(listener: socket.socket, proxies: str = LOOPBACK) -> None:
    config = uvicorn.Config(
        application,
        lifespan="off",
        log_config=None,
        access_log=False,  # It would record sign-in links.
        server_header=False,
        forwarded_allow_ips=proxies,
        ws_max_size=MESSAGE_BYTES,  # For previews. Brabo's own pages send nothing.
        timeout_graceful_shutdown=2,
    )
    uvicorn.Server(config).run([listener])


if __name__ == "__main__":
    sys.stdin.read()  # The supervisor holds it open until the database is prepared.
    serve(socket.socket(fileno=int(sys.argv[1])))
