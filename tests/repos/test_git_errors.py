"""git gets to a host as the person's own git does, and its errors reach people in plain words."""

import ssl
import subprocess
import threading
from contextlib import suppress
from http.server import ThreadingHTTPServer

import pytest

from apps.core.failures import HostBusy, InfraFailure
from apps.repos import git_errors, git_network, publishing
from apps.repos.source import Source
from tests.repos.test_urls import GitOverHttp
from tests.support.relay import Relay


@pytest.fixture
def own_settings(tmp_path, monkeypatch):
    for name in ("GIT_SSL_CAINFO", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    return tmp_path / "gitconfig"


def test_a_private_authority_is_trusted_by_variable_or_by_gits_setting(origin, own_settings, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    about = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *about], check=True, capture_output=True
    )
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate, key)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), GitOverHttp) as server:
        server.root, server.socket = tmp_path, context.wrap_socket(server.socket, server_side=True)
        server.shutdown_request = close_properly
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        source = Source(f"https://127.0.0.1:{server.server_port}/shop.git")
        with pytest.raises(InfraFailure, match="does not trust its TLS certificate"):
            source.reach("/", "ls-remote")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert "refs/heads/main" in source.reach("/", "ls-remote").text
        monkeypatch.delenv("SSL_CERT_FILE")
        own_settings.write_text(f'[http "{source.location}"]\nsslCAInfo = {certificate}\n')
        assert "refs/heads/main" in source.reach("/", "ls-remote").text
        server.shutdown()


def close_properly(request):
    with request, suppress(OSError):
        request.unwrap()


def test_the_persons_proxy_is_used(own_settings, tmp_path, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with Relay(tmp_path) as proxy, Relay(tmp_path) as host:
        proxy.silent = host.silent = True
        own_settings.write_text(f"[http]\nproxy = http://{proxy.address}\n")
        threading.Thread(target=lambda: proxy.asked.wait(20) and proxy.hang_up()).start()
        with pytest.raises(HostBusy):
            Source(f"http://{host.address}/shop.git").reach("/", "ls-remote", seconds=20)
        assert proxy.asked.is_set() and not host.asked.is_set()


def test_no_setting_that_sends_a_secret_or_lowers_a_guard_is_taken(own_settings):
    own_settings.write_text("[http]\nextraHeader = A: b\ncookieFile = c\nsslVerify = false\nfollowRedirects = true\n")
    assert git_network.settings() == {}


def test_a_push_that_a_hook_refuses_gives_the_hooks_words(origin, tmp_path, mirror_of, change):
    (origin / "hooks").mkdir(exist_ok=True)
    (hook := origin / "hooks/pre-receive").write_text("#!/bin/sh\necho Changes come by pull request.\nexit 1\n")
    hook.chmod(0o755)
    with Relay(tmp_path) as relay, pytest.raises(InfraFailure) as raised:
        mirror = mirror_of(f"git://{relay.address}/shop.git")
        publishing.push(mirror, "topic", change(mirror, mirror.tip("main"), {"a": "1"}))
    assert "rules refuse the push. It says: “Changes come by pull request.” Change" in str(raised.value)


@pytest.mark.parametrize(
    "said",
    [
        "remote unpack failed: unable to create temporary object directory To /a ! [remote rejected] (unpacker error)",
        "remote: error: insufficient permission for adding an object to repository database ./objects",
        "unable to access 'https://git.invalid/a/': The requested URL returned error: 403",
        "ERROR: The key you are authenticating with has been marked as read only.",
    ],
)
def test_a_repository_that_may_not_be_written_is_called_read_only(said):
    assert git_errors.explain(said, writing=True).startswith("The repository is read-only")
