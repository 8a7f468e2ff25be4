"""What a file's bytes are, beyond the text that `decoded` gives, and writing text back in the same encoding."""

import webencodings

from apps.core.text import decoded


def encoding_of(data: bytes) -> str:
    """The name of the encoding in which `decoded` reads it."""
    return str(webencodings.decode(data[:3], "utf-8")[1].codec_info.name)


def is_binary(data: bytes) -> bool:
    return "\0" in decoded(data[:8000])


def is_unicode(data: bytes) -> bool:
    """Whether it can be read as text and saved again with no byte lost. Latin-1 with an accent cannot."""
    return encoded_like(data, decoded(data)) == data


def encoded_like(data: bytes, text: str) -> bytes:
    """The text in the file's encoding, with a BOM if the file has one."""
    bom = "\ufeff".encode(encoding := encoding_of(data))
    return bom * data.startswith(bom) + text.encode(encoding, errors="replace")


def as_utf8(data: bytes) -> bytes:
    """The file as UTF-8 with no BOM, or its own bytes if reading it as text would lose some."""
    return decoded(data).encode() if is_unicode(data) else data
