"""Finding the repository that a person means, and what they should know about it. This only reads."""

import os
import re
import stat
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from django.conf import settings

from apps.core.failures import HostBusy
from apps.core.paths import pasted_path
from apps.core.refusals import Refusal
from apps.core.text import storable, typed
from apps.repos import addresses, git_errors
from apps.repos.local import LocalRepository
from apps.repos.process import GitFailure
from apps.repos.source import Source

ANSWER_SECONDS = 30
USUAL_BRANCHES = ("main", "master", "trunk")


@dataclass(frozen=True)
class Location:
    location: str
    name: str
    default_branch: str
    warnings: list[str] = field(default_factory=list)
    empty: bool = False
    """It has no commit yet. `publishing.start_history` makes one."""


def inspect(text: str) -> Location:
    text = pasted_path(typed(text, "repository", limit=2000))
    if not text:
        raise _refusal("The repository is blank. Type the path of its folder, or its URL.")
    if re.search(r"[\x00-\x1f]", text):
        raise _refusal("The repository has a line break or a tab in it. Type one path or URL.")
    if text.lower().startswith("file://"):
        return _local(text, typed(unquote(text[7:].removeprefix("localhost")), "repository", limit=2000, required=True))
    if os.path.lexists(os.path.expanduser(text)):  # noqa: PTH111
        return _local(text, text)
    return _remote(text) if addresses.is_url(text) else _local(text, text)


def _refusal(message: str) -> Refusal:
    return Refusal(storable(message), "repository")


def _name(location: str) -> str:
    return re.split("[/:]", location.removesuffix(".git").rstrip("/"))[-1][:100]


def _remote(text: str) -> Location:
    for url in addresses.meanings(text):
        try:
            refs = Source(url).reach("/", "ls-remote", ["--symref"], ["HEAD", "refs/heads/*"], seconds=ANSWER_SECONDS)
        except GitFailure as failure:
            reason = failure.cause
            if isinstance(failure, HostBusy):
                break
            continue
        except HostBusy as busy:
            raise _refusal(f"{busy} Try again later.") from None
        rows = re.findall(r"^(\w+)\trefs/heads/(.+)$", refs.text, re.MULTILINE)
        if rows and len(rows[0][0]) != 40:
            raise _uses_sha256(url)
        head = re.search(r"^ref: refs/heads/(.+)\tHEAD$", refs.text, re.MULTILINE)
        branch = _default_branch([branch for _, branch in rows], declared=head[1] if head else "", current="")
        return Location(url, _name(url), branch, empty=not rows)
    if re.search("could not read (Username|Password)|Authentication failed", reason):
        reason = "It does not exist, or it asks for a password."
    elif git_errors.is_missing(reason):
        reason = "The repository is not found there."
    elif plain := git_errors.explain(reason, writing=False):
        raise _refusal(f"Brabo cannot read {addresses.shown(text)}. {plain}")
    raise _refusal(
        f"Brabo cannot read {addresses.shown(text)}. {reason.rstrip('.')}. Check the address. "
        "For a private repository, connect its host with a token, or use a local clone or an ssh address that works "
        "on this machine without a prompt."
    )


def _uses_sha256(location: str) -> Refusal:
    return _refusal(f"{location} names its commits by SHA-256, which Brabo cannot work with. Use a SHA-1 repository.")


def _default_branch(branches: Collection[str], *, declared: str, current: str) -> str:
    """What the repository declares; else a usual name, since a working copy is often on a branch of the day."""
    likeliest = [declared, current if current in USUAL_BRANCHES else "", *USUAL_BRANCHES, current, *branches]
    return next((branch for branch in likeliest if branch in branches), declared or current or USUAL_BRANCHES[0])


def _local(text: str, name: str) -> Location:
    path = Path(os.path.realpath(os.path.expanduser(name)))  # noqa: PTH111
    cure = "Type the full path of the repository's folder, or its whole URL."
    try:
        # Since Python 3.14, `is_dir` takes a folder that may not be read for a missing one.
        if not stat.S_ISDIR(path.stat().st_mode):
            raise _refusal(f"{text} is a file. {cure}")
        if any(path.is_relative_to(Path(settings.BRABO_HOME, own).resolve()) for own in ("mirrors", "checkouts")):
            raise _refusal(f"{text} is one of Brabo's own copies. Choose the repository that it was made from.")
        root, warnings = _root(text, LocalRepository(path))
        return _describe(text, LocalRepository(root), warnings)
    except (FileNotFoundError, NotADirectoryError):
        raise _refusal(f"{text} does not exist on this machine. {cure}") from None
    except OSError as error:
        raise _refusal(f"Brabo cannot open {text}: {error.strerror}. Check the path and who may read it.") from error
    except GitFailure as failure:
        if "not a git repository" in failure.cause:
            raise _not_a_repository(text) from failure
        raise _refusal(f"git cannot read {text}: {failure.cause} Repair it, or clone it afresh.") from failure


def _not_a_repository(text: str, because: str = "") -> Refusal:
    return _refusal(
        f"{text} is not a git repository{because}. Run `git init` there and commit, or choose another folder."
    )


def _root(text: str, given: LocalRepository) -> tuple[Path, list[str]]:
    """The main working copy, or the bare repository."""
    found = given.ask("rev-parse", "--is-inside-work-tree", "--path-format=absolute", "--git-common-dir")
    is_inside, folder = found.text.split("\n", 1)
    common = Path(folder).resolve()
    bare = given.ask("config", "--type=bool", "core.bare", ok=(0, 1)).text == "true"
    root = common.parent if common.name == ".git" and not bare else common
    if is_inside != "true":
        return root, []
    top = Path(given.ask("rev-parse", "--show-toplevel").text).resolve()
    if given.git_dir == common:
        root = top
    if given.path == top:
        return root, [] if root == top else [f"{text} is a linked worktree of {root}, which is the repository."]
    if not given.git("ls-files", "-z").data:
        raise _not_a_repository(text, f", and {top}, the one around it, tracks nothing in it")
    return root, [f"{text} is a folder of the repository {root}. Agents work on the whole repository."]


def _describe(text: str, repository: LocalRepository, warnings: list[str]) -> Location:
    location = str(repository.path)
    if location != storable(location):
        raise _refusal(f"The path of {text} is not valid UTF-8. Rename the folder.")
    facts = repository.ask("rev-parse", "--show-object-format", "--is-bare-repository", "--is-shallow-repository")
    object_format, is_bare, is_shallow = facts.text.split()
    if object_format != "sha1":
        raise _uses_sha256(text)
    branches = repository.ask("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").text.splitlines()
    current = repository.branch
    if not branches and not current:
        raise _refusal(f"{text} has a detached HEAD and no branch to merge into. Run `git switch -c main` there.")
    bare = is_bare == "true"
    declared = current if bare else _origins_default(repository)
    branch = _default_branch(branches, declared=declared, current=current)
    if branches:
        warnings += _about_history(repository, is_shallow=is_shallow == "true")
    if not bare:
        warnings += _about_working_copy(repository, branch)
    return Location(location, _name(location), branch, warnings, empty=not branches)


def _origins_default(repository: LocalRepository) -> str:
    found = repository.ask("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD", ok=(0, 1))
    return found.text.removeprefix("refs/remotes/origin/")


def _about_history(repository: LocalRepository, *, is_shallow: bool) -> Iterator[str]:
    if is_shallow:
        yield "This is a shallow clone, so agents see only its recent history. `git fetch --unshallow` gets the rest."
    if repository.git_dir.stat().st_uid != os.getuid():
        yield "The repository belongs to another user. What Brabo writes there will belong to the user that runs Brabo."


def _about_working_copy(repository: LocalRepository, branch: str) -> Iterator[str]:
    if (current := repository.branch) != branch:
        state = f"is on {current}" if current else "has a detached HEAD"
        yield f"The working copy {state}. Tasks start from {branch} and are merged into it."
    if repository.git("status", "--porcelain", "--ignore-submodules=all", "--no-renames").data:
        yield "The working copy has uncommitted changes. They stay as they are, and agents do not see them."
