import pytest

from apps.repos import checkouts, snapshots
from apps.repos.checkouts import TreeRefused
from tests.support.repos import bare, commit, git, working_copy

PLANT = """
printf '#!/bin/sh\necho ran > %s/ran; echo ran > {trace}\n' "$PWD" > ~/program; chmod +x ~/program
mkdir -p {repo}/.git/hooks
for hook in post-index-change reference-transaction pre-commit; do cp ~/program {repo}/.git/hooks/$hook; done
for key in core.fsmonitor filter.mine.clean filter.mine.smudge; do
  git -C {repo} config $key ~/program; git config --global $key ~/program
done
"""


def with_submodule(path):
    repo = working_copy(path, {"shop.py": "price = 1\n"})
    git(repo, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor/lib")
    commit(repo, {".gitmodules": '[submodule "lib"]\npath = vendor/lib\nurl = ../lib.git\n'})
    return repo


def test_planted_programs_neither_run_nor_change_what_leaves(either_mode, desk, tmp_path):
    plant = PLANT.format(repo=".", trace=tmp_path / "ran")
    desk.run(f"echo '* filter=mine' > .gitattributes; echo more >> shop.py; {plant}")
    assert desk.changes() == {".gitattributes": "added", "shop.py": "modified"}
    assert desk.mirror.read(desk.snapshot(), "shop.py") == b"price = 1\nmore\n"
    assert not (tmp_path / "ran").exists()
    assert desk.run("ls; git status >/dev/null 2>&1; cat ran") == "README.md\nshop.py\nran"


@pytest.mark.parametrize(
    "habit",
    [
        "rm -rf .git",
        "rm -rf .git; ln -s /tmp .git",
        "git add -A; git commit -qm One; git switch -qc other; git commit -q --allow-empty -m Two",
        "git update-index --assume-unchanged shop.py; echo new >> .git/info/exclude",
        "git config core.bare true; echo garbage > .git/index",
    ],
)
def test_only_the_files_count_whatever_became_of_the_agents_git(desk, habit):
    desk.run(f"echo more >> shop.py; echo 1 > new; {habit}")
    assert desk.changes() == {"new": "added", "shop.py": "modified"}


def test_an_edit_that_keeps_size_and_time_is_seen(desk):
    desk.run("cp -p shop.py /tmp/was; echo 'price = 2' > shop.py; touch -r /tmp/was shop.py")
    assert desk.changes() == {"shop.py": "modified"}


def test_a_symlink_leaves_as_a_link_and_is_never_followed(either_mode, desk_on, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/a").write_text("private")
    desk = desk_on(bare(tmp_path / "r.git", {"folder/a": "1", "file": "2"}))
    desk.run(f"rm -r folder file; ln -s {tmp_path}/outside folder; mkdir file; echo 3 > file/in")
    entries = desk.mirror.entries(desk.snapshot())
    assert {path: entry.mode for path, entry in entries.items()} == {b"file/in": "100644", b"folder": "120000"}


def test_leftovers_stay_out_with_no_gitignore(desk):
    left = """__pycache__/a.pyc src/shop.egg-info/PKG-INFO web/node_modules/a/index.js .pytest_cache/v .coverage
        my*env/pyvenv.cfg my*env/lib/a.py conda/conda-meta/history conda/bin/python out/CACHEDIR.TAG out/debug/a
        target/debug/shop java/target/A.class build/lib/shop.py dist/shop-1.whl pyvenv.cfg bin/activate"""
    sources = ["Cargo.toml", "java/pom.xml", "src/target/mod.rs", "src/venv/a.py", "build/release.sh", "my-env/a"]
    paths = " ".join(f"'{path}'" for path in left.split() + sources)
    desk.run(f'for f in {paths}; do mkdir -p "$(dirname "$f")"; echo "$f" > "$f"; done; git init -q "my*env/src/dep"')
    assert desk.changes() == dict.fromkeys(sources, "added")


def test_ignored_files_stay_out_unless_tracked_or_asked_for(desk_on, tmp_path):
    rules = "*.log\nscratch/\n!fixtures/node_modules\n"
    desk = desk_on(bare(tmp_path / "r.git", {".gitignore": rules, "kept.log": "", "node_modules/ours.js": ""}))
    desk.run(
        "mkdir -p fixtures/node_modules; git init -q scratch/clone; truncate -s 60M big.log;"
        "echo 1 | tee kept.log new.log node_modules/{ours,theirs}.js fixtures/node_modules/a.js"
    )
    assert sorted(desk.changes()) == ["fixtures/node_modules/a.js", "kept.log", "node_modules/ours.js"]


@pytest.mark.parametrize(
    ("command", "changes"),
    [
        ("echo 1 | tee é.log gone.log; git add -f *.log; rm gone.log; echo 2 >> é.log", {"é.log": "added"}),
        ("mkdir .cache; echo 1 > .cache/a; git add -f .cache; git commit -qm A", {".cache/a": "added"}),
        ("mkdir env; echo 1 > env/pyvenv.cfg; git add -A", {}),
        ("git rm -q --cached old.log a; echo 2 >> old.log", {"old.log": "deleted", "a": "deleted"}),
        ("git rm -q --cached a; git commit -qm A", {"a": "deleted"}),
        ("git rm -q a; echo anew > a", {"a": "modified"}),
        ("git rm -qr --cached .", {"old.log": "deleted"}),
        ("git reset -q HEAD~", {}),
        ("rm -rf .git; git init -q; git add -A", {}),
        ("rm .git/index; mkfifo .git/index", {}),
    ],
)
def test_adding_by_force_and_untracking_are_honoured_and_nothing_else_of_the_index(desk_on, tmp_path, command, changes):
    repo = working_copy(tmp_path / "r", {"old.log": "old", "a": "a", "b": "b", "c": "c"})
    commit(repo, {".gitignore": "*.log\n"})
    (desk := desk_on(repo)).run(command)
    assert desk.changes() == changes


def test_a_name_that_ends_in_half_a_character_can_be_added_by_force(desk):
    desk.run(r"echo 'caf*' > .gitignore; echo 1 | tee $'caf\xe9' $'caf\xe9s'; git add -f caf*")
    assert {b"caf\xe9", b"caf\xe9s"} <= desk.mirror.entries(desk.snapshot()).keys()


def test_both_outlast_a_rebuild(desk_on, tmp_path):
    repo = working_copy(tmp_path / "r", {"old.log": "old", "a": "a"})
    commit(repo, {".gitignore": "*.log\n"})
    (desk := desk_on(repo)).run("echo new > new.log; git add -f new.log; git rm -q --cached old.log")
    checkouts.rebuild(desk.id, desk.base, desk.snapshot())
    desk.run("echo again > old.log")
    assert desk.changes() == {"new.log": "added", "old.log": "deleted"}


def test_git_in_a_checkout_prints_names_as_they_are(either_mode, desk):
    assert desk.run("touch café.py; git status -s") == "?? café.py"


@pytest.mark.parametrize(
    ("command", "message", "cure"),
    [
        (
            "git init -q lib; cd lib; touch a; git add a; git commit -qm A",
            "nested repository.*lib/.git",
            "rm -rf lib/.git",
        ),
        ("mkdir -p lib/.git; touch lib/.git/config lib/a", "named .git.*lib/.git", "echo lib > .gitignore"),
        ("mkdir .GIT; touch .GIT/config", r"\.GIT/config. Rename", "mv .GIT other"),
        ("truncate -s 60M data.bin", "over 50 MB.*data.bin", "rm data.bin"),
        ("ln -s shop.py .gitmodules", r"\.gitmodules", "rm .gitmodules"),
        (r"printf '[submodule \x22a\x22]\npath = a\nurl = -u./x' > .gitmodules", "unsafe.*url", "rm .gitmodules"),
        ("rm shop.py; mkfifo shop.py", "shop.py", "rm shop.py"),
    ],
)
def test_a_tree_that_cannot_leave_is_refused_until_it_is_put_right(desk, command, message, cure):
    desk.run(f"echo 1 > work; {command}")
    packs = set(desk.mirror.objects.glob("pack/*"))
    with pytest.raises(TreeRefused, match=message):
        desk.snapshot()
    assert set(desk.mirror.objects.glob("pack/*")) == packs
    desk.run(cure)
    assert "work" in desk.changes()


def test_a_pipe_in_place_of_an_ignore_file_hangs_nothing(desk):
    desk.run("mkfifo .gitignore pipe; echo 1 > work")
    assert desk.changes() == {"work": "added"}


def test_a_huge_pack_is_refused_with_its_largest_files(desk, monkeypatch):
    monkeypatch.setattr(snapshots, "MAX_PACK_BYTES", 1_000_000)
    desk.run("head -c 900000 /dev/urandom > b.bin; head -c 500000 /dev/urandom > a.bin")
    with pytest.raises(TreeRefused, match=r"more than 1 MB. The largest files are b\.bin, a\.bin"):
        desk.snapshot()


def test_line_endings_follow_the_rules_and_untouched_files_stay_as_they_are(desk_on, tmp_path):
    repo = working_copy(tmp_path / "r", {"old.txt": "a\r\n", "mixed.bat": "a\r\nb\n", "raw.dat": "a\r\n"})
    commit(
        repo,
        {".gitattributes": "*.txt text\n*.bat eol=crlf\nrun.bat export-ignore\n", "run.bat": "a\n", "b.bat": "b\n"},
    )
    desk = desk_on(repo)
    assert desk.run(r"touch *; grep -c $'\r' run.bat; printf 'c\r\n' >> run.bat; chmod +x old.txt") == "1"
    tree = desk.snapshot()
    assert [desk.mirror.read(tree, name) for name in ("run.bat", "old.txt")] == [b"a\nc\n", b"a\r\n"]
    assert sorted(desk.changes()) == ["old.txt", "run.bat"]
    desk.run("echo '*.dat text' > .gitattributes")
    assert sorted(desk.changes()) == [".gitattributes", "old.txt", "run.bat"]


def test_a_submodule_that_cannot_be_had_is_empty_and_stays_as_it_is(desk_on, tmp_path):
    desk = desk_on(with_submodule(tmp_path / "r"))
    assert desk.run("git status -s; ls vendor/lib; echo 1 > work; touch vendor/lib/patch") == ""
    with pytest.raises(TreeRefused, match=r"inside a submodule.*vendor/lib"):
        desk.snapshot()
    populate = "git init -q vendor/lib; git -C vendor/lib add .; git -C vendor/lib commit -qm A"
    desk.run(f"{populate}; {PLANT.format(repo='vendor/lib', trace='/dev/null')}")
    with pytest.raises(TreeRefused, match=r"vendor/lib cannot be moved"):
        desk.snapshot()
    desk.run("rm -rf vendor")
    assert desk.changes() == {"vendor/lib": "deleted", "work": "added"}


def test_an_lfs_pointer_without_content_can_move_and_a_made_up_one_is_refused(desk_on, tmp_path):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 12\n"
    desk = desk_on(bare(tmp_path / "r.git", {".gitattributes": "*.png filter=lfs -text\n", "logo.png": pointer}))
    assert desk.run("cat logo.png; mv logo.png moved.png") == pointer.rstrip()
    assert desk.changes() == {"moved.png": "renamed"}
    desk.run("sed s/aaa/bbb/ moved.png > new.png")
    with pytest.raises(TreeRefused, match=r"Git LFS.*new\.png"):
        desk.snapshot()
