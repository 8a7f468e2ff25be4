"""A file that is read and written back keeps all that the model did not mean to change."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.sandbox import files
from apps.sandbox.kinds import Edit
from apps.sandbox.saved_form import saved_like
from apps.sandbox.unseen import Visit
from tests.properties.depth import examples

SECRET = "hunter2hunter2"
ENCODINGS = ["utf-8", "utf-16-le", "utf-16-be"]


@pytest.fixture
def box(open_box, layout):
    with open_box(replace(layout, secrets=(SECRET,))) as box:
        yield box


def read(box, path, *lines):
    return Visit(path, "read", files.read(box, path, *lines))


def copied(visit):
    return "".join(f"{line}\n" for _, line in visit.lines)


@given(
    st.lists(st.tuples(st.text("aé ", max_size=2), st.sampled_from(["\n", "\r\n"])), min_size=1, max_size=8),
    st.sampled_from(ENCODINGS),
    st.integers(0, 7),
)
@examples(100)
def test_one_changed_line_changes_no_other_byte(rows, encoding, at):
    def saved(rows):
        return "".join(["\ufeff", *map("".join, rows)]).encode(encoding)

    changed = [("new" if number == at else text, ending) for number, (text, ending) in enumerate(rows)]
    assert saved_like(saved(rows), "".join(f"{text}\n" for text, _ in changed).encode()) == saved(changed)


@pytest.mark.parametrize(
    ("old", "content", "new"),
    [
        (b"a\r\n", b"b\r\nc\nd", b"b\r\nc\r\nd"),
        (b"a\rb\r", b"a\nc\n", b"a\rc\r"),
        (b"a\r\nb\nc\r\nd\n", b"x\na\nb\nc\ny\n", b"x\r\na\r\nb\nc\r\ny\n"),
        (b"\xef\xbb\xbfa\n", b"\xef\xbb\xbfb\n", b"\xef\xbb\xbfb\n"),
        (b"", b"a\r\nb\n", b"a\r\nb\n"),
        (b"\0\r\n", b"a\n", b"a\n"),
    ],
)
def test_new_content_is_saved_as_the_file_was(old, content, new):
    assert saved_like(old, content) == new


def test_a_file_with_a_bom_is_read_written_and_edited_in_its_own_encoding(box, layout):
    for encoding in ENCODINGS:
        (file := layout.workspace / "a.ps1").write_bytes("\ufeffç = 1\r\nend\r\n".encode(encoding))
        assert (seen := read(box, "a.ps1")).shown == "1\tç = 1\n2\tend"
        assert "keeps its line endings" in files.write(box, "a.ps1", copied(seen).replace("1", "2"), [seen])
        files.edit(box, Edit(path="a.ps1", old_text="end", new_text="é\nend"))
        assert file.read_bytes() == "\ufeffç = 2\r\né\r\nend\r\n".encode(encoding)
        file.write_bytes(f"\ufeffKEY={SECRET}\r\n".encode(encoding))
        assert files.read(box, "a.ps1") == "1\tKEY=[masked secret]"


def test_a_line_that_was_not_shown_as_it_is_cannot_be_lost(box, layout):
    (layout.workspace / "link").symlink_to("file")
    for line, cause in [(b"fa\xe7ade", "not UTF-8"), (b"x" * 3200, "3,200 characters"), (SECRET.encode(), "masked")]:
        (file := layout.workspace / "file").write_bytes(data := b"n = 1\n" + line + b"\n")
        seen = read(box, "/workspace/link")
        for path, content in [("file", copied(seen)), ("./file", "n = 2\n"), ("copy", copied(seen))]:
            with pytest.raises(files.FileProblem, match="edit_file") as refusal:
                files.write(box, path, content, [seen])
            assert content != "n = 2\n" or cause in str(refusal.value)
        assert file.read_bytes() == data and not (layout.workspace / "copy").exists()
        files.write(box, "file", "never read\n")
        assert file.read_bytes() == b"never read\n"


def test_a_long_line_may_be_kept_or_be_the_models_own(box):
    files.write(box, "file", content := f"n = 1\n{'x' * 3200}\n")
    visits = [read(box, "file")]
    files.write(box, "file", content.replace("1", "2"), visits)
    files.write(box, "file", "short\n", [*visits, Visit("file", "write")])


def test_a_file_that_was_read_in_part_is_replaced_only_once_the_rest_is_read(box):
    box.run("seq 2500 > long; yes same | head -n 9 > alike")
    visits = [read(box, "long"), read(box, "alike", 1, 3)]
    for path, lost in [("long", "500 of its other lines.*2001 to line 2500"), ("alike", "5 of its other lines")]:
        with pytest.raises(files.FileProblem, match=lost):
            files.write(box, path, "same\n", visits)
    files.write(box, "long", "new\n", [*visits, read(box, "long", 2001)])


def test_a_file_that_was_read_whole_can_be_replaced_after_a_command_changed_it(box):
    box.run("seq 3 > file")
    visits = [read(box, "file")]
    box.run("seq 5 9 > file")
    assert files.write(box, "file", "new\n", visits) == "Replaced file (4 bytes)."


def test_an_edit_mixes_no_encodings_and_saves_no_mark_of_a_cut(box, layout):
    (file := layout.workspace / "file").write_bytes(b"fa\xe7ade\nname = a\n")
    for new, cause in [("name = é", "mix two encodings"), ("x[… the rest of this line is left out]", "only marks")]:
        with pytest.raises(files.FileProblem, match=cause):
            files.edit(box, Edit(path="file", old_text="name = a", new_text=new))
    files.edit(box, Edit(path="file", old_text="name = a", new_text="name = b"))
    assert file.read_bytes() == b"fa\xe7ade\nname = b\n"
