import pytest

from apps.core.paths import pasted_path


@pytest.mark.parametrize("pasted", [r"/a/Bo\'s\ shop\ \(old\)\ \&\ co", r"'/a/Bo'\''s shop (old) & co'"])
def test_a_path_is_read_as_a_terminal_pastes_it(pasted):
    assert pasted_path(pasted) == pasted_path("/a/Bo's shop (old) & co") == "/a/Bo's shop (old) & co"


def test_a_backslash_stays_in_a_path_that_exists(tmp_path):
    (folder := tmp_path / r"a\(b").mkdir()
    assert pasted_path(str(folder)) == str(folder)
