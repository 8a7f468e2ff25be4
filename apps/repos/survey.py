"""What lies in a checkout besides its tracked files, found without running anything of the agent's."""

import posixpath
from dataclasses import dataclass

from apps.repos import leftovers
from apps.repos.mirror import Entry
from apps.repos.staging_git import StagingGit

MAX_FILE_BYTES = 50_000_000
_MARKERS = " -o ".join(f"-name {marker.decode()}" for marker in leftovers.MARKERS)
# find fails on a folder that it may not read, which git passes over too.
_FIND = rf"""
find . -path ./.git -prune -o -name node_modules -prune -o -name .git -prune -print0 -o \
  \( {_MARKERS} -o -type p -name '.git*' -o -type f -size +"$largest"c \) -print0 2>/dev/null || true
"""
_UNTRACKED = 'cat > "$GIT_DIR/info/exclude"; git ls-files -z --others --exclude-standard'
_IGNORED = "git check-ignore -z --no-index --stdin || [ $? = 1 ]"


@dataclass(frozen=True)
class Survey:
    tracked: dict[bytes, Entry]
    untracked: list[bytes]
    """Without ignored files and leftovers. A repository of its own is listed as its folder, with a slash."""
    dot_gits: list[bytes]
    """Each `.git` below the top that is not ignored. git itself passes over these in silence."""
    oversized: list[bytes]


def survey(git_dir: StagingGit) -> Survey:
    rows = (row.split(b"\t", 1) for row in git_dir.fields("git ls-files -z --stage"))
    tracked = {path: Entry(*about.decode().split()[:2]) for about, path in rows}
    found = [path[2:] for path in git_dir.run(_FIND, largest=str(MAX_FILE_BYTES)).split(b"\0")[:-1]]

    def named(*basenames: bytes) -> list[bytes]:
        return [path for path in found if posixpath.basename(path) in basenames]

    # git would wait for ever on a pipe of this name, and it reads no such file that is huge.
    git_dir.each("xargs -0 rm -f --", named(b".gitignore", b".gitattributes"))
    untracked = git_dir.fields(_UNTRACKED, leftovers.patterns(named(*leftovers.MARKERS), tracked))
    folders = [posixpath.dirname(path) for path in named(b".git")]
    ignored = ignored_among(git_dir, folders)
    dot_gits = [folder + b"/.git" for folder in folders if folder not in ignored]
    return Survey(tracked, untracked, dot_gits, sorted({*found} - {*named(b".git", *leftovers.MARKERS)}))


def ignored_among(git_dir: StagingGit, paths: list[bytes]) -> set[bytes]:
    """Those of the paths that are ignored, tracked or not. Leftovers count once the checkout has been surveyed."""
    return {path[2:] for path in git_dir.picked(_IGNORED, [b"./" + path for path in paths])}
