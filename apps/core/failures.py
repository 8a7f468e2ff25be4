"""Why work stops. The exception's type carries the origin, and its text is the reason that a person reads."""

from typing import ClassVar

ORIGINS = ("infra", "model", "code", "policy")


class Failure(Exception):
    origin: ClassVar[str]

    @staticmethod
    def of(origin: str, reason: str) -> "Failure":
        """Rebuilds a failure that was stored."""
        return next(kind for kind in Failure.__subclasses__() if kind.origin == origin)(reason)


class InfraFailure(Failure):
    """The machine, the network or a provider let Brabo down."""

    origin = "infra"


class HostBusy(InfraFailure):
    """A rate limit, a time-out or an outage of a repository or its host. The same call may work after `seconds`."""

    def __init__(self, reason: str, seconds: float, remote: str = "") -> None:
        super().__init__(reason)
        self.seconds = seconds
        self.remote = remote
        """The address that is in trouble. Blank when the call merely has to wait its turn."""


class ModelFailure(Failure):
    """The model rejected the request, or its answer is of no use."""

    origin = "model"


class CodeFailure(Failure):
    """A bug or a limit of Brabo's."""

    origin = "code"


class PolicyFailure(Failure):
    """A denial, a cap or a budget."""

    origin = "policy"
