"""A person's repository on this machine. Their settings count here, but none of their programs is run."""

import os
import re
import shlex
import sys
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from apps.repos import addresses, lfs_filter
from apps.repos.process import SECONDS, Output, git

_TRUSTED = {"safe.directory": "*", "core.quotePath": "false"}
_UNDER_WAY = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


@dataclass(frozen=True)
class LocalRepository:
    """A bare repository, a working copy or a linked worktree."""

    path: Path

    def git(self, *args: str, ok: Collection[int] = (0,), config: dict[str, str] | None = None) -> Output:
        env = {"GIT_OPTIONAL_LOCKS": "0", "GIT_REFLOG_ACTION": "brabo"}
        return git(self.path, *args, config=self._disarmed | (config or {}), env=env, ok=ok, personal=True)

    def ask(self, *args: str, ok: Collection[int] = (0,), seconds: float = SECONDS) -> Output:
        """Runs a git that reads only refs and settings, and so has no filter or hook to be kept from."""
        return git(self.path, *args, config=_TRUSTED, ok=ok, seconds=seconds, personal=True)

    @cached_property
    def _disarmed(self) -> dict[str, str]:
        """Settings that turn off the person's filters and configured hooks, each by the name that they gave it.

        Where they use Git LFS, Brabo's own filter stands in, or git would take each real file for an edited pointer.
        """
        listing = ("config", "-z", "--name-only", "--get-regexp", r"^(filter|hook)\..*\.")
        settings = dict(_TRUSTED)
        for key in self.ask(*listing, ok=(0, 1)).text.split("\0")[:-1]:
            name = key.rpartition(".")[0]
            settings |= {f"{name}.{part}": "" for part in ("clean", "smudge", "process", "required", "enabled")}
        if "filter.lfs.process" in settings:
            program = shlex.join([sys.executable, "-IS", lfs_filter.__file__, "--read-only", str(self.lfs_store)])
            settings["filter.lfs.process"] = program
        return settings

    def _setting(self, *args: str) -> str:
        """Blank if it is not set, or the repository is gone."""
        return self.ask("config", *args, ok=(0, 1, 128)).text

    @cached_property
    def common_dir(self) -> Path:
        """The git directory that all its worktrees share."""
        return Path(self.ask("rev-parse", "--path-format=absolute", "--git-common-dir").text)

    @cached_property
    def lfs_store(self) -> Path:
        return self.common_dir / (self._setting("--type=path", "lfs.storage") or "lfs") / "objects"

    @property
    def origin(self) -> str:
        """The address that a working copy was cloned from, if any."""
        return "" if self._setting("--type=bool", "core.bare") == "true" else self._remote("origin")

    @property
    def promisor(self) -> str:
        """The address from which a partial clone gets what it lacks. Blank for any other repository."""
        marked = re.findall(r"^remote\.(.+)\.promisor true$", self._setting("--get-regexp", "promisor$"), re.M)
        name = marked[0] if marked else self._setting("extensions.partialClone")
        return name and self._remote(name)

    def _remote(self, name: str) -> str:
        url = self._setting(f"remote.{name}.url")
        is_relative = url and not (url.startswith("/") or addresses.is_url(url))
        return addresses.joined(str(self.path), f"./{url}" if is_relative else url)

    def checked_out(self, folder: bytes) -> "LocalRepository | None":
        """The working copy of the submodule in this folder. The person's own index must say that it is one."""
        name = os.fsdecode(folder)
        staged = self.git("ls-files", "-z", "--stage", "--", name, ok=(0, 128)).fields
        is_one = any(row.startswith(b"160000 ") and row.partition(b"\t")[2] == folder for row in staged)
        return LocalRepository(self.path / name) if is_one and (self.path / name / ".git").exists() else None

    def submodule(self, name: str, folder: bytes) -> "LocalRepository | None":
        """The person's clone of a submodule, also while another branch is checked out. An agent may have named it."""
        if found := self.checked_out(folder):
            return found
        modules = self.git_dir / "modules"
        kept = Path(os.path.normpath(modules / name))
        is_there = kept.is_relative_to(modules) and os.path.isfile(kept / "HEAD")  # noqa: PTH113
        return LocalRepository(kept) if is_there else None

    @property
    def head(self) -> str:
        return self.ask("rev-parse", "--quiet", "--verify", "HEAD", ok=(0, 1)).text

    @cached_property
    def git_dir(self) -> Path:
        return Path(self.ask("rev-parse", "--absolute-git-dir").text).resolve()

    @property
    def branch(self) -> str:
        """The branch that is checked out. Blank with a detached HEAD."""
        return self.ask("symbolic-ref", "--quiet", "HEAD", ok=(0, 1)).text.removeprefix("refs/heads/")

    @property
    def under_way(self) -> str:
        """The git command that the person has begun here and not finished, if any."""
        return next((command for name, command in _UNDER_WAY.items() if (self.git_dir / name).exists()), "")

    def holder_of(self, branch: str) -> "LocalRepository | None":
        """The working copy that has this branch checked out, or is rebasing it."""
        ref = f"refs/heads/{branch}"
        for number, record in enumerate(self.ask("worktree", "list", "--porcelain", "-z").text.split("\0\0")[:-1]):
            first, *facts = record.split("\0")
            # git names the first one wrongly when its git directory is kept elsewhere.
            copy = LocalRepository(Path(first.removeprefix("worktree "))) if number else self
            if f"branch {ref}" in facts or ("detached" in facts and copy.path.is_dir() and copy._rebases(ref)):
                return copy
        return None

    def _rebases(self, ref: str) -> bool:
        return any(file.read_text(errors="replace").strip() == ref for file in self.git_dir.glob("rebase-*/head-name"))

    def lock_on(self, branch: str) -> Path | None:
        """A lock file that would keep git from moving the checked-out branch."""
        wanted = (f"refs/heads/{branch}", "HEAD", "ORIG_HEAD", "index")
        found = self.ask("rev-parse", *(part for name in wanted for part in ("--git-path", name))).text.split("\n")
        return next(filter(Path.exists, (self.path / f"{file}.lock" for file in found)), None)

    def fast_forward(self, branch: str, commit: str) -> Output:
        """Moves the branch and its files, or neither. git keeps uncommitted work, or says which files are in the way.

        It writes the files before it moves the branch, so they are put back if only the branch was refused.
        """
        staged = self.git("write-tree", ok=(0, 128)).text
        options = ["--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-verify-signatures", "--no-stat"]
        merged = self.git("merge", *options, commit, config={f"branch.{branch}.mergeOptions": ""}, ok=(0, 1, 2, 128))
        if staged and "update_ref failed for ref 'HEAD'" in merged.errors:
            self.git("read-tree", "-m", "-u", self.git("write-tree").text, staged)
        return merged


def files_in_the_way(refusal: Output) -> list[str]:
    found = re.findall(r"^\t(.+)$|^error: (?:Untracked working tree file|Entry) '(.+)' ", refusal.errors, re.MULTILINE)
    return [listed or quoted for listed, quoted in found]
