"""A step as an action. The person's approval of the plan is its decision, so it never waits in the inbox."""

from collections.abc import Iterator
from contextlib import contextmanager

from apps.accounts.models import User
from apps.actions import lifecycle
from apps.actions.models import Action
from apps.core.failures import Failure, InfraFailure
from apps.core.refusals import Refusal
from apps.onboarding import events
from apps.onboarding.kinds import SetUpStep
from apps.repos import publishing
from apps.timeline.models import Session
from apps.timeline.record import record


def order(user: User, session: Session, step: SetUpStep, subject: str) -> Action:
    """Makes the step's next attempt, as an approved action. Call under the session's lock."""
    why = "Setting up a repository always asks, once for the whole plan."
    return lifecycle.order(user, session, step, subject, why)


@contextmanager
def obstacles_as_failures() -> Iterator[None]:
    try:
        yield
    except (Refusal, publishing.Diverged, publishing.WorkingCopyBusy) as obstacle:
        raise InfraFailure(str(obstacle)) from obstacle


def conclude(action: Action, note: str = "", failure: Failure | None = None) -> None:
    lifecycle.finish(action, failure)
    event = events.StepFailed if failure else events.StepDone
    record(action.session_id, event(action=action.pk, summary=action.sentence, note=str(failure or note)))
