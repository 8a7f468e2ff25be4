import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from django.db import connection

from apps.core.failures import InfraFailure
from apps.repos import mirror_folder, partial_clones
from apps.repos.mirror import Mirror
from apps.repos.process import GitTimeout
from tests.support.repos import bare, commit, git


def test_a_branch_is_as_last_fetched(mirror, origin):
    first, second = git(origin, "rev-parse", "main"), commit(origin, {"a": "1"})
    commit(origin, {"b": "1"}, branch="topic")
    assert (mirror.tip("main"), mirror.tip("topic"), mirror.tip("main~1")) == (first, None, None)
    mirror.fetch()
    assert (mirror.tip("main"), mirror.merge_base(second, mirror.tip("topic"))) == (second, second)
    assert mirror.is_ancestor(first, second) and not mirror.is_ancestor(second, first)
    git(origin, "branch", "-D", "topic")
    git(origin, "branch", "topic/one", "main")
    mirror.fetch()
    assert (mirror.tip("topic"), mirror.tip("topic/one")) == (None, second)


def test_a_fetch_that_was_cut_short_leaves_the_branches_as_git_has_them(mirror, origin, monkeypatch):
    def fetch_and_die(*arguments, fetch=partial_clones.fetch):
        fetch(*arguments)
        raise SystemExit

    first, second = mirror.tip("main"), commit(origin, {"a": "1"})
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(partial_clones, "fetch", fetch_and_die)
        mirror.fetch()
    assert mirror.tip("main") == second
    git(origin, "update-ref", "refs/heads/main", first)
    mirror.fetch()
    assert mirror.tip("main") == git(mirror.path, "rev-parse", "origin/main") == first


def test_a_new_tag_alone_is_fetched(mirror, origin):
    git(origin, "tag", "v1", "main")
    mirror.fetch()
    assert mirror.refs["refs/tags/v1"] == mirror.tip("main")


def test_threads_that_start_together_all_get_a_whole_mirror(mirror, origin):
    shutil.rmtree(mirror.path)
    tip = commit(origin, {"a": "1"})

    def use(_):
        try:
            own = Mirror.of(mirror.project_id)
            own.fetch()
            return own.read(own.tip("main"), "a")
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(use, range(6))) == [b"1"] * 6
    assert mirror.tip("main") == tip


def test_a_half_made_mirror_is_made_again(mirror):
    tip = mirror.tip("main")
    (mirror.path / "brabo-ready").unlink()
    shutil.rmtree(mirror.objects)
    assert Mirror.of(mirror.project_id).paths(tip) == ["README.md", "shop.py"]


def test_a_lock_left_by_a_killed_fetch_is_cleared(mirror, origin):
    lock = mirror.path / "refs/remotes/origin/main.lock"
    lock.touch()
    os.utime(lock, (0, 0))
    tip = commit(origin, {"a": "1"})
    mirror.fetch()
    assert mirror.tip("main") == tip


def test_commits_and_merged_trees_outlast_the_mirror(mirror, change):
    base = mirror.tip("main")
    second = change(mirror, change(mirror, base, {"a": "1"}), {"shop.py": "price = 2\n"})
    merge = mirror.merge(second, change(mirror, base, {"shop.py": "price = 3\n"}))
    shutil.rmtree(mirror.path)
    assert mirror.read(second, "a") == b"1"
    assert b"<<<<<<<" in Mirror.of(mirror.project_id).read(merge.tree, "shop.py")


def test_repacking_keeps_what_no_branch_leads_to(mirror, origin, monkeypatch):
    monkeypatch.setattr(mirror_folder, "MAX_PACKS", 2)
    dropped = commit(origin, {"a": "1"}, branch="topic")
    mirror.fetch()
    git(origin, "branch", "-D", "topic")
    for number in range(3):
        commit(origin, {"b": str(number)})
        mirror.fetch()
    assert len(list(mirror.objects.glob("pack/*.pack"))) <= 2
    assert mirror.read(dropped, "a") == b"1"


def test_a_commit_that_is_nowhere_fails_with_its_cause(mirror):
    with pytest.raises(InfraFailure, match="history may have been rewritten"):
        mirror.tree("1" * 40)


def test_a_source_that_is_gone_fails_with_its_cause(mirror, origin):
    shutil.rmtree(origin)
    with pytest.raises(InfraFailure, match=f"could not read {origin}. The repository is not found there"):
        mirror.fetch()


def test_the_agent_is_author_and_committer_whatever_the_machine_says(mirror, tmp_path, monkeypatch):
    (tmp_path / "config").write_text("[commit]\ngpgSign = true\n[i18n]\ncommitEncoding = latin1\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(tmp_path))
    monkeypatch.setenv("GIT_AUTHOR_NAME", "Somebody")
    base = mirror.tip("main")
    made = mirror.commit(mirror.tree(base), [base], author="dev-1", message="--Café\0 $(x)")
    assert (
        git(mirror.path, "log", "-1", "--format=%an|%cn|%P|%e|%s", made)
        == f"dev-1[bot]|dev-1[bot]|{base}||--Café␀ $(x)"
    )


def test_a_merge_lists_its_conflicts_and_keeps_both_sides(mirror, change):
    base = mirror.tip("main")
    ours = change(mirror, base, {"shop.py": "price = 2\n", "é f": "a\n", "ours": ""})
    theirs = change(mirror, base, {"shop.py": "price = 3\n", "é f": "b\n", "theirs": ""})
    merge = mirror.merge(ours, theirs)
    assert merge.conflicts == ["shop.py", "é f"]
    assert b"price = 2\n=======\nprice = 3\n" in mirror.read(merge.tree, "shop.py")
    clean = mirror.merge(ours, change(mirror, base, {"other": ""}))
    assert (clean.conflicts, {"ours", "other"} <= set(mirror.paths(clean.tree))) == ([], True)


def test_a_graft_takes_only_the_named_files(mirror, change):
    base = mirror.tip("main")
    head = change(mirror, base, {"shop.py": "new", "tests/test_[a].py": "t", "tests/test_a.py": "", "README.md": None})
    tree = mirror.graft(base, head, ["tests/test_[a].py", "README.md"])
    assert (mirror.paths(tree), mirror.read(tree, "shop.py")) == (["shop.py", "tests/test_[a].py"], b"price = 1\n")


def test_reading_stays_inside_the_tree(mirror_of, tmp_path):
    (tmp_path / "outside").write_text("private")
    links = {"CLAUDE.md": Path("docs/AGENTS.md"), "out": tmp_path / "outside", "up": Path("../outside"), "o": Path("o")}
    mirror = mirror_of(bare(tmp_path / "r.git", {"docs/AGENTS.md": "Be kind.", "empty": "", **links}))
    tip = mirror.tip("main")
    assert [mirror.read(tip, name) for name in ("CLAUDE.md", "./docs/AGENTS.md")] == [b"Be kind."] * 2
    assert (mirror.read(tip, "CLAUDE.md", limit=2), mirror.read(tip, "empty")) == (b"Be", b"")
    for name in ("out", "up", "o", "docs", "missing", "../outside", "/etc", "", "a\0b"):
        assert mirror.read(tip, name) is None


def test_every_listed_name_can_be_stored_and_read_back(mirror_of, tmp_path):
    files = {"café.txt": "1", os.fsdecode(b"caf\xe9.txt"): "2", "caf\\xe9.txt": "3", "two\nlines": "4", "-n": "5"}
    mirror = mirror_of(bare(tmp_path / "r.git", files))
    tip = mirror.tip("main")
    assert sorted(mirror.read(tip, name.encode().decode()) for name in mirror.paths(tip)) == [
        b"1",
        b"2",
        b"3",
        b"4",
        b"5",
    ]


def test_git_that_hangs_is_ended_with_no_connection_held(mirror):
    connection.ensure_connection()
    with pytest.raises(GitTimeout, match=r"within 0\.2 seconds"):
        mirror.git("hang", config={"alias.hang": "!sleep 600"}, seconds=0.2)
    assert connection.connection is None
