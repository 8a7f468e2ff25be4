"""Filling a checkout with a tree's files, and giving the agent a git directory of its own."""

import os
from dataclasses import replace

from apps.repos import leftovers
from apps.repos.contents import Contents
from apps.repos.mirror import GITLINK
from apps.repos.staging_git import LFS_VARIABLES, LISTING_LIMIT, WITH_LFS, StagingGit
from apps.repos.survey import survey

_AS_BUILT = """
cp -p "$GIT_DIR/index" "$LEDGER/built.new"
mv "$LEDGER/built.new" "$LEDGER/built"
"""
_AGENTS_GIT = """
unset GIT_DIR GIT_WORK_TREE
rm -rf .git
git init --quiet --template= --initial-branch="$branch"
mkdir -p .git/info
with_lfs .git
printf '[submodule]\nactive = .\n' >> .git/config
printf '%s\n' "$objects" > .git/objects/info/alternates
printf %s "$leftovers" > .git/info/exclude
if [ -n "$shallow" ]; then printf %s "$shallow" > .git/shallow; fi
cat > .git/packed-refs
git update-ref HEAD "$commit"
"""
# An ignored file that the tree lacks must leave the index, or a build that made it again would commit it again.
_AGENTS_INDEX = """
cp -p "$LEDGER/built" .git/index
if [ "$tree" != "$commit" ]; then
  git read-tree --reset "$commit"
  git diff-tree -r -z --name-only --no-renames --diff-filter=D "$commit" "$tree" |
    { git check-ignore -z --no-index --stdin || true; } | git update-index -z --force-remove --stdin
fi
"""
_ENTER = """
mkdir -p "./$folder"; cd "./$folder"
"""
_IF_EMPTY = """
cd "./$folder" 2> /dev/null && [ -z "$(ls -A)" ] || exit 0
"""
_REPLACE_POINTERS = """
git ls-files -z ':(attr:filter=lfs)' | while IFS= read -r -d '' path; do
  if [ -f "./$path" ] && git cat-file blob ":0:$path" | cmp -s - "./$path"; then printf '%s\\0' "$path"; fi
done > "$GIT_DIR/pointers"
xargs -0 rm -f -- < "$GIT_DIR/pointers"
git checkout-index -u -z --stdin < "$GIT_DIR/pointers"
"""
_SUBMODULE = """
git read-tree --reset -u "$commit"
git update-ref --no-deref HEAD "$commit"
if [ -n "$address" ]; then git remote add origin -- "$address"; fi
"""


def clear(git_dir: StagingGit) -> None:
    """Removes the files that were added since the last build, except those that are ignored, and all submodules."""
    found = survey(git_dir)
    submodules = [path for path, entry in found.tracked.items() if entry.mode == GITLINK]
    git_dir.each("xargs -0 rm -rf --", [*found.untracked, *found.dot_gits, *submodules])


def write_files(git_dir: StagingGit, tree: str) -> None:
    git_dir.run(f'git read-tree --reset -u "$tree"{_AS_BUILT}', tree=tree)


def write_git(git_dir: StagingGit, branch: str, commit: str, tree: str) -> None:
    _make_git(git_dir, _AGENTS_INDEX, branch=branch, commit=commit, tree=tree)


def fill_new(git_dir: StagingGit, commit: str) -> None:
    """Fills an empty folder that no tree will leave. It needs no second git directory, so any sandbox can do it."""
    _make_git(git_dir, 'git read-tree --reset -u "$commit"', branch="throwaway", commit=commit)


def write_submodules(git_dir: StagingGit, found: Contents, enter: str = _ENTER) -> None:
    """Fills each submodule's empty folder. Its git directory lies in it, and does not depend on the outer one."""
    for one in found.submodules:
        about = {"folder": os.fsdecode(one.folder), "commit": one.commit, "address": one.module.address}
        _make_git(replace(git_dir, mirror=one.module), _SUBMODULE, enter, branch="recorded", **about)


def fill_gaps(git_dir: StagingGit, found: Contents) -> None:
    """Adds what could not be had before, where the agent has put nothing in its place."""
    write_submodules(git_dir, found, _IF_EMPTY)
    if found.has_lfs:
        git_dir.run(_REPLACE_POINTERS + _AS_BUILT)


def lend_objects(git_dir: StagingGit, found: Contents) -> None:
    """Points the agent's git directories at where the mirror now is."""
    git_dir.lend_objects()
    for one in found.submodules:
        replace(git_dir, mirror=one.module).lend_objects(os.fsdecode(one.folder))


def _make_git(git_dir: StagingGit, then: str, first: str = "", **variables: str) -> None:
    """Makes the agent's git directory, with tags because builds read their version from them."""
    refs = os.fsencode("".join(f"{sha} {name}\n" for name, sha in git_dir.mirror.refs.items()))
    boundary = git_dir.mirror.path / "shallow"
    shallow = boundary.read_text() if boundary.exists() else ""
    variables |= LFS_VARIABLES | {"shallow": shallow, "leftovers": leftovers.ALWAYS}
    git_dir.run(WITH_LFS + first + _AGENTS_GIT + then, refs, limit=LISTING_LIMIT, **variables)
