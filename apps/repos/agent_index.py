"""The two things that an agent's own index decides about a commit: `git add -f` and `git rm --cached`."""

from collections.abc import Collection

from apps.repos import ignored
from apps.repos.staging_git import StagingGit
from apps.repos.survey import Survey, ignored_among

# The index is read under the staging git directory's settings. One that is gone or broken decides nothing.
_FORCED = """
[ -f .git/index ] || exit 0
rules=--exclude-per-directory=.gitignore
if [ -f .git/info/exclude ]; then rules+=" --exclude-from=.git/info/exclude"; fi
GIT_INDEX_FILE="$PWD/.git/index" git ls-files -z --cached --ignored $rules || true
"""
_UNSTAGED = """
[ -f .git/index ] || exit 0
GIT_INDEX_FILE="$PWD/.git/index" git diff-index --cached -z --name-only --no-renames --diff-filter=D "$commit" || true
"""
# This reads only refs and commits, and with no protocol it cannot be made to fetch one.
_IS_ON_COMMIT = """
if GIT_DIR=.git GIT_ALLOW_PROTOCOL= git merge-base --is-ancestor "$commit" HEAD; then echo yes; fi
"""


def forced(git_dir: StagingGit, found: Survey) -> list[bytes]:
    """The new files that the agent has staged though a rule ignores them."""
    known = {*found.tracked, *found.untracked}
    return ignored.existing(git_dir, [path for path in dict.fromkeys(git_dir.fields(_FORCED)) if path not in known])


def untracked(
    git_dir: StagingGit, found: Survey, commit: str, touched: Collection[bytes], gone: Collection[bytes]
) -> set[bytes]:
    """The commit's files that the agent took out of its index, and left on the disk.

    An index also lacks files for other reasons, and then they stay: it is that of a new repository or of an older
    commit, it was emptied to be filled again, or a file was removed and a new one was written in its place.
    """
    listed = git_dir.run(_UNSTAGED, commit=commit).split(b"\0")[:-1]
    lacking = [path for path in listed if path in found.tracked and path not in gone]
    if not lacking or not git_dir.run(_IS_ON_COMMIT, commit=commit):
        return set()
    emptied = 2 * len(lacking) > len(found.tracked)
    return ignored_among(git_dir, lacking) | {path for path in lacking if not emptied and path not in touched}
