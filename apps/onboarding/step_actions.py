"""A step as an action. The person's approval of the plan is its decision, so it never waits in the inbox."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.utils import timezone

from apps.accounts.models import User
from apps.actions import lifecycle
from apps.actions.models import Action
from apps.core.failures import Failure, InfraFailure
from apps.core.refusals import Refusal
from apps.core.text import storable_json
from apps.onboarding import events
from apps.onboarding.kinds import SetUpStep
from apps.repos import publishing
from apps.timeline.models import Session
from apps.timeline.record import record
from apps.timeline.vocabulary import BRABO


def order(user: User, session: Session, step: SetUpStep, subject: str) -> Action:
    """Call under the session's lock. Ordering the same step again makes its next attempt."""
    identity = {"kind": step.kind, "subject": subject, "digest": step.digest}
    return Action.objects.create(
        **identity,
        attempt=Action.objects.filter(**identity).count() + 1,
        workspace_id=session.workspace_id,
        project_id=session.project_id,
        session=session,
        proposer=BRABO.name,
        payload=storable_json(step.model_dump(mode="json")),
        status=Action.Status.APPROVED,
        policy_reason="Setting up a repository always asks, once for the whole plan.",
        decided_by=user,
        decided_at=timezone.now(),
    )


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
