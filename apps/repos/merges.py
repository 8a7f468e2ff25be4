"""Merges in detail: what kind each conflict is, and trial merges that nothing stores or publishes."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from apps.repos import lines, names
from apps.repos.mirror import GITLINK, SAME_EACH_TIME, Entry, Mirror

SYMLINK = "120000"


class Kind(StrEnum):
    TEXT = "text"
    BINARY = "binary"
    DELETED = "modify/delete"
    RENAMED = "rename"
    FOLDER = "file/directory"
    SYMLINK = "symlink"
    SUBMODULE = "submodule"
    MODE = "mode"


@dataclass(frozen=True)
class Conflict:
    """One path that git could not merge, with the version that each side has of it, if any."""

    kind: Kind
    path: str
    """Where the merged tree has it."""
    home: str
    """Where it belongs. It differs from `path` when something of another type has taken that name."""
    related: tuple[str, ...]
    """The file's other names, after a rename."""
    base: Entry | None
    ours: Entry | None
    theirs: Entry | None


@dataclass(frozen=True)
class Trial:
    tree: str
    conflicts: list[Conflict]


@dataclass(frozen=True)
class Clash:
    """Two changes to the same lines, or to a file that has no lines."""

    path: str
    kept: bytes
    lost: bytes


def differing(old: dict[bytes, Entry], new: dict[bytes, Entry]) -> set[bytes]:
    """The paths at which two listings differ."""
    return {path for path, _ in old.items() ^ new.items()}


def stand_in(mirror: Mirror, files: str, *parents: str) -> str:
    """A commit that gives the files of a tree or a commit another ancestry. Only this mirror has it."""
    return mirror.write_commit(files, parents, SAME_EACH_TIME, "Trial")


def trial(mirror: Mirror, ours: str, theirs: str, *, base: str = "") -> Trial:
    """Merges two commits. With `base`, it merges what each changed since then, whatever their history."""
    if base:
        root = stand_in(mirror, base)
        ours, theirs = stand_in(mirror, ours, root), stand_in(mirror, theirs, root)
    mirror.need(ours, theirs)
    fields = iter(mirror.git("merge-tree", "--write-tree", "--messages", "-z", ours, theirs, ok=(0, 1)).fields)
    tree = next(fields).decode()
    stages: dict[str, dict[str, Entry]] = defaultdict(dict)
    for row in iter(lambda: next(fields, b""), b""):
        about, _, path = row.partition(b"\t")
        mode, sha, stage = about.decode().split()
        stages[names.to_text(path)][stage] = Entry(mode, sha)
    said: dict[str, str] = defaultdict(str)
    related: dict[str, list[str]] = defaultdict(list)
    for paths, topic in _messages(fields):
        for name in paths:
            said[name] += topic
            related[name] += paths
    conflicts = []
    for name, versions in stages.items():
        home = re.sub(rf"~({ours}|{theirs})(_\d+)?$", "", name)
        others = tuple(other for other in dict.fromkeys(related[name]) if other not in (name, home))
        was, our, their = map(versions.get, "123")
        conflicts.append(Conflict(_kind(said[name], our, their), name, home, others, was, our, their))
    return Trial(tree, conflicts)


def _messages(fields: Iterator[bytes]) -> Iterator[tuple[list[str], str]]:
    """Each message's paths and topic. git prints a count, the paths, a stable topic and an unstable sentence."""
    for count in fields:
        paths = [names.to_text(next(fields)) for _ in range(int(count))]
        topic, _ = next(fields).decode(), next(fields)
        yield paths, topic


def _kind(topics: str, ours: Entry | None, theirs: Entry | None) -> Kind:
    modes = {entry.mode for entry in (ours, theirs) if entry}
    applies = {
        Kind.FOLDER: "file/directory" in topics,
        Kind.SUBMODULE: GITLINK in modes,
        Kind.RENAMED: "rename" in topics,
        Kind.SYMLINK: "distinct modes" in topics,
        Kind.DELETED: not (ours and theirs),
        Kind.BINARY: "binary" in topics,
        Kind.MODE: len(modes) > 1,
    }
    return next((kind for kind, does in applies.items() if does), Kind.SYMLINK if SYMLINK in modes else Kind.TEXT)


def overlay(mirror: Mirror, winner: str, other: str, *, base: str) -> tuple[str, set[Clash]]:
    """The tree with what both changed since `base`. Where they clash it has the winner's, and never a marker."""
    merge, clashes = trial(mirror, winner, other, base=base), set[Clash]()
    if not merge.conflicts:
        return merge.tree, clashes
    winners, wanted = mirror.entries(winner), dict[str, Entry | None]()
    for conflict in merge.conflicts:
        was, ours, theirs = conflict.base, conflict.ours, conflict.theirs
        if conflict.kind == Kind.TEXT and was and ours and theirs:
            blob, lost = lines.overlay(mirror, was.sha, ours.sha, theirs.sha)
            wanted[conflict.path] = Entry(ours.mode, blob)
            clashes |= {Clash(conflict.path, *pair) for pair in lost}
        else:
            for path in (conflict.path, conflict.home, *conflict.related):
                wanted[path] = winners.get(names.to_bytes(path))
            clashes.add(Clash(conflict.home, repr(ours).encode(), repr(theirs).encode()))
    return mirror.with_entries(merge.tree, wanted), clashes
