"""Finding lines and files in a checkout, with git's grep. Ignored files count only if a path has no others."""

import re
import secrets
import shlex
from pathlib import PurePosixPath
from typing import Literal

from apps.sandbox import files
from apps.sandbox.files import FileProblem
from apps.sandbox.interface import WORKSPACE, Sandbox
from apps.sandbox.output import as_text

Case = Literal["smart", "sensitive", "insensitive"]
MATCH_LIMIT = 200
LINES_WITH_CONTEXT = 600
NAME_LIMIT = 500
MOST_GLOBS = 64
QUERY_LIMIT = 2000
CUT = 1000
QUOTED_NAME = re.compile(r'^"((?:[^"\\]|\\["\\])+)"')
LIKE_A_PATTERN = re.compile(r"\w\|\w|\.[*+]|\\[\w(.\[]|^\^")

# git is kept from the checkout's .git, which may be gone, broken, or set up to run a program. It reads only
# the index there, to find the files that are tracked though an ignore rule matches them.
GREP = r"""
export GIT_DIR=/dev/null GIT_CONFIG_GLOBAL=/dev/null
[ -d "$path" ] || specs=("$itself")
if [ -n "$outside" ]; then
  if [ -d "$path" ]; then cd "$path"; else cd "${path%/*}/"; fi || exit 2
fi
git=(git -c core.quotePath=false -c core.excludesFile=.git/info/exclude)
grep=("${git[@]}" grep --no-index -e "$(cat)")
tracked_though_ignored() (
  GIT_DIR=$(mktemp -d) && trap 'rm -rf "$GIT_DIR"' EXIT && git init --quiet --template= &&
  GIT_WORK_TREE=. GIT_INDEX_FILE=$PWD/.git/index "${git[@]}" ls-files -z -c -i --exclude-standard -- "${specs[@]}"
)
as_stored() {
  "${grep[@]}" "$@" -- "${specs[@]}"; [ $? != 128 ] || return 128
  tracked_though_ignored | GIT_LITERAL_PATHSPECS=1 xargs -0 -r "${grep[@]}" "$@" --no-exclude-standard --
}
in_utf16() (
  copies=$(mktemp -d) && trap 'rm -rf "$copies"' EXIT && asked=("${grep[@]}") || exit 0
  grep=("${git[@]}" grep --no-index -e '^(\xff\xfe|\xfe\xff)')
  LC_ALL=C as_stored "$1" -P -l -z | while LC_ALL=C IFS= read -r -d '' file; do
    case $(od -An -N2 -tx1 "./$file" | tr -d ' ') in fffe | feff)
      mkdir -p "$copies/$(dirname "./$file")" && iconv -c -f UTF-16 -t UTF-8 < "./$file" > "$copies/$file"
    esac
  done
  cd "$copies" && "${asked[@]}" "$@" --no-exclude-standard
)
look() {
  as_stored "$@"; [ $? != 128 ] || return 128
  # To git, UTF-16 is binary, which -I skips. So copies in UTF-8 are searched too.
  [ "${*: -1}" != -I ] || in_utf16 "$@"
}
"""


def lines(
    box: Sandbox,
    query: str,
    path: str = "",
    regex: bool = False,
    glob: str = "",
    context: int = 0,
    case: Case = "smart",
) -> str:
    """The matching lines, as grep shows them."""
    query = query.strip("\r\n")
    if not query or "\n" in query or "\0" in query or len(query) > QUERY_LIMIT:
        raise FileProblem(f"The query must be one line of text, of 1 to {QUERY_LIMIT:,} characters.")
    scope, most = _Scope(box, path, glob), LINES_WITH_CONTEXT if context else MATCH_LIMIT
    any_case = case == "insensitive" or (case == "smart" and query == query.lower())
    options = ("-P" if regex else "-F") + " -i" * any_case + f" -C {context}" * bool(context)
    for look in scope.looks:
        script = f"{look} {options} -n -I | LC_ALL=C cut -b 1-{CUT} | head -n {most + 1}; [ ${{PIPESTATUS[0]}} != 128 ]"
        if found := scope.ask(script, query):
            shown = files.fitting([files.cut(line, 400) for line in found[:most]])
            if len(shown) < len(found):
                what = "lines" if context else "matches"
                shown.append(
                    f"[These are the first {len(shown)} {what}. For the rest, narrow the query, path or glob.]"
                )
            return "\n".join(shown)
        if count := scope.count(look):
            plain = not regex and LIKE_A_PATTERN.search(query)
            hint = " The query was taken as plain text. For a pattern, set regex." if plain else ""
            return f"No match in {count:,} file{'s' * (count != 1)}.{hint}"
    return scope.emptiness


def names(box: Sandbox, glob: str = "", path: str = "") -> str:
    """The paths of the files that `lines` would look in."""
    scope = _Scope(box, path, glob)
    for look in scope.looks:
        if found := scope.ask(f"{look} -F -L | LC_ALL=C sort | head -n {NAME_LIMIT + 1}", _in_no_file()):
            shown = files.fitting(found[:NAME_LIMIT])
            if len(shown) < len(found):
                total = f"{len(shown)} of {scope.count(look):,}"
                shown.append(f"[These are the first {total} files. For the rest, narrow the glob or the path.]")
            return "\n".join(shown)
    return scope.emptiness


def _unquoted(line: str) -> str:
    """A line of git's with the name at its start as tools take it. A name with a control character stays quoted."""
    return QUOTED_NAME.sub(lambda found: re.sub(r"\\(.)", r"\1", found[1]), line)


def _in_no_file() -> str:
    """A text that no file holds. git lists the files that lack some text, which for this one is all of them."""
    return secrets.token_hex(16)


class _Scope:
    """The files that a path and a glob name."""

    def __init__(self, box: Sandbox, path: str, glob: str) -> None:
        self.box, self.path, self.glob = box, path or ".", glob.strip()
        self.place = files.locate(box, self.path)
        self.whole = self.place == box.workspace
        place = PurePosixPath(self.place)
        inside = place.is_relative_to(box.workspace)
        folder = str(place.relative_to(box.workspace)) if inside else "."
        itself = f":(literal){folder if inside else place.name}"
        specs = shlex.join(_pathspecs(folder, self.glob))
        given = f"specs=({specs}) itself={shlex.quote(itself)} outside={'' if inside else 'yes'}\n"
        ignoring = ["--exclude-standard"] if self.whole else ["--exclude-standard", "--no-exclude-standard"]
        self.looks = [f"{files.EXISTS}{given}{GREP}look {option}" for option in ignoring]
        """The start of a script that greps, for each set of files to try in turn."""

    def ask(self, script: str, pattern: str) -> list[str]:
        """The lines that it prints, masked."""
        got = files.call(self.box, self.path, self.place, script, pattern.encode(errors="replace"), limit=1 << 20)
        found = got.stdout.removesuffix(b"\n").split(b"\n") if got.stdout else []
        masked = ((got.mask.whole if len(line) < CUT else got.mask.head)(line) for line in found)
        return [_unquoted(as_text(line)) for line in masked]

    def count(self, look: str) -> int:
        said = "".join(self.ask(f"{look} -F -L | wc -l", _in_no_file())).strip()
        return int(said) if said.isdigit() else 0

    @property
    def emptiness(self) -> str:
        if self.glob:
            where = ". Files that git ignores count only if path names their folder" if self.whole else ""
            return f"No file matches {files.name(self.glob)}{where or f' in {files.name(self.path)}'}."
        if self.whole:
            return "The repository is empty: it has no files yet."
        return f"{files.name(self.path)} holds no files."


def _pathspecs(folder: str, glob: str) -> list[str]:
    """As in .gitignore, a glob with no slash is a name at any depth. One with `!` first names what to leave out."""
    everything = f":(literal){folder}"
    if not glob:
        return [everything]
    if "\0" in glob or len(glob) > files.PATH_LIMIT:
        raise FileProblem("That is not a glob. Give one such as *.py or src/**/*.ts.")
    excludes, prefix = glob.startswith("!"), "" if folder == "." else f"{folder}/"
    magic = ":(exclude,glob)" if excludes else ":(glob)"
    specs = [everything] if excludes else []
    for one in _alternatives(glob.removeprefix("!")):
        anchored = "/" in one.rstrip("/")
        one = one.removeprefix(f"{WORKSPACE}/").removeprefix("./").removeprefix(prefix).strip("/") or "**"
        if ".." in one.split("/"):
            raise FileProblem("A glob cannot hold “..”. Give the folder to look in as path.")
        spec = magic + re.sub(r"[][*?\\]", r"\\\g<0>", prefix) + (one if anchored else f"**/{one}")
        # A plain name may be a folder's.
        specs += [spec] if "*" in one.rpartition("/")[2] else [spec, f"{spec}/**"]
    return specs


def _alternatives(glob: str) -> list[str]:
    """`*.{js,ts}` or `*.js, *.ts` as two globs, since git knows neither form."""
    pending, done = [glob], []
    while pending:
        if braces := re.search(r"\{([^{}]*,[^{}]*)\}", one := pending.pop()):
            pending += [one[: braces.start()] + part + one[braces.end() :] for part in braces[1].split(",")]
        else:
            done += [part.strip() for part in one.split(",") if part.strip()]
        if len(pending) + len(done) > MOST_GLOBS:
            raise FileProblem(f"The glob has more than {MOST_GLOBS} alternatives. Use a wider one.")
    return done
