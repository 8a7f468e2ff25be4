"""Brings what people and Brabo have said to a run into its transcript."""

from apps.agents import attached_files
from apps.agents.events import RunFailed
from apps.agents.models import Keep, Run
from apps.agents.transcript import Transcript
from apps.core.leases import Lease
from apps.llm.messages import UserMessage
from apps.timeline.events import FilesAttached, PersonMessage
from apps.timeline.models import Event


def unheard(run: Run) -> list[Event]:
    """What people have sent to the run since it last listened, oldest first."""
    types = [PersonMessage.type, FilesAttached.type]
    later = Event.objects.filter(session_id=run.session_id, seq__gt=run.heard_seq, type__in=types)
    # With ORDER BY, PostgreSQL would walk through every later event to save sorting these few.
    said = sorted(later, key=lambda event: event.seq)
    return [event for event in said if event.data.get("to", "") in ("", run.agent.name)]


def since_its_end(run: Run) -> list[Event]:
    """The messages that call a resting run back. One that it failed before reading does not, or it would never rest."""
    failed = (
        Event.objects.filter(session_id=run.session_id, type=RunFailed.type, data__run=run.pk).order_by("seq").last()
    )
    return [event for event in unheard(run) if not failed or event.seq > failed.seq]


def hear(run: Run, lease: Lease, transcript: Transcript) -> None:
    """Adds the unread notes and messages to the transcript. Call when every tool call has its result."""
    messages = unheard(run)
    if not messages and not run.notes:
        return
    with lease.atomic():
        for note in run.notes:
            transcript.append(UserMessage(text=note["text"], images=note.get("images", ())), note["keep"])
        for event in messages:
            transcript.append(_message(run, event), Keep.ALWAYS)
            run.heard_seq = event.seq
        run.notes = []
        run.save(update_fields=["notes", "heard_seq"])


def _message(run: Run, event: Event) -> UserMessage:
    if event.type == FilesAttached.type:
        return attached_files.message(run, event)
    return UserMessage(text=f"{event.actor_name}, who oversees this work, writes:\n\n{event.data['text']}")
