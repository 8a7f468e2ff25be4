"""Starting a preview, and every way in which one ends."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from apps.accounts import access
from apps.accounts.models import MemberRole, User
from apps.actions.models import Action
from apps.core import schedule
from apps.core.locks import session_lock
from apps.core.models import Job
from apps.core.refusals import Conflict
from apps.core.text import storable
from apps.delivery.kinds import AboutCommit
from apps.delivery.models.checks import CheckSettings
from apps.previews.events import PreviewStarted
from apps.previews.models import Preview
from apps.timeline.record import record
from apps.timeline.vocabulary import Actor

Status = Preview.Status
ROLE_NEEDED = MemberRole.DEVELOPER
IDLE_MINUTES, MOST_HOURS = 30, 8
INTERRUPTED = "Its worker was restarted, or went away."
NO_DOMAIN = (
    "This Brabo has no domain for previews. An agent's app must be served from a domain that shares no cookies with "
    "Brabo's, so whoever runs Brabo has to name one in BRABO_PREVIEW_DOMAIN."
)


def latest(card: Action) -> Preview | None:
    return Preview.objects.filter(card=card).select_related("card", "started_by").last()


def why_not_startable(card: Action) -> str | None:
    if not isinstance(card.proposal, AboutCommit):
        return "This card is not about a commit, so it has no app."
    if card.status != Action.Status.PENDING:
        return "This card no longer waits for a decision. Open the app from the task's next card."
    if not CheckSettings.of(card.project_id).start_command:
        return "The project has no start command. Give it one under Checks, in its settings."
    if not settings.BRABO_PREVIEW_DOMAIN:
        return NO_DOMAIN
    if not settings.BRABO_POOLS["previews"]:
        return "Previews are switched off, since BRABO_PREVIEWS is 0."
    return None


def start(user: User, card: Action, brabo_origin: str) -> Preview:
    """Starts the card's commit with the project's start command, unless it is starting or running already."""
    access.require(user, card.workspace_id, ROLE_NEEDED)
    with session_lock(card.session_id):
        card.refresh_from_db()
        if objection := why_not_startable(card):
            raise Conflict(objection)
        checks, commit = CheckSettings.of(card.project_id), card.payload["commit"]
        order = {"commit": commit, "command": checks.start_command, "port": checks.port}
        preview, is_new = Preview.objects.get_or_create(
            card=card, ended_at=None, defaults=order | {"started_by": user, "brabo_origin": brabo_origin}
        )
        if is_new:
            record(card.session_id, PreviewStarted(commit=commit), Actor.of(user))
            schedule.start(Preview.JOB, preview.pk, card.session_id)
    return preview


def stop(user: User, card: Action) -> None:
    access.require(user, card.workspace_id, ROLE_NEEDED)
    with session_lock(card.session_id):
        for preview in Preview.objects.live().filter(card=card):
            _stop(preview, f"{user.display_name} stopped it.")


def conclude(preview_id: int, status: Status, reason: str) -> None:
    """Records the end, unless one is recorded already. Call under the session's lock."""
    live = Preview.objects.live().filter(pk=preview_id)
    if preview := live.first():
        live.update(status=status, reason=storable(reason), ended_at=Now())
        preview.passes.all().delete()


def end_where_due() -> None:
    if not Preview.objects.live().exists():
        return
    jobs = Job.objects.open().filter(kind=Preview.JOB, subject=OuterRef("pk"))
    has_worker = Exists(jobs.leased()) | Q(Exists(jobs), status=Status.STARTING)
    live: QuerySet[Any] = Preview.objects.live().select_related("card").annotate(has_worker=has_worker)
    for preview in live:
        if reason := _why_over(preview) or (None if preview.has_worker else INTERRUPTED):
            with session_lock(preview.card.session_id):
                _stop(preview, reason)


def _why_over(preview: Preview) -> str | None:
    now = timezone.now()
    if preview.card.status == Action.Status.VOIDED:
        return "Its card was withdrawn, as when the commit is replaced."
    if preview.card.status != Action.Status.PENDING:
        return "Its card was decided."
    if preview.status == Status.RUNNING and now - preview.used_at > timedelta(minutes=IDLE_MINUTES):
        return f"Nobody used it for {IDLE_MINUTES} minutes."
    # A forgotten tab that polls would otherwise keep its place for good.
    if now - preview.created_at > timedelta(hours=MOST_HOURS):
        return f"It was started {MOST_HOURS} hours ago, which is the limit."
    return None


def _stop(preview: Preview, reason: str) -> None:
    conclude(preview.pk, Status.ENDED, reason)
    schedule.stop(Job.objects.filter(kind=Preview.JOB, subject=preview.pk))
