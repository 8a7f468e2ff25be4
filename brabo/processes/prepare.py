"""Runs once at each start, before the web server and the worker: migrations, the first owner, the starting model."""

import json
import os
import sys

from apps.core.failures import Failure
from apps.core.refusals import Refusal
from apps.sandbox import availability
from brabo import boot, connections, database, owner
from brabo.home import Home
from brabo.processes import REPORT


def _report(kind: str, text: str) -> None:
    print(REPORT + json.dumps([kind, text]))


def _say(text: str) -> None:
    _report("progress", text)


def prepare(port: int, link: bool) -> None:
    home = Home.current()
    connections.reach(home, connections.check_database, home.embeds_database)
    connections.reach(home, connections.check_redis, home.embeds_redis)
    boot.load_django(pooled=False)
    from apps.onboarding.demo import provider

    database.prepare(home, _say)
    provider.move_to(port)
    if problem := availability.probe(_say).problem:
        _say(f"Agents cannot work in a sandbox here. {problem}")
    if link:
        _report("link", owner.sign_in_path())


if __name__ == "__main__":
    try:
        prepare(int(sys.argv[1]), link="--link" in sys.argv)
    except (Failure, Refusal) as error:
        _report("error", str(error))
        sys.exit(1)
    sys.stdout.flush()
    os._exit(0)  # Python would wait for a look-up of a provider's name, which can hang for half a minute.
