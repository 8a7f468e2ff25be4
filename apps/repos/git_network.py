"""The few of the machine's own git settings that count for Brabo: those that say how to get to a host."""

import os

from apps.repos.process import git

_KEYS = (
    r"^http\.(.+\.)?(proxy|proxyauthmethod|proxyssl(cainfo|cert|key)"
    r"|ssl(cainfo|capath|cert|key|backend|version|cipherlist)|pinnedpubkey|curloptresolve|version|postbuffer)$"
)
_VARIABLES = {
    "CURL_CA_BUNDLE": "http.sslcainfo",
    "REQUESTS_CA_BUNDLE": "http.sslcainfo",
    "SSL_CERT_FILE": "http.sslcainfo",
    "SSL_CERT_DIR": "http.sslcapath",
}


def settings() -> dict[str, str]:
    """git's settings for proxies and certificates. As in the person's git, they come before the general variables."""
    named = {key: os.environ[name] for name, key in _VARIABLES.items() if os.environ.get(name)}
    listed = git("/", "config", "-z", "--get-regexp", _KEYS, personal=True, ok=(0, 1, 128)).fields
    return named | {key: value for key, _, value in (os.fsdecode(row).partition("\n") for row in listed)}
