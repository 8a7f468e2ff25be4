"""`brabo demo`."""

import json
import sys
import time
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import click

from apps.core.failures import Failure, InfraFailure
from apps.core.text import one_line
from brabo import boot, owner
from brabo.client import instance
from brabo.client.exit_codes import Exit
from brabo.client.progress import PAUSE_SECONDS
from brabo.client.terminal import tell
from brabo.home import Home
from brabo.supervisor import presence

if TYPE_CHECKING:
    from apps.accounts.models import User
    from apps.projects.models import Project

TOLD = ("agent_message", "action_decided", "story_promoted", "gate_judged", "merged", "task_blocked", "run_failed")


@click.command("demo")
@click.option("--auto", is_flag=True, help="Play the person too, in a new tour, then exit.")
@click.option("--json", "as_json", is_flag=True, help="Print the repository, branch and test command on stdout.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="For an instance that it starts. Default: a free one."
)
def command(auto: bool, as_json: bool, port: int) -> None:
    """Take the tour: a scripted model builds a small application. It needs no key, and costs nothing.

    Exit codes: 0 done, 1 the tour got stuck, 2 wrong usage, 3 no sandbox or instance.
    """
    home = Home.current()
    try:
        with instance.running(home, port) as found:
            if port and port != urlsplit(found.url).port:
                raise click.BadParameter(
                    f"Brabo already runs at {found.url}. Stop it, or leave this out.", param_hint="--port"
                )
            code = _tour(home, found, auto, as_json)
    except Failure as error:
        tell(f"Error: {error}", fg="red")
        code = Exit.MISSING
    except KeyboardInterrupt:
        code = Exit.INTERRUPTED
    sys.exit(code)


def _tour(home: Home, found: presence.Presence, auto: bool, as_json: bool) -> Exit:
    boot.load_django(pooled=False)
    from apps.accounts import access
    from apps.onboarding.demo import script, tours

    user, port = access.first_owner(), urlsplit(found.url).port or 80
    project = tours.start(user, port, paced=False) if auto else tours.take_up(user, port)
    location = project.repository.location
    tell()
    tell(f"{project.name}, in {location}", bold=True)
    tell("The model is scripted, and costs nothing. The sandbox, git, tests, gates and decisions are real.")
    if auto and not _play(home, user, project):
        return Exit.BLOCKED
    if as_json:
        click.echo(
            json.dumps({"repository": location, "branch": tours.BRANCH, "test_command": script.load().test_command})
        )
    if auto and found.temporary:
        tell("`brabo up` lets you look through it in the browser.")
        return Exit.READY
    tell("This link works once, and leads to the tour:")
    click.echo(f"\n    {found.url}/tour/{project.pk}{owner.sign_in_path()}\n", err=as_json)
    if found.temporary:
        _keep_open(home)
    return Exit.READY


def _play(home: Home, user: "User", project: "Project") -> bool:
    from django.db import OperationalError

    from apps.onboarding.demo import autopilot

    told: dict[int, int] = {}
    try:
        while presence.is_claimed(home):
            _narrate(project, told)
            if not autopilot.take_step(user, project):
                _narrate(project, told)
                tell("The scripted tour is over.", fg="green", bold=True)
                return True
            time.sleep(PAUSE_SECONDS)
    except autopilot.OffScript as stuck:
        tell(f"Error: The scripted tour cannot go on. {stuck}", fg="red")
        return False
    except OperationalError as error:
        raise _stopped() from error
    raise _stopped()


def _narrate(project: "Project", told: dict[int, int]) -> None:
    """Prints new events. `told` has the last of each session, since only within one do events commit in order."""
    from apps.timeline.models import Event

    for event in Event.objects.filter(session__project=project, type__in=TOLD).order_by("pk"):
        if event.seq > told.get(event.session_id, 0):
            told[event.session_id] = event.seq
            tell(f"· {one_line(event.sentence, 200)}")


def _keep_open(home: Home) -> None:
    tell("Ctrl-C stops Brabo. `brabo demo` takes an unfinished tour up again.")
    try:
        while presence.is_claimed(home):
            time.sleep(1)
    except KeyboardInterrupt:
        return
    raise _stopped()


def _stopped() -> InfraFailure:
    return InfraFailure("Brabo has stopped. Run `brabo demo` again.")
