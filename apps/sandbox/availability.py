"""Whether this machine can contain commands, and if not, the cause and the cure. Imports no Django."""

import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from apps.core import conda
from apps.core.failures import InfraFailure
from apps.sandbox import folders, isolation

SPECS = ["bubblewrap"]
UNCONTAINED = "an owner can switch on uncontained mode in Settings, where commands run as your user and each one asks"


@dataclass(frozen=True)
class Availability:
    ok: bool
    program: str = ""
    overlays: bool = False
    problem: str = ""


_lock = threading.Lock()
_found: Availability | None = None


def probe(say: Callable[[str], None] = lambda message: None) -> Availability:
    global _found
    with _lock:
        _found = _found or examine(say)
        return _found


def examine(say: Callable[[str], None]) -> Availability:
    if sys.platform != "linux":
        return Availability(False, problem=other_system(sys.platform))
    system = _try(program) if (program := shutil.which("bwrap")) else None
    if system and system.overlays:
        return system
    try:
        fetched = _try(str(conda.ensure(SPECS, say) / "bin" / "bwrap"))
    except (InfraFailure, OSError) as error:
        cure = f"Install your system's bubblewrap package and restart Brabo. Or {UNCONTAINED}."
        return system or Availability(False, problem=f"bubblewrap is not installed. {error}. {cure}")
    return system if system and not fetched.ok else fetched


def overlays_work(program: str, parent: Path | None = None) -> bool:
    """Whether a sandbox can have an overlay in this folder. It cannot if the folder is on an overlay itself."""
    trial = Path(tempfile.mkdtemp(prefix="overlay-trial-", dir=parent))
    try:
        lower, upper, work = (tempfile.mkdtemp(dir=trial) for _ in range(3))
        return not _complaint(program, "--overlay-src", lower, "--overlay", upper, work, lower)
    finally:
        folders.remove(trial)


def _try(program: str) -> Availability:
    if complaint := _complaint(program):
        return Availability(False, program, problem=explain(program, complaint))
    return Availability(True, program, overlays_work(program))


def _complaint(program: str, *options: str) -> str:
    arguments = ["--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", *options, "true"]
    quiet = subprocess.DEVNULL
    try:
        with isolation.start(program, arguments, stdin=quiet, stdout=quiet, stderr=subprocess.PIPE) as process:
            try:
                said = process.communicate(timeout=60)[1]
            finally:
                process.kill()
    except (InfraFailure, OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return (said.decode(errors="replace").strip() or f"exit code {process.returncode}") if process.returncode else ""


def other_system(platform: str) -> str:
    name = {"darwin": "macOS", "win32": "Windows"}.get(platform, platform)
    return (
        f"The sandbox needs Linux, and this is {name}. To contain agents, run Brabo in a Linux VM (such as Lima, on "
        f"macOS) or in WSL2 (on Windows). Or {UNCONTAINED}."
    )


def explain(program: str, complaint: str, root: Path = Path("/")) -> str:
    return (
        f"bubblewrap cannot start a sandbox ({complaint}). {_cure(program, root)} Then restart Brabo. Or {UNCONTAINED}."
    )


def _cure(program: str, root: Path) -> str:
    def setting(name: str) -> str:
        file = root / "proc/sys" / name.replace(".", "/")
        return file.read_text().strip() if file.exists() else ""

    if (root / ".dockerenv").exists() or (root / "run/.containerenv").exists():
        return (
            "Brabo is in a container, which must allow user namespaces: start it with `--security-opt "
            "seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`."
        )
    if setting("kernel.apparmor_restrict_unprivileged_userns") == "1":
        profile = f'abi <abi/4.0>, profile brabo-bwrap "{program}" flags=(unconfined) {{ userns, }}'
        return (
            "AppArmor restricts user namespaces, as on Ubuntu 24.04 and later. Allow them for this one program: "
            f"`echo '{profile}' | sudo tee /etc/apparmor.d/brabo-bwrap && sudo systemctl reload apparmor`."
        )
    for name, value in (("kernel.unprivileged_userns_clone", 1), ("user.max_user_namespaces", 15000)):
        if setting(name) == "0":
            return f"User namespaces are switched off. Switch them on: `sudo sysctl -w {name}={value}`."
    return "It needs bubblewrap 0.8 or later and a kernel that lets your user make user namespaces (WSL2, not WSL1)."
