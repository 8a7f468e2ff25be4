"""A checkout's folder, and the second git directory by which Brabo fills it and reads it.

That directory is mounted only for Brabo's own scripts, which run in a sandbox with a home of their own. So nothing
that an agent did to `.git`, to its home or to the files can steer them, and the host never touches those files.
"""

import fcntl
import json
import os
import shlex
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from apps.core.failures import InfraFailure
from apps.core.leases import Lease
from apps.core.locks import release_connection
from apps.core.text import one_line
from apps.repos import lfs_filter, names
from apps.repos.mirror import Mirror
from apps.sandbox import toolchains
from apps.sandbox.backends import open_sandbox
from apps.sandbox.interface import Layout, Sandbox

SECONDS = 600
LISTING_LIMIT = 100_000_000
# In a UTF-8 locale, bash's `read` takes the NUL after a name such as caf\xe9 for a part of that name.
_PRELUDE = """
set -euo pipefail
LC_ALL=C
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 GIT_ATTR_NOSYSTEM=1
export GIT_DIR="${LEDGER-}/git" GIT_WORK_TREE="$PWD"
"""
WITH_LFS = """
with_lfs() {
  printf %s "$lfs_filter" > "$1/lfs-filter.py"
  printf %s "$lfs_settings" >> "$1/config"
}
"""
"""Defines a function that gives a git directory Brabo's LFS filter. git starts that only for an LFS file."""
_LFS_COMMAND = (
    f'd=$(git rev-parse --git-common-dir); exec {shlex.quote(str(toolchains.PYTHON))} -IS "$d/lfs-filter.py" "$d"'
)
_WITHOUT_GIT_LFS = (
    "!f() { case $1 in install | fetch | pull | checkout) return;; esac; "
    "echo 'git-lfs is not here. LFS files are real, and Brabo stores new ones as .gitattributes says.' >&2; false; }; f"
)
"""Lets a set-up that fetches LFS files go on. git passes over the alias where the real command exists."""
LFS_VARIABLES = {
    "lfs_filter": Path(lfs_filter.__file__).read_text(),
    "lfs_settings": f'[filter "lfs"]\nrequired = true\nprocess = {json.dumps(_LFS_COMMAND, ensure_ascii=False)}\n'
    f"[alias]\nlfs = {json.dumps(_WITHOUT_GIT_LFS)}\n",
}
_RENEW = """
rm -rf "$GIT_DIR"
git init --quiet --template=
mkdir -p "$GIT_DIR/info"
with_lfs "$GIT_DIR"
printf '%s\n' "$objects" > "$GIT_DIR/objects/info/alternates"
if [ -f "$LEDGER/built" ]; then cp -p "$LEDGER/built" "$GIT_DIR/index"; fi
"""
_LEND = """
cd "./$folder" 2> /dev/null || exit 0
if [ -d .git/objects/info ]; then
  rm -f .git/objects/info/alternates && printf '%s\n' "$objects" > .git/objects/info/alternates || true
fi
"""


class TreeRefused(Exception):
    """The files cannot be committed as they are. The text tells the model what to do about it."""


class ScriptFailure(InfraFailure):
    def __init__(self, cause: str) -> None:
        super().__init__(f"git failed in the checkout: {cause}")
        self.cause = cause


class TooMuchOutput(ScriptFailure):
    pass


@dataclass(frozen=True)
class Folder:
    path: Path

    @property
    def workspace(self) -> Path:
        return self.path / "workspace"

    @property
    def git_dir(self) -> Path:
        return self.path / "ledger"

    @property
    def private(self) -> Path:
        return self.path / "private"

    def layout(self, mirror: Mirror) -> Layout:
        """What an agent is given."""
        return Layout(self.workspace, self.private, (mirror.objects,), project_id=mirror.project_id)

    @property
    def build(self) -> str | None:
        """The build that was last completed here. None when there is nothing to build on."""
        parts = (self.path / "build", self.workspace, self.git_dir / "built")
        return parts[0].read_text() if all(part.exists() for part in parts) else None

    @property
    def gaps(self) -> Path:
        """A record of what could not be had when it was last filled, if anything."""
        return self.path / "gaps"

    def borrows_from(self, mirror: Mirror) -> bool:
        """Whether the agent's git looks for objects where the mirror is now. A renamed data folder changes that."""
        noted = self.path / "objects-from"
        return noted.exists() and noted.read_bytes() == bytes(mirror.objects)

    def mark(self, build: str, mirror: Mirror) -> None:
        (self.path / "objects-from").write_bytes(bytes(mirror.objects))
        (self.path / "build").write_text(build)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keeps a backup and the agent's own job from using it at once. A missing folder needs no lock."""
        with ExitStack() as stack:
            with suppress(FileNotFoundError):
                stack.callback(os.close, descriptor := os.open(self.path, os.O_RDONLY))
                release_connection()
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield


@dataclass(frozen=True)
class StagingGit:
    """Brabo's git directory for a checkout. Its index starts as `$LEDGER/built`: the files as Brabo wrote them."""

    box: Sandbox
    mirror: Mirror

    def run(self, script: str, stdin: bytes = b"", *, limit: int = LISTING_LIMIT, **variables: str) -> bytes:
        variables["objects"] = str(self.mirror.objects)
        given = "".join(f"{name}={shlex.quote(value)}\n" for name, value in variables.items())
        result = self.box.exchange(_PRELUDE + given + script, stdin=stdin, seconds=SECONDS, limit=limit)
        if result.truncated:
            raise TooMuchOutput(f"It printed more than {limit:,} bytes.")
        if result.exit_code != 0:
            raise ScriptFailure(one_line(result.stderr, 600) or f"It ended with status {result.exit_code}.")
        return result.stdout

    def lend_objects(self, folder: str = "") -> None:
        """Points the agent's git at the mirror, and keeps its commits and its index."""
        self.run(_LEND, folder=folder)

    def each(self, script: str, items: Iterable[bytes]) -> bytes:
        """Runs a script that reads items as `-z` has them, unless there are none."""
        return self.run(script, listed) if (listed := names.terminated(items)) else b""

    def picked(self, script: str, items: Iterable[bytes]) -> list[bytes]:
        return self.each(script, items).split(b"\0")[:-1]

    def fields(self, script: str, stdin: bytes = b"") -> list[bytes]:
        return self.run(script, stdin).split(b"\0")[:-1]


@contextmanager
def open_staging_git(folder: Folder, mirror: Mirror, workspace_id: int, lease: Lease) -> Iterator[StagingGit]:
    for part in (folder.workspace, folder.git_dir):
        part.mkdir(parents=True, exist_ok=True)
    layout = Layout(folder.workspace, folder.path / "own", (mirror.objects,), {"LEDGER": folder.git_dir})
    with open_sandbox(layout, workspace_id=workspace_id, lease=lease) as box:
        git_dir = StagingGit(box, mirror)
        git_dir.run(WITH_LFS + _RENEW, b"", limit=LISTING_LIMIT, **LFS_VARIABLES)
        yield git_dir
