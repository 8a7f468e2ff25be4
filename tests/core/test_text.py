import pytest

from apps.core.text import decoded, typed


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_bom_names_the_encoding_and_is_dropped(encoding):
    assert decoded("\ufeffcafé 🙂\r\n".encode(encoding)) == "café 🙂\r\n"


def test_text_without_a_bom_is_utf_8_and_nothing_is_guessed():
    assert decoded("café".encode()) == "café"
    assert decoded("café".encode("latin-1")) == "caf\ufffd"
    assert decoded(b"") == ""


def test_a_bom_that_was_pasted_along_is_dropped():
    assert typed("\ufeff make test\r\n", "command", limit=100) == "make test"
