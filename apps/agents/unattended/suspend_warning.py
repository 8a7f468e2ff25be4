"""Whether this machine may go to sleep while nobody is there, as far as that can be told."""

import os
import sys

import psutil

KEEPERS = {"caffeinate", "systemd-inhibit"}


def warning() -> str | None:
    """Warns that this machine may sleep, unless it is kept awake or, like a server, has no battery and no desktop."""
    if sys.platform == "darwin":
        sign, cure = "is a Mac", "caffeinate -is brabo up"
    else:
        desktop = os.environ.get("XDG_CURRENT_DESKTOP") or os.environ.get("WSL_DISTRO_NAME")
        sign = "runs a desktop" if desktop else "has a battery" if psutil.sensors_battery() else ""
        cure = "systemd-inhibit --what=sleep:idle brabo up"
    if not sign or any(parent.name() in KEEPERS for parent in psutil.Process().parents()):
        return None
    return (
        f"This machine {sign}, so it may sleep, and the work would pause until it wakes. "
        f"Keep it plugged in and open, and turn off sleep or start Brabo as `{cure}`."
    )
