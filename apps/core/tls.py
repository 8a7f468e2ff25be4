"""Says in plain words why a secure connection failed, where OpenSSL gives only its codes."""

import ssl
from collections.abc import Iterator

_PLAIN_HTTP = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE", "PACKET_LENGTH_TOO_LONG", "UNKNOWN_PROTOCOL")
_NOT_YET_VALID, _EXPIRED, _OTHER_NAME, _OTHER_ADDRESS = 9, 10, 62, 64


def fault(error: BaseException) -> tuple[str, str] | None:
    """The cause and its cure, if the error comes from a fault that no retry mends. The cause's subject is a server."""
    found = next((one for one in _chain(error) if isinstance(one, ssl.SSLError)), None)
    if isinstance(found, ssl.SSLCertVerificationError):
        code = getattr(found, "verify_code", None)
        if code in (_NOT_YET_VALID, _EXPIRED):
            return "has a certificate that has expired or is not valid yet", "Renew it, or correct this machine's clock"
        if code in (_OTHER_NAME, _OTHER_ADDRESS):
            return "has a certificate for another name", "Give its address with the name that is on the certificate"
        cure = "Add its certificate authority to this machine's trusted ones, or name that file in SSL_CERT_FILE"
        return "has a certificate that this machine does not trust", cure
    reason = getattr(found, "reason", None) or ""
    if met_plain_text(error):
        return "does not speak HTTPS", "If it serves plain HTTP, give its address with http:// in front"
    if "CERTIFICATE" in reason:
        return "demands a client certificate, which Brabo cannot present", "Give an address that needs none"
    if "UNRECOGNIZED_NAME" in reason:
        return "has no certificate for that name", "Check its address"
    if any(words in reason for words in ("PROTOCOL", "HANDSHAKE_FAILURE", "TOO_SMALL", "LEGACY")):
        return "agrees on no secure connection with this machine", "Check its address, and that it offers TLS 1.2"
    return None


def met_plain_text(error: BaseException) -> bool:
    """Whether the server answered without TLS."""
    return any(isinstance(one, ssl.SSLError) and getattr(one, "reason", None) in _PLAIN_HTTP for one in _chain(error))


def plain(error: BaseException) -> str:
    """The error's own words, unless they are OpenSSL's."""
    return "the secure connection broke off" if "_ssl.c" in str(error) else str(error)


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__
