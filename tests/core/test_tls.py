"""What a person is told when a host's or a provider's address has no working HTTPS."""

import ssl
import subprocess

import pytest

from apps.core.refusals import Refusal
from apps.llm import editing
from apps.repos.hosts import connections
from tests.support.hosts.fake import Listener, Reply


@pytest.fixture(params=["host", "provider", "added provider", "changed provider"])
def refusal(request, owner, workspace):
    def connect(place):
        with pytest.raises(Refusal) as caught:
            if request.param == "host":
                connections.connect(owner, workspace.pk, "gitlab", place, "the-token")
            elif request.param == "added provider":
                editing.add(owner, workspace, kind="compatible", url=f"https://{place}")
            elif request.param == "changed provider":
                stored = workspace.providers.create(name="mine", kind="compatible", url=f"http://{place}/v1")
                editing.change(owner, stored, url=f"https://{place}")
            else:
                editing.try_out(owner, workspace, kind="compatible", url=f"https://{place}", key="", model="m")
        assert caught.value.field == "url" and "_ssl.c" not in str(caught.value)
        assert not workspace.providers.filter(url__startswith="https:").exists()
        return str(caught.value)

    return connect


def test_a_server_with_plain_http_is_named_as_one(refusal):
    def bad_request(handler):
        handler.connection.recv(65536)
        handler.wfile.write(b"HTTP/1.1 400 Bad Request\r\n\r\n")

    with Listener(None) as server:
        server.server.RequestHandlerClass.handle = bad_request
        said = refusal(server.url.removeprefix("http://"))
    assert "does not speak HTTPS" in said and "with http:// in front" in said


def test_an_untrusted_certificate_is_named_with_its_cure(refusal, tmp_path):
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=x -keyout key -out public"
    subprocess.run([*make.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=tmp_path, check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "public", tmp_path / "key")
    with Listener(lambda request: Reply(200, {})) as server:
        server.server.socket = context.wrap_socket(server.server.socket, server_side=True)
        said = refusal(server.url.removeprefix("http://"))
    assert "this machine does not trust" in said and "SSL_CERT_FILE" in said
