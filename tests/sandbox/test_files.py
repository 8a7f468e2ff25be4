"""The file tools, on both back ends."""

import re

import pytest
from PIL import Image

from apps.sandbox import files, search
from apps.sandbox.files import FileProblem
from apps.sandbox.interface import OUTPUT_LIMIT
from apps.sandbox.kinds import Edit

pytestmark = pytest.mark.usefixtures("either")


def refused(said, tool, *arguments, **options):
    with pytest.raises(FileProblem, match=said):
        tool(*arguments, **options)


def change(path, old, new, **more):
    return Edit(path=path, old_text=old, new_text=new, **more)


def edit(box, *arguments, **more):
    return files.edit(box, change(*arguments, **more))


def test_any_name_can_be_written_read_edited_and_searched(box, layout):
    for name in ("a/b/c.py", "-n", "it's $(x) *.txt", "é 漢.md", ":(top)x"):
        assert files.write(box, name, "one\ntwo\n").startswith("Created")
        assert edit(box, f"/workspace/{name}", "two", "2").endswith("at line 2.\n1\tone\n2\t2")
        assert files.read(box, f"./{name}") == "1\tone\n2\t2"
        assert search.lines(box, "one", name) == f"{name}:1:one"
        assert search.names(box, path=name) == name
        assert (layout.workspace / name).read_bytes() == b"one\n2\n"


def test_a_long_file_is_read_in_bounded_pages_that_join_up(box):
    box.run("seq 5000 > long")
    numbers, start = [], 1
    while start:
        page = files.read(box, "long", start)
        assert page.count("\n") <= files.PAGE_LINES
        numbers += re.findall(r"^(\d+)\t\1$", page, re.MULTILINE)
        start = int(more[1]) if (more := re.search(r"start_line=(\d+)", page)) else None
    assert numbers == [str(number) for number in range(1, 5001)]
    assert files.read(box, "long", 7, 2).startswith("7\t7\n8\t8\n[Lines 7 to 8 of 5000.")
    refused("ends at line 5,000", files.read, box, "long", 5001)
    refused("1 or more", files.read, box, "long", 0)


def test_odd_files_read_as_text(box, layout):
    for data, shown in ((b"", "odd is empty."), (b"\xef\xbb\xbfa\r\ncaf\xe9", "1\ta\n2\tcaf\ufffd"), (b"\n", "1\t")):
        (layout.workspace / "odd").write_bytes(data)
        assert files.read(box, "odd") == shown
    (layout.workspace / "odd").write_text("x" * 100_000)
    assert files.read(box, "odd").endswith("x[… the rest of this line is left out]")


def test_what_is_not_a_text_file_is_refused_with_its_cause(box):
    box.run(r"mkdir folder; mkfifo fifo; printf 'a\0' > binary; yes | head -c 17000000 > huge; ln -s loop loop")
    causes = {"absent": "does not exist", "folder": "is a folder", "fifo": "FIFO", "binary": "is binary"}
    causes |= {"huge": "too large", "loop": "does not exist", "": "not a path", "a\0b": "not a path"}
    for path, cause in causes.items():
        refused(cause, files.read, box, path)
        refused(cause, edit, box, path, "a", "b")
    for path, cause in {"folder": "is a folder", "fifo": "FIFO", "new/": "a folder", "binary/x": "failed"}.items():
        refused(cause, files.write, box, path, "text")
    refused("FIFO|outside", files.read, box, "/dev/zero")


def test_writes_and_edits_keep_the_mode_links_and_other_bytes(box, layout):
    (script := layout.workspace / "run.sh").write_bytes(b"\xef\xbb\xbf# caf\xe9\r\nold\r\nend\n")
    script.chmod(0o750)
    (layout.workspace / "link").symlink_to("run.sh")
    edit(box, "link", "old\nend", "new\nmore\nend")
    assert script.read_bytes() == b"\xef\xbb\xbf# caf\xe9\r\nnew\r\nmore\r\nend\n"
    assert files.write(box, "link", "") == "Replaced link (0 bytes)."
    assert (script.read_bytes(), script.stat().st_mode & 0o777) == (b"", 0o750)
    assert sorted(path.name for path in layout.workspace.iterdir()) == ["link", "run.sh"]


def test_an_ambiguous_edit_changes_nothing_unless_all_are_meant(box, layout):
    files.write(box, "file", "x\ny\nx\n")
    refused("not changed.*lines 1, 3", edit, box, "file", "x", "z")
    assert edit(box, "file", "x", "z", replace_all=True) == "Edited file at 2 places: lines 1, 3.\n1\tz\n2\ty\n3\tz"
    assert (layout.workspace / "file").read_text() == "z\ny\nz\n"


def test_no_path_or_link_reaches_a_file_of_the_host(box, tmp_path):
    (decoy := tmp_path / "decoy").write_text("decoy-value")
    box.run(f"ln -s {decoy} link; ln -s {tmp_path} folder; ln -s loop loop")
    for path in (str(decoy), "../../decoy", "/workspace/../../decoy", "link", "folder/decoy", "loop/../link"):
        refused("outside|does not exist", files.read, box, path)
        refused("outside|does not exist", search.lines, box, "decoy", path)
    assert "decoy-value" not in search.lines(box, "decoy")
    for path in (str(decoy), "link", "folder/decoy"):
        if box.contained:
            files.write(box, path, "changed")
        else:
            refused("outside the checkout", files.write, box, path, "changed")
    assert decoy.read_text() == "decoy-value"


def test_writes_go_only_to_the_workspace_and_a_contained_tmp(box):
    box.run("ln -s ~ home")
    for path in ("home/file", "../file", "/workspace-other/file"):
        refused("outside", files.write, box, path, "text")
    if box.contained:
        files.write(box, "/tmp/notes/file", "text")
        assert search.lines(box, "text", "/tmp/notes") == search.lines(box, "text", "/tmp/notes/file") == "file:1:text"


def test_search_tells_an_empty_repository_from_no_match(box):
    box.run("git init -q")
    assert "repository is empty" in search.lines(box, "total")
    box.run("echo a > one; touch two; mkdir bare")
    assert search.lines(box, "total") == "No match in 2 files."
    assert search.lines(box, "total", "bare") == "bare holds no files."


@pytest.mark.parametrize("harm", ["true", "rm -rf .git", "echo '[broken' > .git/config"])
def test_search_finds_new_files_and_skips_ignored_ones_whatever_became_of_git(box, harm):
    box.run("git init -q; mkdir src built; echo built > .gitignore; echo 'Total(1)' | tee src/a built/b; mkfifo fifo")
    box.run(harm)
    assert search.lines(box, "Total(") == "src/a:1:Total(1)"
    assert search.lines(box, "Total(", "built") == "built/b:1:Total(1)"


def test_search_finds_tracked_files_that_an_ignore_rule_matches_and_runs_nothing_of_the_checkouts(box):
    box.run("git init -q; mkdir lib; echo lib > .gitignore; echo total | tee a 'lib/é *' lib/gone lib/built")
    box.run("git add -f a lib/é* lib/gone; rm lib/gone; git config core.fsmonitor 'touch ran'")
    assert search.lines(box, "total") == "a:1:total\nlib/é *:1:total"
    assert search.lines(box, "total", "lib") == "lib/é *:1:total"
    assert search.lines(box, "sum") == "No match in 3 files."
    assert box.run("ls").output == "a\nlib\n"


def test_search_by_case_and_by_pattern(box):
    files.write(box, "a", "Total 12\r\ntotal x\r\n")
    assert search.lines(box, "total") == "a:1:Total 12\na:2:total x"
    assert search.lines(box, "Total") == search.lines(box, r"l\s\d+", regex=True) == "a:1:Total 12"
    refused("parenthesis", search.lines, box, "(", regex=True)
    refused("one line", search.lines, box, "a\nb")


def test_many_matches_are_cut_with_a_note(box):
    box.run("yes match | head -n 100000 > short; yes match$(printf %05000d 0) | head -n 100 > wide")
    for path in ("short", "wide"):
        found = search.lines(box, "match", path)
        assert len(found.encode()) <= OUTPUT_LIMIT and found.endswith("narrow the query, path or glob.]")


def test_an_ordinary_source_file_comes_whole_and_a_wide_one_is_bounded(box, layout):
    (layout.workspace / "source").write_text(f"{'x' * 44}\n" * 2000)
    assert files.read(box, "source").endswith(f"\n2000\t{'x' * 44}")
    (layout.workspace / "wide").write_text(f"{'é' * 400}\n" * 2000)
    page = files.read(box, "wide")
    assert len(page.encode()) <= files.PAGE_LIMIT and "For more, read again" in page


@pytest.mark.parametrize("format", ["PNG", "JPEG", "GIF", "WEBP"])
def test_an_image_is_read_as_a_picture_whatever_its_name(box, layout, format):
    Image.new("RGB", (30, 20), "red").save(layout.workspace / "shot", format)
    assert files.read(box, "shot").media_type == "image/png"
    box.run("head -c 30 shot > broken.png")
    refused("is binary", files.read, box, "broken.png")


def test_several_edits_are_made_in_order_and_shown_as_the_files_now_are(box, layout):
    box.run("seq 20 > a; chmod 750 a; ln -s a link; echo gone > b; echo é > 'c d'")
    wanted = [
        ("a", "15\n", "x\n"),
        ("b", "gone\n", ""),
        ("link", "1\n2\n3\n", "1\n"),
        ("c d", "é", "e"),
        ("a", "x", "y"),
    ]
    shown = files.edit(box, *(change(*one) for one in wanted)).split("\n\n")
    assert shown[0].split("\n")[1:] == [
        "1\t1",
        "2\t4",
        "3\t5",
        "4\t6",
        "…",
        "11\t13",
        "12\t14",
        "13\ty",
        "14\t16",
        "15\t17",
    ]
    assert shown[0].startswith("Edited a at 2 places: lines 2, 13.")
    assert shown[1:] == ["Edited b, which is now empty.", "Edited c d at line 1.\n1\te"]
    assert box.run("cat b 'c d'; wc -l < a; ls -A; [ -x a ] && echo mode").output == "e\n18\na\nb\nc d\nlink\nmode\n"


def test_no_file_changes_when_any_edit_cannot_be_made(box):
    box.run("mkdir shut; echo a | tee one two shut/three; chmod 500 shut")
    good = change("one", "a", "b")
    refused(
        "(?s)No file was changed.*Edit 2: two.*Edit 3: gone",
        files.edit,
        box,
        good,
        change("two", "x", "y"),
        change("gone", "a", "b"),
    )
    if box.run("[ -w shut ]").exit_code:
        refused("Permission denied", files.edit, box, good, change("shut/three", "a", "b"))
    assert box.run("chmod 700 shut; cat one two shut/three; ls -A").output == "a\na\na\none\nshut\ntwo\n"


def test_globs_choose_the_files_to_find_and_to_search(box):
    box.run("git init -q; mkdir -p src/web 'o[d]d' built; echo built > .gitignore")
    box.run(
        "echo x | tee a.py src/b.py src/web/c.js src/web/d.ts 'o[d]d/e.py' built/f.py built/g.py; git add -f built/g.py"
    )
    for glob, path, found in [
        ("*.py", "", "a.py built/g.py o[d]d/e.py src/b.py"),
        ("src/*.py", "", "src/b.py"),
        ("/workspace/src/**/*.{js,ts}", "", "src/web/c.js src/web/d.ts"),
        ("src/**/*.py", "src", "src/b.py"),
        ("*.js, *.ts", "", "src/web/c.js src/web/d.ts"),
        ("./", "src/web", "src/web/c.js src/web/d.ts"),
        ("web", "", "src/web/c.js src/web/d.ts"),
        ("!*.{js,py}", "src", "src/web/d.ts"),
        ("*.py", "o[d]d", "o[d]d/e.py"),
        ("f.*", "built", "built/f.py"),
    ]:
        assert search.names(box, glob, path).split() == found.split()
        assert sorted(search.lines(box, "x", path, glob=glob).split()) == [f"{one}:1:x" for one in found.split()]
    assert search.names(box, "*.rs").startswith("No file matches *.rs.")
    refused("cannot hold", search.names, box, "../*")
    refused("alternatives", search.names, box, "{a,b}" * 30)
    box.run("mkdir many; cd many; touch $(seq 600)")
    assert "the first 500 of 600 files" in search.names(box, path="many")


def test_search_gives_context_and_takes_a_case(box):
    files.write(box, "a", "1\nTotal\n3\n4\n5\ntotal\n")
    assert search.lines(box, "total", context=1) == "a-1-1\na:2:Total\na-3-3\n--\na-5-5\na:6:total"
    assert search.lines(box, "total", case="sensitive") == "a:6:total"
    assert search.lines(box, "TOTAL", case="insensitive") == "a:2:Total\na:6:total"
    assert search.lines(box, "total|sum").endswith("For a pattern, set regex.")


def test_search_looks_into_utf16(box, layout):
    (layout.workspace / "-a b").mkdir()
    (layout.workspace / "-a b/run.ps1").write_bytes("one\nGet-Café\n".encode("utf-16"))
    (layout.workspace / "notes").write_text("Get-Café\n")
    assert search.lines(box, "Café") == "notes:1:Get-Café\n-a b/run.ps1:2:Get-Café"
    assert search.lines(box, "^G", "-a b/run.ps1", regex=True) == "-a b/run.ps1:2:Get-Café"
    assert search.lines(box, "absent") == "No match in 2 files."


@pytest.mark.parametrize("name", ['say "hi".txt', '"a"', "back\\slash é.txt"])
def test_search_gives_a_name_as_the_other_tools_take_it(box, layout, name):
    (layout.workspace / name).write_text('"one"\ntwo\n')
    assert search.lines(box, "two", context=1) == f'{name}-1-"one"\n{name}:2:two'
    assert search.names(box) == name and files.read(box, name).endswith("two")
