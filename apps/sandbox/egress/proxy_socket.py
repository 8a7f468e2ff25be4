"""What a sandbox is given to reach the proxy. Until it connects, that is a socket pair and a sleeping thread.

The runner listens on the sandbox's own loopback. At the first connection it hands that listener over the unix socket,
and the proxy accepts from it. So no relay process copies bytes, and the sandbox never has a route out.
"""

import os
import socket
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

from apps.sandbox import isolation
from apps.sandbox.egress import certificates
from apps.sandbox.egress.admission import Admission
from apps.sandbox.runner.protocol import PROXY_PORT, PROXY_SOCKET

PROXY = f"http://127.0.0.1:{PROXY_PORT}"
INSIDE = ("localhost", "127.0.0.1", "::1", "0.0.0.0", "sandbox")
PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")
NO_PROXY_VARIABLES = ("NO_PROXY", "no_proxy")
BUNDLE_VARIABLES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO"),
    "NODE_EXTRA_CA_CERTS",
)
SYSTEM_BUNDLES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem")
READ_BY_REQUESTS = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
"""Either overrides a `requests` session's own `verify`, which tests notice. So only a private authority sets them."""
ADDED_AUTHORITIES = (
    *("/usr/local/share/ca-certificates", "/etc/pki/ca-trust/source/anchors", "/etc/pki/trust/anchors"),
    "/etc/ca-certificates/trust-source/anchors",
)
JAVA_STORES = ("/etc/ssl/certs/java/cacerts", "/etc/pki/java/cacerts")
CERTIFICATES = "/run/brabo/certificates"
JAVA = (
    *(f"-D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={PROXY_PORT}" for scheme in ("http", "https")),
    "-Dhttp.nonProxyHosts=localhost|127.*|[::1]|0.0.0.0|sandbox",
    # Since 3.9, Maven reads those only when it is told to.
    "-Daether.connector.http.useSystemProperties=true -Daether.transport.apache.useSystemProperties=true",
)


class ProxySocket:
    """Bubblewrap's `variables`, `options` and `descriptors` for the proxy. With no admission, there is no way out."""

    def __init__(self, admission: Admission | None) -> None:
        self.variables: dict[str, str] = {}
        self.options: list[str] = []
        self.descriptors: list[int] = []
        self.admission = admission
        self._shown: dict[bytes, str] = {}
        self._files = ExitStack()
        if self.admission:
            self._ours, self._theirs = socket.socketpair()
            self.descriptors.append(self._theirs.fileno())
            self._describe(self.admission.indexes.authority)
            self._thread = threading.Thread(target=self._watch, args=[self.admission], name="egress", daemon=True)
            self._thread.start()

    def close(self) -> None:
        """Stops the proxy. Every connection has ended when this returns."""
        if self.admission:
            with self._ours, self._theirs, self._files:
                self._ours.shutdown(socket.SHUT_RDWR)
                self._thread.join()

    def _watch(self, admission: Admission) -> None:
        with suppress(OSError):
            for descriptor in socket.recv_fds(self._ours, 1, 1)[1]:
                from apps.sandbox.egress import proxy

                with socket.socket(fileno=descriptor) as listener:
                    proxy.serve(listener, admission, until_closed=self._ours)

    def _describe(self, authority: certificates.Authority | None) -> None:
        added = b"\n" + authority.pem if authority else b""
        bundle = _first_file(*map(os.getenv, BUNDLE_VARIABLES[:3]), *SYSTEM_BUNDLES)
        unneeded = () if authority or _has_private_authority() else READ_BY_REQUESTS
        for name in (name for name in BUNDLE_VARIABLES if name not in unneeded):
            if trusted := (_first_file(os.getenv(name)) or bundle) + added:
                self.variables[name] = self._show(trusted, ".crt")
        store = _first_file(*JAVA_STORES)
        if added or (bundle and not store):
            store = certificates.java_store(bundle + added)
        java = [*JAVA, f"-Djavax.net.ssl.trustStore={self._show(store, '')}"] if store else JAVA
        self.variables |= {
            **dict.fromkeys([*PROXY_VARIABLES, "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"], PROXY),
            **dict.fromkeys(NO_PROXY_VARIABLES, ",".join(INSIDE)),
            "NODE_USE_ENV_PROXY": "1",
            "JAVA_TOOL_OPTIONS": " ".join(java),
            PROXY_SOCKET: str(self._theirs.fileno()),
        }

    def _show(self, content: bytes, suffix: str) -> str:
        """Puts a file in the sandbox, and gives its path there. The commands' user may not read the machine's own."""
        if content not in self._shown:
            self._shown[content] = f"{CERTIFICATES}/{len(self._shown)}{suffix}"
            self.descriptors.append(self._files.enter_context(isolation.descriptor_of(content)))
            self.options += ["--perms", "0644", "--ro-bind-data", str(self.descriptors[-1]), self._shown[content]]
        return self._shown[content]


def machines_own() -> dict[str, str]:
    """The machine's proxy variables, for uncontained commands, which reach the network as it does."""
    names = (*PROXY_VARIABLES, *NO_PROXY_VARIABLES, *BUNDLE_VARIABLES)
    return {name: os.environ[name] for name in names if name in os.environ}


def _has_private_authority() -> bool:
    """Whether the machine names a bundle, or has added an authority to the system's."""
    added = (file for folder in ADDED_AUTHORITIES for file in Path(folder).glob("*"))
    return any(map(os.getenv, BUNDLE_VARIABLES[:3])) or any(added)


def _first_file(*paths: str | None) -> bytes:
    """What the first that exists holds."""
    return next((Path(path).read_bytes() for path in paths if path and Path(path).is_file()), b"")
