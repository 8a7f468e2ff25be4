"""Asking a person about a host, and waiting for the answer. A project has one card for a host, whoever waits on it."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db.models import QuerySet

from apps.actions import lifecycle
from apps.actions.models import Action
from apps.core.leases import Lease
from apps.core.locks import project_lock, session_lock
from apps.core.text import head_and_tail, storable
from apps.projects.models import Project
from apps.sandbox.egress import hosts
from apps.sandbox.egress.destinations import Destination
from apps.sandbox.kinds import NetworkAccess
from apps.sandbox.models import HostRequest, Log
from apps.timeline import sessions
from apps.timeline.models import Session

PENDING_LIMIT = 10
COMMAND_LIMIT = 1000


class TooMany(Exception):
    """The job has too many cards pending. It may not fill the inbox."""


@contextmanager
def in_session(lease: Lease, project_id: int) -> Iterator[Session]:
    """A transaction that holds the project, and the job's session or else the project's standing one."""
    with project_lock(project_id):
        session = Session.objects.filter(pk=lease.job.session_id or 0).first()
        session = session or sessions.standing(Project.objects.get(pk=project_id))
        with session_lock(session.pk):
            lease.check()
            yield session


def ask(lease: Lease, project_id: int, destination: Destination, command: str) -> Action | None:
    """The host's pending card, which the job now waits on. None if the host has just been decided."""
    with in_session(lease, project_id) as session:
        earlier = hosts.cards_on(project_id, destination.name)
        # Locked first, so that a decision comes either before the look at the list or after this request.
        card = earlier.pending().select_for_update().first()
        if hosts.effect_on(project_id, destination, lease.job):
            return None
        if not card:
            if _awaited(lease).filter(action__status=Action.Status.PENDING).count() >= PENDING_LIMIT:
                raise TooMany
            shown = storable(head_and_tail(command, COMMAND_LIMIT))
            proposal = NetworkAccess(host=destination.name, command=shown, for_set_up=_is_setting_up(lease))
            subject, attempt = hosts.subject(project_id, destination.name), earlier.count() + 1
            card = lifecycle.propose(
                lease, session, proposal, subject=subject, task_id=session.task_id, attempt=attempt
            )
        request = {"awaited": True, "session": None if session.kind == Session.Kind.STANDING else session}
        HostRequest.objects.update_or_create(action=card, job_id=lease.job.pk, defaults=request)
        return card


def _is_setting_up(lease: Lease) -> bool:
    running = Log.objects.filter(job_kind=lease.job.kind, subject=lease.subject, fence=lease.job.fence, ended_at=None)
    return running.filter(is_set_up=True).exists()


def await_answers(lease: Lease) -> list[Action]:
    """Waits until none of the job's cards is pending, and gives those that it has not collected."""
    waited_on = [request.action for request in _awaited(lease).order_by("pk")]
    for card in waited_on:
        lifecycle.await_decision(lease, card)
    return waited_on


def collect(lease: Lease, answered: list[Action]) -> None:
    if answered:
        _awaited(lease).filter(action__in=answered).update(awaited=False)


def outcome(card: Action) -> str:
    """What the agent that waited is told of the answer."""
    host = card.payload["host"]
    if card.status == Action.Status.DENIED:
        return f"{host} may not be reached. {card.denial} Do without it, and do not look for another route to it."
    if card.status == Action.Status.VOIDED:
        return f"The question about {host} was withdrawn. If you still need it, retry the command, which asks again."
    return f"{host} may now be reached. Retry the command that needed it."


def _awaited(lease: Lease) -> QuerySet[HostRequest]:
    return HostRequest.objects.filter(job_id=lease.job.pk, awaited=True)
