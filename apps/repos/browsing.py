"""Reading the mirror for a person: folders, files, blame, search and branches, each within a bound.

A ref or a path from a request is looked up as text, and never reaches git where an option or a revision could stand.
"""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from apps.core import encodings
from apps.core.refusals import Refusal
from apps.core.text import decoded, storable
from apps.repos import commit_files, names
from apps.repos.mirror import Mirror
from apps.repos.mirror_folder import BRANCHES

SECONDS = 20
NAME_LIMIT = 4096
LISTING_BYTES = 4_000_000
FILE_BYTES = 1_000_000
MATCHES = 200
NAMED_FILES = 20
EXCERPT = 200
BRANCH_COUNT = 300
KINDS = {"040000": "folder", "120000": "link", "160000": "submodule"}
_ENTRY = re.compile(rb"(\d{6}) \w+ (\w{40}) +(\S+)\t(.*)", re.DOTALL)
_LOG = "%H%x00%an%x00%at%x00%s"


class Absent(Refusal):
    status = 404


@dataclass(frozen=True)
class Entry:
    path: str
    kind: str
    sha: str
    size: int | None = None

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def is_large(self) -> bool:
        return (self.size or 0) > FILE_BYTES


@dataclass(frozen=True)
class Commit:
    sha: str
    author: str
    at: datetime
    subject: str


@dataclass(frozen=True)
class Branch:
    name: str
    commit: Commit


@dataclass(frozen=True)
class Blamed:
    line: int
    count: int
    commit: Commit


@dataclass(frozen=True)
class Match:
    path: str
    line: int
    text: str


@dataclass(frozen=True)
class Found:
    files: list[str]
    matches: list[Match]
    truncated: bool


def branches(mirror: Mirror) -> list[Branch]:
    """The branches, the latest first."""
    shape = "--format=%(refname:lstrip=3)%00%(objectname)%00%(authorname)%00%(authordate:unix)%00%(subject)"
    mirror.catch_up()
    listed = mirror.git("for-each-ref", "--sort=-committerdate", f"--count={BRANCH_COUNT}", shape, BRANCHES).data
    rows = [row.split(b"\0") for row in listed.split(b"\n")[:-1]]
    return [Branch(names.to_text(name), _commit(*about)) for name, *about in rows]


class Revision:
    """The files of a branch, or of a commit given by its id."""

    def __init__(self, mirror: Mirror, ref: str) -> None:
        self.mirror, self.ref = mirror, ref
        found = mirror.tip(_argument(ref, "ref"))
        if not found and re.fullmatch("[0-9a-fA-F]{7,40}", ref):
            found = mirror.find(ref)
        if not found:
            raise Absent(f"There is no branch or commit “{ref}”. If it is new, fetch the repository first.", "ref")
        self.sha = found

    def head(self) -> Commit:
        return _commit(*self.mirror.git("log", "-1", "-z", f"--format={_LOG}", self.sha).fields)

    def entry(self, path: str) -> Entry:
        if not (path := "/".join(part for part in path.split("/") if part not in ("", "."))):
            return Entry("", "folder", self.sha)
        name = _argument(path, "path")
        rows = (
            []
            if ".." in name.split("/")
            else self.mirror.git("ls-tree", "-z", "-l", self.sha, "--", f"./{name}").fields
        )
        if not rows:
            raise Absent(f"There is no “{path}” in {self.ref}.", "path")
        return _entry(rows[0], "")

    def children(self, folder: Entry) -> tuple[list[Entry], bool]:
        """A folder's entries, folders first, and whether there are more than these."""
        listed = self.mirror.git("ls-tree", "-z", "-l", folder.sha, limit=LISTING_BYTES, seconds=SECONDS)
        entries = [_entry(row, folder.path) for row in listed.fields]
        entries.sort(key=lambda entry: (entry.kind != "folder", entry.name.casefold()))
        return entries, len(listed.data) == LISTING_BYTES

    def lines(self, file: Entry) -> list[str] | None:
        """The lines of a file's first `FILE_BYTES`, numbered as git numbers them. None for a binary file."""
        text = decoded(self.mirror.git("cat-file", "blob", file.sha, limit=FILE_BYTES).data)
        if "\0" in text:
            return None
        return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")] if text else []

    def blame(self, file: Entry, first: int, last: int) -> list[Blamed]:
        options = ["--incremental", "--no-textconv", f"-L{first},{last}"]
        said = self.mirror.git("blame", *options, self.sha, "--", _argument(file.path, "path"), seconds=SECONDS).data
        commits: dict[bytes, Commit] = {}
        stretches = []
        for sha, line, count, rest in re.findall(rb"(?ms)^(\w{40}) \d+ (\d+) (\d+)\n(.*?)^filename ", said):
            if sha not in commits:
                about = dict(row.partition(b" ")[::2] for row in rest.split(b"\n"))
                commits[sha] = _commit(sha, about[b"author"], about[b"author-time"], about[b"summary"])
            stretches.append(Blamed(int(line), int(count), commits[sha]))
        return sorted(stretches, key=lambda stretch: stretch.line)

    def search(self, query: str) -> Found:
        """Finds literal text in any case, in file names and in lines."""
        if not query.strip() or re.search("[\0\n\ud800-\udfff]", query) or len(query) > EXCERPT:
            raise Refusal(f"Search for one line of plain text, of up to {EXCERPT} characters.", "q")
        options = ["-I", "-n", "-z", "-i", "-F", "-f", "-", self.sha]
        bounds = {"limit": LISTING_BYTES, "seconds": SECONDS, "env": {"LC_ALL": "C.UTF-8"}}
        said = self.mirror.git("grep", *options, stdin=query.encode(), ok=(0, 1), **bounds).data
        rows = re.findall(rb"\w{40}:([^\0]+)\0(\d+)\0([^\n]*)", said)
        rows += self._lines_in_utf16(query)
        matches = [Match(names.to_text(path), int(line), _excerpt(text, query)) for path, line, text in rows[:MATCHES]]
        files = [path for path in self.mirror.paths(self.sha) if query.casefold() in path.casefold()]
        more = len(rows) > MATCHES or len(files) > NAMED_FILES or len(said) == LISTING_BYTES
        return Found(files[:NAMED_FILES], matches, more)

    def _lines_in_utf16(self, query: str) -> Iterator[tuple[bytes, int, bytes]]:
        """To git, such a file is binary."""
        options = ["-l", "-z", "-P", r"^(\xff\xfe|\xfe\xff)", self.sha]
        found = self.mirror.git("grep", *options, ok=(0, 1), limit=LISTING_BYTES, seconds=SECONDS, env={"LC_ALL": "C"})
        if not (paths := re.findall(rb"\w{40}:([^\0]+)\0", found.data)):
            return
        with commit_files.files_at(self.mirror, self.sha) as read:
            for path in paths:
                if encodings.encoding_of(data := read(names.to_text(path)) or b"").startswith("utf-16"):
                    lines = enumerate(decoded(data).split("\n"), 1)
                    yield from ((path, at, line.encode()) for at, line in lines if query.lower() in line.lower())

    def files_among(self, paths: Iterable[str]) -> set[str]:
        asked = [path for path in dict.fromkeys(paths) if re.fullmatch(r"(?!\.\.?/)[^\0\n\r]+", path)]
        request = b"".join(f"{self.sha}:".encode() + names.to_bytes(path) + b"\n" for path in asked)
        kinds = self.mirror.git("cat-file", "--batch-check=%(objecttype)", stdin=request).data.split(b"\n")
        return {path for path, kind in zip(asked, kinds, strict=False) if kind == b"blob"}


def _argument(text: str, field: str) -> str:
    name = names.to_bytes(text)
    if b"\0" in name or len(name) > NAME_LIMIT:
        raise Refusal(f"The {field} holds a NUL byte, or is longer than {NAME_LIMIT:,} bytes.", field)
    return os.fsdecode(name)


def _entry(row: bytes, folder: str) -> Entry:
    found = _ENTRY.match(row)
    assert found
    mode, sha, size, name = found.groups()
    path = f"{folder}/{names.to_text(name)}".removeprefix("/")
    return Entry(path, KINDS.get(mode.decode(), "file"), sha.decode(), int(size) if size.isdigit() else None)


def _commit(sha: bytes, author: bytes, seconds: bytes, subject: bytes) -> Commit:
    at = datetime.fromtimestamp(min(int(seconds or 0), 2**37), UTC)
    return Commit(sha.decode(), author.decode(errors="replace"), at, storable(subject.decode(errors="replace")))


def _excerpt(line: bytes, query: str) -> str:
    text = line.decode(errors="replace").strip()
    start = max(text.lower().find(query.lower()) - EXCERPT // 4, 0) if len(text) > 2 * EXCERPT else 0
    return "…" * bool(start) + text[start : start + 2 * EXCERPT] + "…" * (len(text) > start + 2 * EXCERPT)
