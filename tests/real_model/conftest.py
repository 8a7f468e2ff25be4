"""A real model, served by llama.cpp on loopback. It is large and slow, so it runs only when it is asked for."""

import os
import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx2
import pytest

from apps.core import conda
from tests.support.polling import wait_for

LLAMA = ["llama.cpp * cpu*"]
OPTIONS = [
    "--jinja",
    "--offline",
    "--no-warmup",
    "--ctx-size",
    "8192",
    "--parallel",
    "1",
    "--temp",
    "0",
    "--n-predict",
    "200",
]


def _file(variable):
    path = Path(os.environ[variable]).expanduser()
    assert path.is_file(), f"{variable} names {path}, which is not a file"
    return path


@pytest.fixture(scope="session")
def local_server(tmp_path_factory):
    """The base URL of a server whose model is named `local`, and its log."""
    if not os.environ.get("BRABO_TESTS_GGUF"):
        pytest.skip("needs a real model: set BRABO_TESTS_GGUF to a GGUF file (see docs/internals/testing.md)")
    options = [*OPTIONS, "--model", _file("BRABO_TESTS_GGUF"), "--alias", "local"]
    if os.environ.get("BRABO_TESTS_CHAT_TEMPLATE"):
        options += ["--chat-template-file", _file("BRABO_TESTS_CHAT_TEMPLATE")]
    program = shutil.which("llama-server") or conda.ensure(LLAMA, print) / "bin" / "llama-server"
    log = tmp_path_factory.mktemp("llama") / "server.log"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with log.open("w") as output:
        command = [program, *options, "--host", "127.0.0.1", "--port", str(port)]
        server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)

    def is_ready():
        assert server.poll() is None, log.read_text()
        with suppress(httpx2.TransportError):
            return httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success

    try:
        wait_for("llama.cpp to load the model", is_ready, 600)
        yield f"http://127.0.0.1:{port}/v1", log
    finally:
        server.kill()
        server.wait()
