"""Brabo's own bare copy of a project's repository. It is a cache, filled from the source and from stored bundles."""

import hashlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Self

from django.conf import settings
from django.db.models import Exists, OuterRef, Q
from django.db.models.functions import Now
from filelock import FileLock, Timeout

from apps.core import remotes
from apps.core.failures import HostBusy, InfraFailure
from apps.core.locks import release_connection
from apps.repos import partial_clones
from apps.repos.lfs_store import LfsStore
from apps.repos.local import LocalRepository
from apps.repos.models import Bundle, LfsObject, Repository
from apps.repos.process import GitFailure, Output, git
from apps.repos.source import Source

BRANCHES = "refs/remotes/origin"
REFS = {"refs/heads/*": f"{BRANCHES}/*", "refs/tags/*": "refs/tags/*"}
MAX_PACKS = 50
LOCK_SECONDS = 5
TURN_SECONDS = 3
LOOK_SECONDS = 5


@lru_cache(maxsize=100)
def _known_present(path: Path, made_at: int) -> set[str]:
    """The objects found so far. None ever leaves a mirror, so this holds until the mirror is made anew."""
    return set()


@lru_cache(maxsize=8)
def _parsed(listing: bytes) -> dict[str, str]:
    """What `for-each-ref` printed, as each ref's object by the ref's name."""
    return {os.fsdecode(row.partition(b"\t")[2]): row[:40].decode() for row in listing.split(b"\n")[:-1]}


def _outlast(lock: Path) -> None:
    """Waits for a lock file to go, or removes it.

    git holds a ref's lock for an instant, so one that stays was left by a git that was killed.
    """
    with suppress(FileNotFoundError):
        while abs(time.time() - lock.stat().st_mtime) < LOCK_SECONDS:
            time.sleep(0.05)
        lock.unlink()


class MirrorFolder:
    """The mirror as it lies on this machine: how it is made, fetched and restored. `Mirror` works with its commits."""

    def __init__(self, project_id: int, path: Path | None = None) -> None:
        self.project_id = project_id
        self.path: Path = path or settings.BRABO_HOME / "mirrors" / f"{project_id}.git"
        self.objects = self.path / "objects"
        self.lfs = LfsStore(self.objects / "lfs", project_id)
        self._ready = self.path / "brabo-ready"
        self._listed = self.path / "brabo-refs"
        self._caught_up = False

    @classmethod
    def of(cls, project_id: int) -> Self:
        mirror = cls(project_id)
        mirror._make()
        return mirror

    @property
    def is_made(self) -> bool:
        return self._ready.exists()

    @cached_property
    def repository(self) -> Repository:
        made = Exists(LfsObject.objects.filter(project=OuterRef("project")))
        return Repository.objects.select_related("connection").annotate(made=made).get(project_id=self.project_id)

    @property
    def may_have_lfs_objects(self) -> bool:
        """Whether an agent may have made any. It comes with the repository's row, so a push needs no query for it."""
        return self.lfs.folder.exists() or bool(vars(self.repository)["made"])

    @cached_property
    def source(self) -> Source:
        return Source.on(self.repository.connection, self.repository.location)

    @cached_property
    def clone(self) -> LocalRepository | None:
        """The person's own copy on this machine, if that is what Brabo copies."""
        return LocalRepository(Path(self.source.location)) if self.source.local else None

    @cached_property
    def address(self) -> str:
        """Where a clone was made from, or else the source. Submodules and LFS files are sought from here."""
        return (self.clone and self.clone.origin) or self.source.location

    @property
    def lineage(self) -> list[str]:
        """The addresses of the repositories that lead to this one, from the project's to its own."""
        return [self.address]

    def git(self, *args: str, **options: Any) -> Output:
        return git(self.path, *args, **options | {"env": {"GIT_DIR": str(self.path), **options.get("env", {})}})

    def fetch(self) -> None:
        if not self._make():
            with self._lock():
                self._fetch()

    def catch_up(self) -> None:
        """Fetches if another machine has seen the source change. While the source is down, what is here must do."""
        if self._make() or self._caught_up:
            return
        self._caught_up = True
        if Repository.objects.filter(project_id=self.project_id).exclude(fetched__in=["", self._digest]).exists():
            with suppress(InfraFailure):
                self.fetch()

    @property
    def refs(self) -> Mapping[str, str]:
        """The source's branches and tags as this machine last fetched them, by their full names here."""
        return _parsed(self._listing())

    def tip(self, branch: str) -> str | None:
        """The source's branch, as any machine last fetched it."""
        self.catch_up()
        if found := self.refs.get(f"{BRANCHES}/{branch}"):
            self._present.add(found)
        return found

    def fresh_tip(self, branch: str) -> str | None:
        """The source's branch as it is now."""
        self.fetch()
        return self.tip(branch)

    def need(self, *shas: str) -> None:
        """Brings back whichever of these commits and trees the mirror lacks, from their bundles or from the source."""
        self._make()
        if unseen := [sha for sha in shas if sha not in self._present]:
            for sha in self._missing(unseen):
                self._restore(sha)
            self._present.update(unseen)

    @property
    def _present(self) -> set[str]:
        return _known_present(self.path, self._ready.stat().st_mtime_ns)

    def _missing(self, shas: Collection[str]) -> list[str]:
        if wrong := [sha for sha in shas if not re.fullmatch("[0-9a-f]{40}", sha)]:
            raise ValueError(f"Not the id of a commit or a tree: {wrong}")
        found = self.git("cat-file", "--batch-check", stdin="".join(f"{sha}\n" for sha in shas).encode()).text
        return [line[:40] for line in found.splitlines() if line.endswith(" missing")]

    def _restore(self, sha: str) -> None:
        stored = Bundle.objects.filter(Q(commit=sha) | Q(tree=sha), project_id=self.project_id).order_by("pk").first()
        if stored:
            bundle = bytes(stored.data)
            header = bundle[: bundle.index(b"\n\n")].decode(errors="replace")
            self.need(*re.findall("^-([0-9a-f]{40})", header, re.MULTILINE))
            with tempfile.NamedTemporaryFile() as file:
                Path(file.name).write_bytes(bundle)
                self.git("bundle", "unbundle", file.name)
            return
        self.fetch()
        if self._missing([sha]):
            raise InfraFailure(
                f"{sha[:12]} is no longer in {self.source.location}, whose history may have been rewritten. "
                "Push that commit to any branch there and retry, or start the task again."
            )

    def _store(self, commit: str, tree: str, parents: Sequence[str], checkout_id: int | None = None) -> str:
        # Work that makes the same commit again needs it as if it were new, and old bundles are pruned.
        if not Bundle.objects.filter(project_id=self.project_id, commit=commit).update(created_at=Now()):
            ref = f"refs/stored/{commit}"
            _outlast(self.path / f"{ref}.lock")
            self.git("update-ref", ref, commit, config={"core.filesRefLockTimeout": "10000"})
            data = self.git("bundle", "create", "--quiet", "-", ref, *(f"^{parent}" for parent in parents)).data
            row = Bundle(project_id=self.project_id, checkout_id=checkout_id, commit=commit, tree=tree, data=data)
            Bundle.objects.bulk_create([row], ignore_conflicts=True)
        self._present.add(commit)
        return commit

    @contextmanager
    def _lock(self) -> Iterator[None]:
        """Locks the mirror, after a quick fetch. Behind a slow one, it raises `HostBusy` and keeps no thread."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        lock, since = FileLock(self.path.with_suffix(".lock")), self.path.with_suffix(".fetching")
        location, held_for = self.source.location, 0.0
        with suppress(FileNotFoundError):
            held_for = abs(time.time() - since.stat().st_mtime)
        release_connection()
        try:
            with remotes.calling(location):
                held = lock.acquire(timeout=max(TURN_SECONDS - held_for, 0))
        except Timeout:
            raise HostBusy(f"Brabo is still fetching from {location}.", remotes.RETRY_SECONDS) from None
        with held:
            since.touch()
            try:
                yield
            finally:
                since.unlink(missing_ok=True)

    def _make(self) -> bool:
        """Makes the mirror if there is none, and says whether it had to."""
        if self._ready.exists():
            return False
        with self._lock():
            if self._ready.exists():
                return False
            shutil.rmtree(self.path, ignore_errors=True)
            git(self.path.parent, "init", "--quiet", "--bare", "--template=", self.path.name)
            self.git("mktree")  # git knows the empty tree without storing it, and fsck then finds it missing.
            self._fetch()
            self._ready.touch()
        return True

    def _fetch(self) -> None:
        for lock in [*self.path.glob("*.lock"), *self.path.glob("refs/**/*.lock")]:
            _outlast(lock)
        if not self._has_all_of_a_local_source():
            self._listed.unlink(missing_ok=True)
            partial_clones.fetch(self.path, self.source, REFS, "--prune")
            (draft := self._listed.with_suffix(".new")).write_bytes(self._listing())
            draft.replace(self._listed)
        if len(list(self.objects.glob("pack/*.pack"))) > MAX_PACKS:
            # Unlike gc, this drops no object, and checkouts borrow some that no ref here leads to.
            # A backup holds this lock while it copies the files, and then the next fetch tidies up.
            with suppress(Timeout), FileLock(self.path.with_suffix(".packing"), blocking=False):
                self.git("repack", "-d", "-n", "--quiet", "--geometric=2", "--no-write-bitmap-index")
                self.git("pack-refs", "--all")
        self._caught_up, fetched = True, self._digest
        Repository.objects.filter(project_id=self.project_id).exclude(fetched=fetched).update(fetched=fetched)

    def _has_all_of_a_local_source(self) -> bool:
        """One git answers this, where a fetch that finds nothing new takes five. If it fails, the fetch says why."""
        if self.source.local and self._listed.exists() and not partial_clones.lacking(self.path)[0]:
            with suppress(GitFailure):
                listing = LocalRepository(Path(self.source.location)).ask(
                    "for-each-ref", "refs/heads", "refs/tags", seconds=LOOK_SECONDS
                )
                return listing.data.replace(b"\trefs/heads/", f"\t{BRANCHES}/".encode()) == self._listing()
        return False

    def _listing(self) -> bytes:
        """Only a fetch moves these refs. It removes the kept listing first, and writes it anew once it has ended."""
        with suppress(FileNotFoundError):
            return self._listed.read_bytes()
        return self.git("for-each-ref", BRANCHES, "refs/tags").data

    @property
    def _digest(self) -> str:
        return hashlib.sha256(self._listing()).hexdigest()
