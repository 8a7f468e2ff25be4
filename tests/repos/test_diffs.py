from pathlib import Path

import pytest

from apps.core.failures import Failure
from apps.repos import diffs
from apps.repos.changes import Line
from tests.support.repos import commit, git, working_copy


@pytest.fixture
def diff_of(mirror, change):
    def compare(files):
        base = mirror.tip("main")
        return diffs.diff(mirror, base, change(mirror, base, files))

    return compare


def test_every_kind_of_change_is_told_apart(mirror_of, tmp_path):
    text = "".join(f"line {number}\n" for number in range(1, 30))
    repo = working_copy(tmp_path / "r", {"edit": text, "gone": "x\n", "link": "y\n", "old": "z\n" * 9, "run": "#!"})
    (repo / "run").chmod(0o755)
    (repo / "link").unlink()
    edited = text.replace("line 2\n", "").replace("line 25\n", "line 25\nmore\r\n")
    head = commit(
        repo, {"edit": edited, "gone": None, "link": Path("run"), "old": None, "né w": "z\n" * 9, "run": "#!"}
    )
    files = {file.path: file for file in diffs.diff(mirror_of(repo), git(repo, "rev-parse", "HEAD~"), head)}
    assert (files["edit"].removed, files["edit"].added) == (
        [Line("-", "line 2", 2, None)],
        [Line("+", "more", None, 25)],
    )
    assert (files["gone"].status, files["gone"].mode) == ("deleted", "100644")
    assert (files["link"].mode, [line.text for line in files["link"].added]) == ("120000", ["run"])
    assert (files["né w"].status, files["né w"].old_path, files["né w"].hunks) == ("renamed", "old", ())
    assert (files["run"].old_mode, files["run"].mode) == ("100644", "100755")


@pytest.mark.parametrize(
    "content",
    [b"token\n", b"\0\ntoken\n", b"# \0 caf\xe9, as old editors save it\ntoken", b"\x0c\r\xe2\x80\xa8\ntoken\n"],
)
def test_text_cannot_hide(diff_of, content):
    _, file = diff_of({".gitattributes": "* binary -diff\n", "shop.py": content})
    assert not file.binary
    assert file.added[-1] == Line("+", "token", None, content.rstrip().count(b"\n") + 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_file_with_a_bom_is_compared_as_text(mirror, change, encoding):
    old = change(mirror, mirror.tip("main"), {"a.ps1": "\ufeffcafé\r\none\r\n".encode(encoding)})
    new = change(mirror, old, {"a.ps1": "\ufeffcafé\r\ntwo\r\n".encode(encoding)})
    (file,) = diffs.diff(mirror, old, new)
    assert [line.sign + line.text for line in file.hunks[0].lines] == [" café", "-one", "+two"] and not file.binary


def test_content_that_looks_like_a_diff_is_only_content(diff_of):
    rows = ["diff --git a/x b/x", "Binary files differ", "@@ -1 +1 @@", "++ b/x", "\\ No newline"]
    first, second = diff_of({"a\ndiff --git b": "\n".join(rows), "z": "last\n"})
    assert ([line.text for line in first.added], second.added[0].text) == (rows, "last")


@pytest.mark.parametrize("content", [bytes(range(256)), "token".encode("utf-32"), b"\xff\xfe\0\xd8\0\0"])
def test_a_binary_file_is_announced(diff_of, content):
    files = diff_of({"logo.png": content})
    assert (files[0].binary, files[0].hunks) == (True, ())
    assert "Binary file" in diffs.patch(files, 1000)


@pytest.mark.parametrize("content", ["\n" * 300_001, "x" * 20_000_001], ids=["lines", "bytes"])
def test_a_huge_diff_is_refused_with_its_largest_files(diff_of, content):
    with pytest.raises(Failure, match=r"largest files are dump\.sql \([\d,]+ bytes\), a\.py"):
        diff_of({"a.py": "small", "dump.sql": content})


def test_a_patch_applies(diff_of, origin, tmp_path):
    git(tmp_path, "clone", "-q", origin, "clone")
    (tmp_path / "patch").write_text(
        diffs.patch(diff_of({"shop.py": "price = 2\n", "new": "a\n", "README.md": None}), 999)
    )
    git(tmp_path / "clone", "apply", tmp_path / "patch")
    assert git(tmp_path / "clone", "status", "--short") == " D README.md\n M shop.py\n?? new"


def test_a_long_file_is_cut_before_a_short_one_and_the_cut_is_shown(diff_of):
    files = diff_of({"a.lock": "é\n" * 5000, "shop.py": "price = 2\n"})
    text = diffs.patch(files, 1000)
    assert len(text.encode()) <= 1000
    assert "+price = 2" in text and "more lines of this file's diff are not shown" in text
    assert "not shown, for lack of room: a.lock, shop.py" in diffs.patch(files, 10)
