"""What the commands that hand work to an instance share: a ready instance, and their exit codes."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NoReturn

import click

from apps.core.failures import Failure, InfraFailure
from apps.core.refusals import Refusal
from brabo.client import instance
from brabo.client.api import Api
from brabo.client.task_follower import Exit
from brabo.client.terminal import tell
from brabo.doctor_checks import NO_MODEL
from brabo.home import Home


@dataclass(frozen=True)
class Sitting:
    api: Api
    lasting_url: str | None
    """None when the instance stops with this command."""

    def where(self, path: str) -> str:
        return f"at {self.lasting_url}{path}" if self.lasting_url else "after `brabo up`, in your browser"


@contextmanager
def reached() -> Iterator[Sitting]:
    """The running instance, or one for the duration."""
    home = Home.current()
    with instance.running(home) as found:
        yield Sitting(Api(home, found.url), None if found.temporary else found.url)


@contextmanager
def ready() -> Iterator[Sitting]:
    """An instance that has a model and a sandbox."""
    with reached() as at:
        status = at.api.get("status/")
        if problem := (status["sandbox"] if status["model"] else NO_MODEL):
            raise InfraFailure(problem)
        yield at


def conclude(work: Callable[[], Exit]) -> NoReturn:
    try:
        code = work()
    except (Refusal, Failure) as error:
        tell(f"Error: {error}", fg="red")
        code = Exit.BAD_INPUT if isinstance(error, Refusal) else Exit.MISSING
    except (KeyboardInterrupt, click.Abort):
        code = Exit.INTERRUPTED
    sys.exit(code)
