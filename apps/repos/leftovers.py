"""What builds and test runs leave behind, as ignore patterns. A project's own `.gitignore` outranks them."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator

_PYTHON = "__pycache__/ *.py[co] *.egg-info/ .eggs/ .venv .tox/ .nox/ __pypackages__/ .ipynb_checkpoints/"
_PYTHON_BUILDS = "**/build/lib/ **/build/lib.*/ **/build/temp.*/ **/build/bdist.*/ **/dist/*.whl **/dist/*.tar.gz"
_PYTHON_CHECKS = ".pytest_cache/ .mypy_cache/ .ruff_cache/ .hypothesis/ .coverage .coverage.*.* htmlcov/"
_NODE = "node_modules .npm/ .pnpm-store/ .eslintcache .nyc_output/ .parcel-cache/ .next/ .turbo/ *.tsbuildinfo"
_OTHERS = ".cache/ .gradle/ .DS_Store nohup.out .brabo-draft-*"
ALWAYS = "\n".join([*f"{_PYTHON} {_PYTHON_BUILDS} {_PYTHON_CHECKS} {_NODE} {_OTHERS}".split(), ""])

_OWN_FOLDER = {
    b"pyvenv.cfg": (b"bin", b"include", b"lib", b"lib64", b"share"),
    b"conda-meta": (),
    b"CACHEDIR.TAG": (),
}
"""These mark their whole folder. If that folder also holds tracked files, only the parts listed are leftovers."""
_BESIDE = {
    **dict.fromkeys((b"Cargo.toml", b"pom.xml", b"build.sbt"), b"target"),
    **dict.fromkeys((b"build.gradle", b"build.gradle.kts"), b"build"),
}
MARKERS = (*_OWN_FOLDER, *_BESIDE)


def patterns(found: Iterable[bytes], tracked: Collection[bytes]) -> bytes:
    """The ignore file's content. `found` holds the paths of the markers in a checkout."""
    tracked_folders = {b""} | {folder for parent in set(map(posixpath.dirname, tracked)) for folder in _up(parent)}
    paths = [path for marker in found for path in _marked_by(marker, tracked_folders)]
    return ALWAYS.encode() + b"".join(b"/%s\n" % _escaped(path) for path in paths)


def _up(folder: bytes) -> Iterator[bytes]:
    while folder:
        yield folder
        folder = posixpath.dirname(folder)


def _marked_by(marker: bytes, tracked_folders: set[bytes]) -> list[bytes]:
    folder, name = posixpath.split(marker)
    if name in _OWN_FOLDER and folder not in tracked_folders:
        return [folder]
    parts = (name, *_OWN_FOLDER[name]) if name in _OWN_FOLDER else (_BESIDE[name],)
    return [path for part in parts if (path := posixpath.join(folder, part)) not in tracked_folders]


def _escaped(path: bytes) -> bytes:
    return re.sub(rb"[\r\n]", b"?", re.sub(rb"[\\*?\[ ]", rb"\\\g<0>", path))
