"""Making a new repository on this machine."""

import os
from pathlib import Path

from django.conf import settings

from apps.core.paths import pasted_path
from apps.core.refusals import Refusal
from apps.core.text import typed
from apps.repos.process import git

_BARE_PARTS = {"HEAD", "config", "objects", "refs"}


def vacant(text: str) -> Path:
    """The place that a person typed, if a repository can be made there."""
    text = pasted_path(typed(text, "folder", limit=2000))
    given = Path(os.path.expanduser(text))  # noqa: PTH111
    if not given.is_absolute() or not text.isprintable():
        raise Refusal("Type the folder's full path on one line, such as ~/code/shop.", "folder")
    path = Path(os.path.realpath(given))
    if any(path.is_relative_to(Path(settings.BRABO_HOME, own).resolve()) for own in ("mirrors", "checkouts")):
        raise Refusal(f"{path} is among Brabo's own copies, which it may remove. Choose another place.", "folder")
    try:
        nearest = next(place for place in (path, *path.parents) if place.exists())
        if not nearest.is_dir():
            raise Refusal(f"{nearest} is a file. Choose a folder that is empty or does not exist yet.", "folder")
        if nearest == path and any(path.iterdir()):
            raise Refusal(f"{path} is not empty. Choose a new folder, or adopt it if it is a repository.", "folder")
    except OSError as error:
        raise Refusal(f"Brabo cannot open {path}: {error.strerror}. Choose another place.", "folder") from error
    if not os.access(nearest, os.W_OK):
        raise Refusal(f"Brabo may not write in {nearest}. Choose another place.", "folder")
    return path


def initialise(path: Path, branch: str, *, bare: bool) -> None:
    """Makes the repository. Safe to repeat: git completes one that it had begun, and leaves a whole one alone."""
    path.mkdir(parents=True, exist_ok=True)
    if {entry.name for entry in path.iterdir()} - (_BARE_PARTS if bare else {".git"}):
        raise Refusal(f"{path} is no longer empty. Empty it and retry, or choose another folder.")
    git(path, "init", "--quiet", "--template=", f"--initial-branch={branch}", *(["--bare"] if bare else []))
