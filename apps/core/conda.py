"""Installs programs from conda-forge into the user's cache folder, with no root. Imports no Django."""

import asyncio
import hashlib
import os
import shutil
import struct
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from filelock import FileLock

from apps.core import program_cache
from apps.core.failures import InfraFailure
from apps.core.text import one_line

POSTGRESQL = ["postgresql=17"]
REDIS = ["redis-server=8"]
_in_use = ExitStack()
_held: set[Path] = set()


class NotOffered(InfraFailure):
    """conda-forge answered, and has no such package or version for this machine."""


def prefix_of(specs: Sequence[str]) -> Path:
    digest = hashlib.sha256(" ".join(sorted(specs)).encode()).hexdigest()[:12]
    return program_cache.root() / digest


def is_installed(specs: Sequence[str]) -> bool:
    """Whether they are there. Asking counts as a use, so the answer holds for the next 30 days."""
    with program_cache.in_use([prefix := prefix_of(specs)]):
        return (prefix / program_cache.COMPLETE).exists()


def is_offered(specs: Sequence[str]) -> bool:
    """Installs them if so. A no is remembered, so that a fallback stays the same and costs no further request."""
    refused = prefix_of(specs).with_suffix(".not-offered")
    try:
        return not refused.exists() and bool(install(specs))
    except NotOffered:
        refused.touch()
        return False


def ensure(specs: Sequence[str], say: Callable[[str], None] = lambda message: None) -> Path:
    """Installs a program that Brabo itself runs, such as its database. It is not pruned while this process lives."""
    if (prefix := prefix_of(specs)) not in _held:
        _held.add(prefix)
        _in_use.enter_context(program_cache.in_use([prefix]))
    return install(specs, say)


def install(specs: Sequence[str], say: Callable[[str], None] = lambda message: None) -> Path:
    """The prefix that holds these packages. It is marked complete last, and cannot be moved afterwards."""
    prefix = prefix_of(specs)
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(prefix.with_suffix(".lock")):
        if not is_installed(specs):
            say(f"Downloading {', '.join(specs)} from conda-forge (first start only)")
            shutil.rmtree(prefix, ignore_errors=True)
            try:
                asyncio.run(_install(specs, prefix))
            except NotOffered:
                raise
            except Exception as error:
                raise InfraFailure(f"Could not install {', '.join(specs)} from conda-forge: {error}") from error
            _match_bytecode(prefix)
            (prefix / program_cache.COMPLETE).touch()
    return prefix


def _match_bytecode(prefix: Path) -> None:
    """Gives Python's sources back the times that their bytecode names, which unpacking rounds to even seconds.

    A sandbox cannot write to the prefix, so every Python in it would otherwise compile half its library at each start.
    """
    for compiled in prefix.glob("lib/python3.*/**/__pycache__/*.pyc"):
        source = compiled.parent.parent / f"{compiled.name.partition('.')[0]}.py"
        with suppress(OSError, struct.error), compiled.open("rb") as file:
            is_by_hash, moment, size = struct.unpack("<4xIII", file.read(16))
            found = source.stat()
            if not is_by_hash and size == found.st_size and abs(found.st_mtime - moment) < 2:
                os.utime(source, (moment, moment))


async def _install(specs: Sequence[str], prefix: Path) -> None:
    import rattler
    from rattler.exceptions import SolverError

    try:
        records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    except SolverError as error:
        raise NotOffered(f"conda-forge cannot supply {', '.join(specs)}: {one_line(str(error), 300)}") from error
    with program_cache.in_use([program_cache.packages()]):
        await rattler.install(records, prefix, cache_dir=program_cache.packages(), show_progress=False)
