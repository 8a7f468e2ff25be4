"""Brabo's bare copies of a project's submodules. They lie in the mirror's objects, which every sandbox may read."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from apps.core.failures import InfraFailure
from apps.repos import addresses, lfs, named_addresses, names, partial_clones
from apps.repos.local import LocalRepository
from apps.repos.mirror import GITLINK, Mirror
from apps.repos.mirror_folder import BRANCHES, REFS
from apps.repos.named_addresses import Access, Unavailable
from apps.repos.process import GitFailure, GitOutage, git
from apps.repos.source import Source

FILE = ".gitmodules"
_OF_A_CLONE = {f"{BRANCHES}/*": f"{BRANCHES}/*", "refs/heads/*": "refs/local/*", "refs/tags/*": "refs/tags/*"}


class Submodule(Mirror):
    """One submodule, as a commit of `outer` declares it. Nothing is fetched until `obtain` is called."""

    def __init__(self, access: Access, outer: Mirror, folder: bytes, name: str, declared: dict[str, str]) -> None:
        self.access, self.outer, self.folder, self.name = access, outer, folder, name
        self.url, self.is_wanted = declared.get("url", ""), declared.get("update") != "none"
        key = hashlib.sha256(f"{outer.path.name}\0{name}\0{self.url}".encode()).hexdigest()[:20]
        super().__init__(outer.project_id, access.project.objects / "modules" / f"{key}.git")
        self.source = Source(f"the submodule {names.to_text(folder)}")

    @cached_property
    def clone(self) -> LocalRepository | None:
        with suppress(GitFailure):
            return self.outer.clone and self.outer.clone.submodule(self.name, self.folder)
        return None

    @cached_property
    def address(self) -> str:
        """Blank unless a person gave it, since what lies inside the submodule is sought from here too."""
        is_known = self.url and self._is_vouched_for and (self.outer.address or not self.url.startswith("."))
        return self.access.by_token(addresses.joined(self.outer.address, self.url)) if is_known else ""

    @property
    def lineage(self) -> list[str]:
        return [*self.outer.lineage, self.address]

    def need(self, *shas: str) -> None:
        pass

    def has(self, commit: str) -> bool:
        asked = f"{commit}\n".encode()
        return self.is_made and self.git("cat-file", "--batch-check=%(objecttype)", stdin=asked).text == "commit"

    def obtain(self, commit: str, *, on_a_branch: bool = False) -> None:
        """Fetches until the commit is here, from the person's own clone first. Raises `Unavailable`, or `Wait`.

        Some hosts give out any fork's commit by its id, so an agent's choice must be `on_a_branch` or a tag.
        """
        if self.has(commit):
            os.utime(self.path)  # What is in use is not pruned.
            return
        by_id = [] if on_a_branch else [commit]
        if self.clone:
            with suppress(GitFailure):
                self._fetch_from(Source(str(self.clone.path)), _OF_A_CLONE | {"HEAD": "refs/checked-out"}, by_id)
            if self.has(commit):
                return
        source = self._remote(self.access)
        with self.access.trying(source.location, commit):
            self._fetch_from(source, REFS, by_id)
        if not self.has(commit):
            where = addresses.shown(self.address)
            raise Unavailable(f"{where} does not have the commit {commit[:12]}. It may never have been pushed.")

    def refresh(self) -> None:
        """Fetches what is new, where that needs no question, so that an agent can move to it."""
        if self.clone:
            with suppress(InfraFailure):
                self._fetch_from(Source(str(self.clone.path)), _OF_A_CLONE, [])
        with suppress(Unavailable, InfraFailure):
            source = self._remote(replace(self.access, lease=None))
            with self.access.trying(source.location, ""):
                self._fetch_from(source, REFS, [])

    @cached_property
    def _is_vouched_for(self) -> bool:
        """No agent can write a submodule's own files, so only the project's `.gitmodules` is in doubt."""
        return self.outer is not self.access.project or named_addresses.is_peoples(self.outer, FILE, self.url)

    def _remote(self, access: Access) -> Source:
        if not self.url:
            raise Unavailable(f"{FILE} cannot be parsed, or gives no address for it.")
        if not self.address:
            raise Unavailable("An agent wrote its address, which Brabo follows only once it is on the default branch.")
        purpose = f"The submodule {names.to_text(self.folder)}"
        return access.source(self.address, named_by=self.outer.lineage, purpose=purpose)

    def _fetch_from(self, source: Source, refs: dict[str, str], by_id: list[str]) -> None:
        self._make()
        os.utime(self.path)
        with self._lock():
            try:
                partial_clones.fetch(self.path, source, refs)
            except GitFailure as failure:
                if not source.config or isinstance(failure, GitOutage):
                    raise
                # A public repository may have been renamed, or lie beyond what the token is for.
                try:
                    partial_clones.fetch(self.path, source := Source(source.location), refs)
                except GitFailure:
                    raise failure from None
            for commit in (one for one in by_id if not self.has(one)):
                with suppress(GitFailure):
                    partial_clones.fetch(self.path, source, {commit: f"refs/recorded/{commit}"})

    def _make(self) -> bool:
        if not self.is_made:
            with self._lock():
                git(self.path.parent, "init", "--quiet", "--bare", "--template=", self.path.name)
                self._ready.touch()
        return False


def recorded(mirror: Mirror, files: str) -> dict[bytes, str]:
    """The commit of each submodule of a commit or a tree, by its folder."""
    return {path: entry.sha for path, entry in mirror.entries(files).items() if entry.mode == GITLINK}


def declared(access: Access, mirror: Mirror, files: str) -> Iterator[tuple[Submodule, str]]:
    """Each submodule with its commit. While a conflict breaks the project's `.gitmodules`, the merged one stands in."""
    if not (links := recorded(mirror, files)):
        return
    found = named_addresses.settings_in(mirror, f"{files}:{FILE}")
    if mirror is access.project and (not found or "none" in found.values()):
        merged = named_addresses.merged_settings(mirror, FILE)
        # Work cannot switch off a submodule, and with it the tests that lie there.
        found = {key: one for key, one in found.items() if not key.endswith(".update") or merged.get(key) == one}
        found = found or merged
    sections = {
        value.rstrip("/"): key.removesuffix(".path")
        for key, value in found.items()
        if key.startswith("submodule.") and key.endswith(".path")
    }
    for folder, commit in links.items():
        section = sections.get(names.to_text(folder), "")
        about = {key: found[name] for key in ("url", "update") if (name := f"{section}.{key}") in found}
        yield (
            Submodule(access, mirror, folder, section.removeprefix("submodule.") or names.to_text(folder), about),
            commit,
        )


def follow(access: Access, mirror: Mirror, copy: LocalRepository, old: str, new: str) -> None:
    """Moves a working copy's submodules from where `old` has them to where `new` does, as `git submodule update` would.

    One that the person has at another commit stays, and so does one whose uncommitted work is in the way.
    """
    before = recorded(mirror, old)
    for module, commit in declared(access, mirror, new):
        inner, was = copy.checked_out(module.folder), before.get(module.folder)
        if not (inner and was and was != commit and inner.head == was):
            continue
        with suppress(Unavailable, InfraFailure, OSError):
            module.obtain(commit)
            incoming = f"refs/brabo/{commit}"
            Source(str(inner.path)).reach(module.path, "push", ["--quiet", "--no-thin"], [f"{commit}:{incoming}"])
            lfs.copy(module.lfs.folder, inner.lfs_store, lfs.pointers(module, commit).values())
            inner.git("checkout", "--quiet", "--detach", "--no-overwrite-ignore", commit, ok=(0, 1))
            inner.git("update-ref", "-d", incoming)
            if inner.head == commit:
                follow(access, module, inner, was, commit)
