"""Starting, resuming and ending runs. Call these under the session's lock."""

from typing import Any

from apps.accounts import access
from apps.accounts.models import MemberRole, User
from apps.actions import lifecycle
from apps.actions.models import Action
from apps.agents import stops, workers
from apps.agents.events import RunFailed, RunFinished, RunStarted
from apps.agents.models import Keep, Run
from apps.core import schedule
from apps.core.failures import Failure, PolicyFailure
from apps.core.locks import session_lock
from apps.core.models import Job
from apps.core.refusals import Conflict
from apps.core.text import storable, storable_json
from apps.llm.messages import Image
from apps.projects.models import Agent
from apps.timeline import sessions
from apps.timeline.models import Session
from apps.timeline.record import record
from apps.timeline.vocabulary import Actor, Payload

JOB = "run"
TAKEN_ON = (
    "Another agent has worked on this task so far, and its commands and edits are not in this conversation. "
    "The files are as it left them, so read `git status` and `git diff HEAD` before you go on, and do not start again."
)


def team_topic(project_id: int) -> str:
    """The topic that is announced when one of the project's agents may have become free."""
    return f"team:{project_id}"


def start(session: Session, agent: Agent, role: str, subject: int, *, task_id: int | None, heard_seq: int = 0) -> Run:
    if session.status == Session.Status.CREATED:
        sessions.activate(session.pk)
    run = Run.objects.create(
        session=session,
        agent=agent,
        role=role,
        subject=subject,
        task_id=task_id,
        heard_seq=heard_seq,
        status=Run.Status.WORKING,
    )
    record(session.pk, RunStarted(run=run.pk), Actor.of(agent))
    schedule.start(JOB, run.pk, session.pk)
    return run


def resume(run: Run, note: str = "", keep: Keep = Keep.LATEST) -> None:
    """Begins a new round of the same conversation, with a fresh step cap."""
    run.refresh_from_db()
    run.status, run.steps, run.result, run.request_limit = Run.Status.WAITING, 0, None, None
    run.set_failure(None)
    run.save()
    if note:
        leave_note(run, note, keep)
    record(run.session_id, RunStarted(run=run.pk, again=True), Actor.of(run.agent))
    schedule.start(JOB, run.pk, run.session_id)


def hand_to(run: Run, worker: str) -> None:
    """Sets who does the run's work. Another worker goes on from the transcript and the checkout."""
    if worker != run.worker:
        if run.worker and worker == workers.BUILTIN:
            leave_note(run, TAKEN_ON, Keep.ALWAYS)
        run.worker, run.worker_session = worker, ""
        run.save(update_fields=["worker", "worker_session"])


def leave_note(run: Run, text: str, keep: Keep, images: tuple[Image, ...] = ()) -> None:
    """Leaves the model a message. It reads it once every call has its result, and cannot finish before."""
    run.notes.append({"text": storable(text), "keep": keep, "images": [image.model_dump() for image in images]})
    run.save(update_fields=["notes"])


def finish(run: Run, result: dict[str, Any]) -> None:
    run.status, run.result = Run.Status.FINISHED, storable_json(result)
    run.save(update_fields=["status", "result"])
    _ended(run, RunFinished(run=run.pk, steps=run.steps))


def fail(run_id: int, failure: Failure) -> None:
    if run := Run.objects.active().filter(pk=run_id).first():
        run.status = Run.Status.FAILED
        run.set_failure(failure)
        run.save(update_fields=["status", "failure_origin", "failure_reason"])
        _ended(run, RunFailed(run=run.pk, origin=failure.origin, reason=str(failure)))


def _ended(run: Run, event: Payload) -> None:
    record(run.session_id, event, Actor.of(run.agent))
    schedule.announce(team_topic(run.agent.project_id))
    schedule.announce(run.session.topic)


def halt(session_id: int, reason: str) -> bool:
    """Ends the session's runs from outside, and withdraws what they asked for. False if none was active.

    A card about the task as a whole bears its agent's name, but is not the run's, and stays.
    """
    runs = list(Run.objects.active().filter(session_id=session_id))
    for run in runs:
        in_its_name = Action.objects.filter(session_id=session_id, proposer=run.agent.name)
        lifecycle.void(in_its_name.exclude(subject=f"task:{run.task_id}"), "the run was stopped")
        fail(run.pk, PolicyFailure(reason))
        schedule.stop(Job.objects.filter(kind=JOB, subject=run.pk))
    return bool(runs)


def stop(user: User, session: Session) -> None:
    """A person's Stop. The conversation and the checkout stay, so Retry goes on from here."""
    access.require(user, session.workspace_id, MemberRole.DEVELOPER)
    with session_lock(session.pk):
        if not halt(session.pk, user.display_name + stops.STOPPED):
            raise Conflict("No agent is at work in this session.")


def close_session(session_id: int, *, cut_short: bool = False, reason: str = "") -> None:
    """Closes a session, and in the same transaction withdraws its cards and ends its runs."""
    with session_lock(session_id):
        if sessions.begin_closing(session_id, cut_short=cut_short, reason=reason):
            lifecycle.void(Action.objects.filter(session_id=session_id), "the session closed")
            halt(session_id, "The session closed.")
