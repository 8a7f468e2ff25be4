"""Reading and building commits in Brabo's own copy of a project's repository."""

import posixpath
import re
import tempfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from apps.core.text import storable
from apps.repos import authorship, names, signing
from apps.repos.lfs_filter import LONGEST_POINTER
from apps.repos.mirror_folder import MirrorFolder
from apps.repos.models import Bundle
from apps.repos.process import Output, git

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
GITLINK = "160000"
LOGGED_COMMITS = 200
SAME_EACH_TIME = {"NAME": "brabo[bot]", "EMAIL": "brabo@brabo.invalid", "DATE": "2000-01-01T00:00:00Z"}
"""The identity of a commit that is never published, so that making it again gives the same id."""


@dataclass(frozen=True)
class Merge:
    tree: str
    conflicts: list[str]


@dataclass(frozen=True)
class Logged:
    sha: str
    author: str
    message: str


@dataclass(frozen=True)
class Entry:
    mode: str
    sha: str


@lru_cache(maxsize=10_000)
def _fact(path: Path, made_at: int, boundary: bytes, *args: str) -> Output:
    """git's answer to a question about objects, which never change. Only a shallow history's boundary can move."""
    return git(path, *args, env={"GIT_DIR": str(path)}, ok=(0, 1))


@lru_cache(maxsize=4)
def _listing(path: Path, commit: str) -> Output:
    """A commit's files. Each sandbox and each gate of a round asks for the same few, and one can take megabytes."""
    return git(path, "ls-tree", "-r", "-z", commit, env={"GIT_DIR": str(path)})


class Mirror(MirrorFolder):
    """Commits and trees are named by their full ids. Call nothing here inside a transaction: any call may fetch."""

    def find(self, prefix: str) -> str | None:
        """The commit whose id begins so, also if another machine made it."""
        stored = Bundle.objects.filter(project_id=self.project_id, commit__startswith=prefix.lower())
        self.need(*stored.values_list("commit", flat=True))
        return self.git("rev-parse", "--verify", "--quiet", f"{prefix}^{{commit}}", ok=(0, 1, 128)).text or None

    def tree(self, commit: str) -> str:
        self.need(commit)
        tree = self._ask("rev-parse", "--verify", f"{commit}^{{tree}}").text
        self._present.add(tree)
        return tree

    def is_ancestor(self, a: str, b: str) -> bool:
        self.need(a, b)
        return a == b or self._ask("merge-base", "--is-ancestor", a, b).code == 0

    def merge_base(self, a: str, b: str) -> str | None:
        """The latest commit that both descend from. None when they share no history."""
        self.need(a, b)
        return self._ask("merge-base", a, b).text or None

    def commits(self, head: str, *, since: Sequence[str]) -> list[str]:
        """Those that lead to `head` and to none of `since`, newest first. Merges are left out."""
        self.need(head, *since)
        return self.git("rev-list", "--no-merges", head, "--not", *since).text.split()

    def log(self, head: str, *, since: str) -> list[Logged]:
        """The latest commits that lead to `head` and not to `since`, oldest first. Merges are left out."""
        self.need(head, since)
        options = ["--no-merges", "--reverse", f"--max-count={LOGGED_COMMITS}", "-z", "--format=%H%n%an%n%B"]
        records = self.git("log", *options, head, f"^{since}").fields
        return [Logged(*record.decode(errors="replace").split("\n", 2)) for record in records]

    def history(self, heads: Collection[str], *, without: str | None = None) -> list[str]:
        """These commits and all that lead to them, but for those that also lead to `without`."""
        self.need(*heads)
        wanted = "".join(f"{head}\n" for head in heads) + (f"^{without}\n" if without else "")
        return self.git("rev-list", "--stdin", stdin=wanted.encode()).text.split()

    def parent(self, commit: str) -> str:
        """The commit's first parent, or the empty tree if it has none, so that it can still be compared."""
        self.need(commit)
        return self._ask("rev-parse", "--quiet", "--verify", f"{commit}^").text or EMPTY_TREE

    def commit(self, tree: str, parents: Sequence[str], *, author: str, message: str) -> str:
        """Makes a commit that may be published. It is signed if the project has a key."""
        identity = {"NAME": f"{author}[bot]", "EMAIL": authorship.address(self.project_id, author)}
        commit = self.write_commit(tree, parents, identity, message)
        if key := signing.key_of(self.project_id):
            content = signing.signed(self.git("cat-file", "commit", commit).data, key)
            commit = self.git("hash-object", "-t", "commit", "-w", "--stdin", stdin=content).text
        return self._store(commit, tree, parents)

    def keep(self, tree: str, parents: Sequence[str], checkout_id: int | None = None) -> None:
        """Makes a tree outlast the mirror, in a commit that is the same each time and is never published."""
        message = f"Files of checkout {checkout_id}" if checkout_id else "Merge"
        self._store(self.write_commit(tree, parents, SAME_EACH_TIME, message), tree, parents, checkout_id)

    def write_commit(self, files: str, parents: Sequence[str], identity: dict[str, str], message: str) -> str:
        """Commits the files of a tree or a commit. Only this mirror has the result."""
        self.need(files, *parents)
        env = {f"GIT_{who}_{what}": value for who in ("AUTHOR", "COMMITTER") for what, value in identity.items()}
        lineage = [part for parent in dict.fromkeys(parents) for part in ("-p", parent)]
        text = f"{storable(message).strip()}\n".encode()
        return self.git("commit-tree", f"{files}^{{tree}}", *lineage, stdin=text, env=env).text

    def write_blob(self, content: bytes) -> str:
        return self.git("hash-object", "-w", "--stdin", stdin=content).text

    def merge(self, ours: str, theirs: str, *, keep: bool = True) -> Merge:
        """Merges two commits. A caller that commits the tree at once, or drops it, need not have it kept."""
        self.need(ours, theirs)
        merged = self.git("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs, ok=(0, 1))
        tree, *conflicts = merged.fields
        if keep:
            self.keep(tree.decode(), [ours, theirs])
        self._present.add(tree.decode())
        return Merge(tree.decode(), [names.to_text(path) for path in conflicts])

    def graft(self, base: str, commit: str, paths: Iterable[str]) -> str:
        """The base's tree, with these files as the commit has them."""
        entries = self.entries(commit)
        return self.with_entries(base, {path: entries.get(names.to_bytes(path)) for path in paths})

    def with_entries(self, base: str, entries: Mapping[str, Entry | None]) -> str:
        """The base's tree with these entries, and without those that are None."""
        self.need(base)
        wanted = {names.to_bytes(path): entry or Entry("0", "0" * 40) for path, entry in entries.items()}
        lines = names.terminated(f"{entry.mode} {entry.sha}\t".encode() + path for path, entry in wanted.items())
        with tempfile.TemporaryDirectory() as folder:
            index = {"GIT_INDEX_FILE": f"{folder}/index"}
            self.git("read-tree", base, env=index)
            self.git("update-index", "-z", "--index-info", stdin=lines, env=index)
            return self.git("write-tree", env=index).text

    def entries(self, commit: str) -> dict[bytes, Entry]:
        self.need(commit)
        rows = (row.split(b"\t", 1) for row in _listing(self.path, commit).fields)
        return {path: Entry(about[:6].decode(), about[-40:].decode()) for about, path in rows}

    def paths(self, commit: str) -> list[str]:
        self.need(commit)
        return [names.to_text(row.partition(b"\t")[2]) for row in _listing(self.path, commit).fields]

    def read(self, commit: str, path: str, limit: int = 1_000_000) -> bytes | None:
        """A file's first `limit` bytes, also of an LFS file. None for anything else, such as a link out of the tree."""
        self.need(commit)
        name = posixpath.normpath(names.to_bytes(path))
        if b"\0" in name or name.split(b"/")[0] in (b"", b".", b".."):
            return None
        request, most = f"{commit}:".encode() + name + b"\0", max(limit, LONGEST_POINTER + 1)
        reply = self.git("cat-file", "--batch", "--follow-symlinks", "-z", stdin=request, limit=most + 100).data
        header = re.match(rb"[0-9a-f]{40} blob (\d+)\n", reply)
        return self.lfs.resolved(reply[header.end() :][: min(int(header[1]), most)], limit) if header else None

    def _ask(self, *args: str) -> Output:
        self._make()
        shallow = self.path / "shallow"
        return _fact(
            self.path, self._ready.stat().st_mtime_ns, shallow.read_bytes() if shallow.exists() else b"", *args
        )
