import shutil
import subprocess

import pytest

from apps.core.failures import InfraFailure
from apps.repos import publishing
from apps.repos.publishing import Diverged, TargetMoved, WorkingCopyBusy
from tests.support.repos import bare, commit, git, working_copy, write

FILES = {"shop.py": "price = 1\n", "notes": "one\n", "staged": "one\n", ".gitignore": "*.env\n"}
HOOKS = (
    "pre-receive update post-receive post-update reference-transaction push-to-checkout post-merge post-index-change"
)


@pytest.fixture
def copy(tmp_path):
    return working_copy(tmp_path / "shop", FILES)


@pytest.fixture
def merge(mirror_of, copy, change):
    """Prepares a commit on main, and gives the function that merges it."""

    def prepare(files):
        mirror = mirror_of(copy)
        base = mirror.tip("main")
        head = change(mirror, base, files)
        return lambda: publishing.advance(mirror, "main", base, head) or head

    return prepare


def test_a_push_can_be_repeated_and_continued(mirror, origin, change):
    first = change(mirror, mirror.tip("main"), {"a": "1"})
    for head in (first, first, change(mirror, first, {"a": "2"})):
        publishing.push(mirror, "feature/task-1", head)
        assert git(origin, "rev-parse", "feature/task-1") == mirror.tip("feature/task-1") == head


def test_a_push_never_drops_a_persons_commit(mirror, origin, change):
    first = change(mirror, mirror.tip("main"), {"a": "1"})
    publishing.push(mirror, "topic", first)
    theirs = commit(origin, {"b": "1"}, branch="topic")
    with pytest.raises(Diverged):
        publishing.push(mirror, "topic", change(mirror, first, {"a": "2"}))
    assert git(origin, "rev-parse", "topic") == theirs


def test_a_push_that_git_refuses_fails_with_its_cause(mirror, origin, change):
    git(origin, "branch", "feature", "main")
    with pytest.raises(InfraFailure, match="'refs/heads/feature' exists"):
        publishing.push(mirror, "feature/task-1", change(mirror, mirror.tip("main"), {"a": "1"}))


def test_advancing_can_be_repeated_even_after_others_have_built_on_it(mirror, origin, change):
    base = mirror.tip("main")
    head = change(mirror, base, {"a": "1"})
    publishing.advance(mirror, "main", base, head)
    assert git(origin, "rev-parse", "main") == head
    later = commit(origin, {"b": "1"})
    publishing.advance(mirror, "main", base, head)
    assert git(origin, "rev-parse", "main") == later


@pytest.mark.parametrize("move", ["forward", "back", "away"])
def test_a_target_that_has_moved_is_left_alone(mirror, origin, change, move):
    base = commit(origin, {"a": "1"})
    head = change(mirror, base, {"b": "1"})
    if move == "forward":
        commit(origin, {"c": "1"})
    else:
        git(origin, "update-ref", *(["refs/heads/main", "main~"] if move == "back" else ["-d", "refs/heads/main"]))
    before = git(origin, "for-each-ref")
    with pytest.raises(TargetMoved):
        publishing.advance(mirror, "main", base, head)
    assert git(origin, "for-each-ref") == before


def test_a_checked_out_branch_moves_and_uncommitted_work_stays(copy, merge):
    write(copy, {"notes": "two\n", "staged": "two\n", "untracked": "u", "local.env": "e"})
    git(copy, "add", "staged")
    git(copy, "config", "branch.main.mergeOptions", "--squash")
    git(copy, "config", "merge.ff", "false")
    before = git(copy, "status", "--short", "--ignored")
    advance = merge({"shop.py": "price = 2\n", "new/file": "n"})
    assert advance() == advance() == git(copy, "rev-parse", "HEAD")
    assert git(copy, "status", "--short", "--ignored") == before
    assert ((copy / "shop.py").read_text(), (copy / "notes").read_text()) == ("price = 2\n", "two\n")
    assert git(copy, "for-each-ref", "--format=%(refname)") == "refs/heads/main"


@pytest.mark.parametrize(
    ("mine", "incoming"),
    [("shop.py",) * 2, ("staged",) * 2, ("né w",) * 2, ("local.env",) * 2, ("a.env", "a.env/x"), ("dir/x.env", "dir")],
)
def test_a_collision_waits_and_names_the_file(copy, merge, mine, incoming):
    write(copy, {mine: "mine"})
    git(copy, "add", "staged")
    git(copy, "config", "merge.autoStash", "true")
    advance = merge({incoming: "theirs", "notes": "two\n"})
    with pytest.raises(WorkingCopyBusy, match=f": {mine.partition('/')[0]}.*stash"):
        advance()
    assert ((copy / mine).read_text(), (copy / "notes").read_text()) == ("mine", "one\n")
    git(copy, "stash", "--all")
    assert advance() == git(copy, "rev-parse", "HEAD")


@pytest.mark.parametrize("command", ["merge", "rebase", "cherry-pick"])
def test_unfinished_git_work_is_not_disturbed(copy, merge, command):
    commit(copy, {"notes": "theirs\n"}, branch="other")
    base = commit(copy, {"notes": "ours\n"})
    with pytest.raises(AssertionError, match="CONFLICT"):
        git(copy, command, "other")
    advance = merge({"shop.py": "price = 2\n"})
    with pytest.raises(WorkingCopyBusy, match=f"git {command} --abort"):
        advance()
    assert git(copy, "rev-parse", "main") == base


@pytest.mark.parametrize("lock", ["index.lock", "refs/heads/main.lock", "HEAD.lock", "ORIG_HEAD.lock"])
def test_a_stale_lock_waits_and_leaves_the_files_alone(copy, merge, lock):
    advance = merge({"shop.py": "price = 2\n", "new": "n"})
    (copy / ".git" / lock).touch()
    with pytest.raises(WorkingCopyBusy, match=f"delete .*/{lock}"):
        advance()
    assert git(copy, "status", "--short") == ""
    (copy / ".git" / lock).unlink()
    assert advance() == git(copy, "rev-parse", "HEAD")


def test_files_are_put_back_when_only_the_branch_cannot_be_moved(copy, merge):
    write(copy, {"notes": "two\n", "staged": "two\n", "untracked": "u"})
    git(copy, "add", "staged")
    before, advance = git(copy, "status", "--short"), merge({"shop.py": "price = 2\n", "new": "n", ".gitignore": None})
    (log := copy / ".git/logs/refs/heads/main").unlink()
    write(log, {"in the way": ""})
    with pytest.raises(InfraFailure, match="update main"):
        advance()
    assert git(copy, "status", "--short") == before


def test_a_merge_that_crashed_between_the_files_and_the_branch_is_finished(copy, merge):
    advance = merge({"shop.py": "price = 2\n", "new": "n"})
    head = advance()
    git(copy, "reset", "--soft", "HEAD~")
    advance()
    assert (git(copy, "rev-parse", "HEAD"), git(copy, "status", "--short")) == (head, "")


def test_a_branch_in_a_linked_worktree_moves_there(copy, merge, tmp_path):
    git(copy, "switch", "-q", "--detach")
    git(copy, "worktree", "add", "-q", tmp_path / "linked", "main")
    assert merge({"shop.py": "price = 2\n"})() == git(tmp_path / "linked", "rev-parse", "HEAD")
    assert git(tmp_path / "linked", "status", "--short") == git(copy, "status", "--short") == ""
    assert (copy / "shop.py").read_text() == "price = 1\n"


def test_a_worktree_that_is_gone_names_the_cure(copy, merge, tmp_path):
    git(copy, "switch", "-q", "--detach")
    git(copy, "worktree", "add", "-q", tmp_path / "linked", "main")
    shutil.rmtree(tmp_path / "linked")
    advance = merge({"a": "1"})
    with pytest.raises(WorkingCopyBusy, match="git worktree prune"):
        advance()
    git(copy, "worktree", "prune")
    assert advance() == git(copy, "rev-parse", "main")


def test_a_working_copy_whose_git_directory_is_elsewhere_moves_too(copy, merge, tmp_path):
    git(copy, "init", "-q", "--separate-git-dir", tmp_path / "elsewhere")
    merge({"a": "1"})()
    assert (copy / "a").read_text() == "1"


def test_the_persons_line_ending_setting_counts_in_their_working_copy(copy, merge, tmp_path, monkeypatch):
    (tmp_path / "config").write_text("[core]\nautocrlf = true\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    merge({"a": "1\n"})()
    assert (copy / "a").read_bytes() == b"1\r\n"


def test_no_program_of_the_source_runs(copy, mirror_of, change, tmp_path):
    commit(copy, {".gitattributes": "* filter=my.filter diff=mine\n"})
    program, trace = tmp_path / "program", tmp_path / "trace"
    program.write_text(f'#!/bin/sh\necho "$0 $*" >> {trace}\n')
    program.chmod(0o755)
    for hook in HOOKS.split():
        (copy / ".git/hooks" / hook).symlink_to(program)
    git(copy, "config", "filter.my.filter.required", "true")
    git(copy, "config", "merge.verifySignatures", "true")
    for key in ("core.fsmonitor", "filter.my.filter.clean", "filter.my.filter.smudge", "diff.mine.textconv"):
        git(copy, "config", key, str(program))
    write(copy, {"shop.py": FILES["shop.py"]})
    mirror = mirror_of(copy)
    base = mirror.tip("main")
    head = change(mirror, base, {"shop.py": "price = 2\n"})
    publishing.push(mirror, "topic", head)
    publishing.advance(mirror, "main", base, head)
    assert ((copy / "shop.py").read_text(), trace.exists()) == ("price = 2\n", False)
    subprocess.run(["git", "-C", copy, "status"], capture_output=True)
    assert trace.exists()


@pytest.mark.parametrize("make", [bare, working_copy])
def test_an_empty_repository_gets_its_first_commit_once(make, mirror_of, tmp_path):
    repo = make(tmp_path / "new", None, "trunk")
    if make is working_copy:
        write(repo, {"draft": "d", "staged": "s"})
        git(repo, "add", "staged")
    mirror = mirror_of(repo)
    assert mirror.tip("trunk") is None
    first = publishing.start_history(mirror, "trunk")
    assert first == publishing.start_history(mirror, "trunk") == git(repo, "rev-parse", "HEAD")
    assert mirror.paths(first) == []
    if make is working_copy:
        assert git(repo, "status", "--short") == "A  staged\n?? draft"
