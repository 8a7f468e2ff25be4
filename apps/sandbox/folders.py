"""Deleting a folder that an agent has had. Imports no Django."""

import os
import uuid
from pathlib import Path


def remove(path: Path) -> None:
    """Deletes a folder.

    Follows no link, and minds neither modes nor depth. Call it once the folder's sandbox has ended.

    Each inner folder is moved to the top before it is emptied, so that no path grows long and nothing recurses.
    """
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    path.chmod(0o700)
    pending = _empty(path, path)
    while pending:
        folder = pending.pop()
        pending += _empty(folder, path)
        folder.rmdir()
    path.rmdir()


def _empty(folder: Path, top: Path) -> list[Path]:
    with os.scandir(folder) as listing:
        entries = [(Path(entry), entry.is_dir(follow_symlinks=False)) for entry in listing]
    moved = []
    for entry, is_folder in entries:
        if is_folder:
            entry.chmod(0o700)
            moved.append(entry.rename(top / uuid.uuid4().hex))
        else:
            entry.unlink()
    return moved
