"""Says what tasks wait for, from their cards, their jobs and the merge queue."""

from collections.abc import Iterable

from django.db.models import OuterRef, Q, Subquery

from apps.actions.models import Action
from apps.core.models import Job
from apps.delivery.models import MergeEntry, Suite, Task
from apps.delivery.state import job_names


def reasons(tasks: Iterable[Task]) -> dict[int, str]:
    """Says what each waiting task waits for, by its id, in a constant number of queries."""
    tasks = [task for task in tasks if not task.is_finished]
    if not tasks:
        return {}
    by_session = {task.session_id: task.pk for task in tasks}
    jobs = Job.objects.open().filter(session_id__in=by_session).exclude(waiting_for="").order_by("pk")
    found = dict(jobs.values_list("session_id", "waiting_for"))
    found |= {task.session_id: task.queued_for for task in tasks if task.status == Task.Status.TODO and task.queued_for}
    found |= {task.session_id: "its batch to be merged" for task in tasks if task.status == Task.Status.IN_BATCH}
    found |= _in_queues(by_session)
    for action in Action.objects.pending().filter(session__in=by_session).order_by("-pk"):
        found[action.session_id] = f"a decision: {action.sentence}"
    found |= _troubles(tasks)
    return {by_session[session]: f"Waiting for {reason.rstrip('.')}." for session, reason in found.items() if session}


def _in_queues(session_ids: Iterable[int]) -> dict[int | None, str]:
    """What each queued merge waits for, by session. A hold-up of the queue's tests holds up all its entries."""
    queued = MergeEntry.objects.queued()
    ahead = queued.filter(queue=OuterRef(OuterRef("queue")))
    theirs = Q(subject__in=ahead.values("tests")) | Q(subject__in=ahead.values("target_tests"))
    held = Job.objects.open().filter(theirs, kind=Suite.JOB).exclude(waiting_for="").values("waiting_for")[:1]
    rows = queued.filter(action__session__in=session_ids).annotate(held=Subquery(held))
    return {
        session_id: obstacle or reason or "its turn in the merge queue"
        for session_id, obstacle, reason in rows.values_list("action__session", "held", "waiting_for")
    }


def _troubles(tasks: list[Task]) -> dict[int | None, str]:
    """The trouble of a project's job, by the session of each task that needs that job to move on."""
    kinds: dict[str, str] = {Task.Status.TODO: job_names.TEAM, Task.Status.READY_TO_MERGE: job_names.WATCH}
    jobs = Job.objects.open().filter(kind__in=kinds.values(), subject__in={task.project_id for task in tasks})
    said = {(job.kind, job.subject): job.waiting_for for job in jobs.exclude(waiting_for="")}
    return {
        task.session_id: said[key] for task in tasks if (key := (kinds.get(task.status, ""), task.project_id)) in said
    }
