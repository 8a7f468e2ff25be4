"""The exit codes that commands share."""

import sys
from collections.abc import Callable
from enum import IntEnum
from typing import NoReturn

import click

from apps.core.failures import Failure
from apps.core.refusals import Refusal
from brabo.client.terminal import tell


class Exit(IntEnum):
    READY = 0
    BLOCKED = 1
    BAD_INPUT = 2
    MISSING = 3
    HALTED = 4
    UNDECIDED = 5
    INTERRUPTED = 130


def exit_with(work: Callable[[], Exit], *other_failures: type[Exception]) -> NoReturn:
    """Does the work and exits with its code, or with that of the refusal, failure or interruption that ended it."""
    expected: tuple[type[Exception], ...] = (Refusal, Failure, *other_failures)
    try:
        code = work()
    except (KeyboardInterrupt, click.Abort):
        code = Exit.INTERRUPTED
    except expected as error:
        tell(f"Error: {error}", fg="red")
        code = Exit.BAD_INPUT if isinstance(error, Refusal) else Exit.MISSING
    sys.exit(code)
