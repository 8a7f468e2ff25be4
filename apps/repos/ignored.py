"""Files in a checkout that an ignore rule keeps out of commits, so that the agent can be told of them."""

import shlex

from apps.core.text import one_line
from apps.repos import leftovers, names
from apps.repos.staging_git import StagingGit
from apps.sandbox.interface import Sandbox

CURE = "If it belongs in the change, run `git add -f` on it, or narrow the rule."
# git is kept from the checkout's .git, which may be gone or set up to run a program. It reads only the index there.
_RULE = """
GIT_DIR=$(mktemp -d) || exit
trap 'rm -rf "$GIT_DIR"' EXIT
export GIT_DIR GIT_WORK_TREE="$PWD" GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
git init --quiet --template= && mkdir "$GIT_DIR/info" && cat > "$GIT_DIR/info/exclude"
if [ -f .git/index ]; then export GIT_INDEX_FILE="$PWD/.git/index"; fi
printf '%s\\0' "./$path" | git check-ignore -z --verbose --stdin
"""
_OUTPUT = """
dist/ build/ _build/ out/ target/ obj/ coverage/ tmp/ temp/ log/ logs/ cache/ vendor/ venv/ site-packages/ _site/ .*/
*.log *.out *.tmp *.pid *.bak *.orig *.swp *.map *.min.* *.o *.so *.class *.db *.sqlite* coverage.* .env .env.*
"""
"""What is usually generated or local, where a project ignores it."""
_UNTRACKED = 'cat > "$GIT_DIR/output"; git ls-files -z --others --exclude-from="$GIT_DIR"/{output,info/exclude}'
_FILES = """while IFS= read -r -d '' path; do
  if [ -f "./$path" ] || [ -L "./$path" ]; then printf '%s\\0' "$path"; fi
done"""


def rule_for(box: Sandbox, place: str) -> str:
    """The rule that ignores the file at this real path, in words. Blank if there is none, or if git tracks the file."""
    path = place.removeprefix(f"{box.workspace}/")
    if path.startswith(("/", ".git/")):
        return ""
    done = box.exchange(f"path={shlex.quote(path)}\n{_RULE}", stdin=leftovers.ALWAYS.encode(), seconds=10, limit=10_000)
    if done.exit_code != 0 or done.truncated:
        return ""
    source, line, pattern = map(names.to_text, done.stdout.split(b"\0")[:3])
    if pattern.startswith("!"):
        return ""
    where = f"in line {line} of {source}" if source.endswith(".gitignore") else "among Brabo's rules for caches"
    return one_line(f"`{pattern}` {where}", 300)


def without_output(git_dir: StagingGit) -> list[bytes]:
    """The untracked files, ignored or not, but for those that look like caches or the output of a build.

    Call it after a snapshot, whose survey has listed the leftovers in info/exclude.
    """
    return [path for path in git_dir.fields(_UNTRACKED, "\n".join(_OUTPUT.split()).encode()) if not path.endswith(b"/")]


def existing(git_dir: StagingGit, paths: list[bytes]) -> list[bytes]:
    """Those that are files or links in the checkout."""
    return git_dir.picked(_FILES, paths)
