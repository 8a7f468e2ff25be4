"""What the first worker of a `brabo up` does before it works: migrations, the first owner, the starting model."""

import json
import os
import sys

from apps.core.failures import Failure
from apps.core.refusals import Refusal
from apps.sandbox import availability
from brabo import boot, connections, owner
from brabo.home import Home
from brabo.processes import REPORT


def prepare(port: int, link: bool, model_key: str) -> None:
    """Tells the supervisor how it goes, and exits on a failure. The key is stored encrypted, and then forgotten."""
    os.environ["BRABO_MODEL_KEY"] = model_key
    try:
        _prepare_database(port)
        del os.environ["BRABO_MODEL_KEY"]
        if problem := availability.probe(_say).problem:
            _say(f"Agents cannot work in a sandbox here. {problem}")
        _report("prepared", owner.sign_in_path() if link else "")
    except (Failure, Refusal) as error:
        _report("error", str(error))
        sys.exit(1)


def _prepare_database(port: int) -> None:
    home = Home.current()
    connections.reach(home, connections.check_database, home.embeds_database)
    connections.reach(home, connections.check_redis, home.embeds_redis)
    boot.load_django()
    from apps.onboarding.demo import provider
    from brabo import database

    database.prepare(home, _say)
    provider.move_to(port)


def _report(kind: str, text: str) -> None:
    print(REPORT + json.dumps([kind, text]))


def _say(text: str) -> None:
    _report("progress", text)
