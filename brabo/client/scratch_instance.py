"""An instance on a data folder of its own, apart from the person's projects, inbox and database."""

import os
import signal
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from apps.core.refusals import Refusal
from apps.sandbox import folders
from brabo import boot
from brabo.client import instance
from brabo.home import Home
from brabo.supervisor.supervisor import STOP_SIGNALS, ignore_stop_signals, interrupt

NOT_INHERITED = ("DATABASE_URL", "REDIS_URL", "BRABO_MODEL", "BRABO_MODEL_URL", "BRABO_MODEL_KEY", "BRABO_MODEL_EFFORT")


@contextmanager
def running(kept: Path | None) -> Iterator[Home]:
    """Starts the instance and loads Django on it. On any exit it stops, and a folder that is not `kept` goes."""
    if kept and kept.exists() and any(kept.iterdir()):
        raise Refusal(f"{kept} is not empty. Name a new folder.")
    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, interrupt)
    for name in NOT_INHERITED:
        os.environ.pop(name, None)
    with ExitStack() as stack:
        folder = kept or Path(tempfile.mkdtemp(prefix="brabo-eval-"))
        if not kept:
            stack.callback(folders.remove, folder)
        os.environ["BRABO_HOME"] = str(folder.resolve())
        home = Home.current()
        stack.enter_context(instance.running(home))
        stack.callback(ignore_stop_signals)  # A second Ctrl-C must not cut the tidying short.
        boot.load_django(pooled=False)
        yield home
