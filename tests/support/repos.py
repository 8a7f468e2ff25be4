"""Real git repositories, made and changed as a person would."""

import os
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

PERSON = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "Person",
    "GIT_AUTHOR_EMAIL": "person@example.com",
    "GIT_COMMITTER_NAME": "Person",
    "GIT_COMMITTER_EMAIL": "person@example.com",
    # Otherwise each commit and fetch starts another git, which finds nothing to tidy.
    "GIT_CONFIG_PARAMETERS": "'maintenance.auto=false'",
}


def git(repo, *args, **variables):
    """Runs git in the repository, and gives its output without the last line ending."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    done = subprocess.run(["git", "-C", repo, *args], env=inherited | PERSON | variables, capture_output=True)
    assert done.returncode == 0, f"git {args}: {done.stderr.decode()}{done.stdout.decode()}"
    return os.fsdecode(done.stdout).rstrip("\n")


def write(folder, files):
    """Text or bytes make a file, a `Path` makes a symlink to it, and None deletes."""
    for name, content in files.items():
        file = Path(folder, name)
        file.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            file.unlink()
        elif isinstance(content, Path):
            file.symlink_to(content)
        else:
            file.write_bytes(content.encode() if isinstance(content, str) else content)


def commit(repo, files, message="Change some files", branch=None):
    """Commits the files and gives the commit's id. A new `branch` begins at HEAD."""
    if branch or git(repo, "rev-parse", "--is-bare-repository") == "true":
        return _commit_from_elsewhere(repo, f"refs/heads/{branch}" if branch else "HEAD", files, message)
    write(repo, files)
    if files:
        git(repo, "--literal-pathspecs", "add", "--force", "--", *files)
    git(repo, "commit", "-q", "--allow-empty", "-m", message)
    return git(repo, "rev-parse", "HEAD")


def _commit_from_elsewhere(repo, ref, files, message):
    """Leaves what a clone, a commit and a push would, with a third of their processes."""
    start = git(repo, "rev-parse", "--revs-only", ref) or git(repo, "rev-parse", "--revs-only", "HEAD")
    with tempfile.TemporaryDirectory() as folder:
        (work := Path(folder, "files")).mkdir()
        write(work, {name: content for name, content in files.items() if content is not None})
        apart = {"GIT_INDEX_FILE": f"{folder}/index", "GIT_WORK_TREE": str(work)}
        git(repo, "read-tree", start or "--empty", **apart)
        git(repo, "-c", "core.fileMode=false", "update-index", "--add", "--remove", "--replace", "--", *files, **apart)
        tree = git(repo, "write-tree", **apart)
    made = git(repo, "commit-tree", tree, *(["-p", start] if start else []), "-m", message)
    git(repo, "update-ref", ref, made)
    return made


def working_copy(path, files, branch="main"):
    """A repository with the files in one commit. With `files=None` it has no commit."""
    Path(path).mkdir(parents=True, exist_ok=True)
    git(path, "init", "-q", "-b", branch)
    if files is not None:
        commit(path, files, "Start the project")
    return Path(path)


def bare(path, files, branch="main"):
    """Most tests ask for the same few, so each is made once and copied."""
    original = _bare(None if files is None else tuple(files.items()), branch)
    return Path(shutil.copytree(original.name, path, dirs_exist_ok=True))


@cache
def _bare(files, branch):
    original = tempfile.TemporaryDirectory(prefix="brabo-tests-")
    git(original.name, "init", "-q", "--bare", "--template=", "-b", branch)
    for name in ("hooks", "info"):
        Path(original.name, name).mkdir()
    if files is not None:
        with tempfile.TemporaryDirectory() as folder:
            git(working_copy(folder, dict(files), branch), "push", "-q", original.name, branch)
    return original
