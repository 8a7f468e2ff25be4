"""What a batch holds, for its page, its card, its pull request and the API."""

from dataclasses import dataclass

from django.db.models import Prefetch, QuerySet

from apps.agents.models import Assumption
from apps.core.models import Job
from apps.delivery.models import Batch, Round, Task
from apps.delivery.state import job_names, waiting

Status = Task.Status


@dataclass(frozen=True)
class Item:
    task: Task
    round: Round | None
    waiting_for: str | None
    assumptions: list[Assumption]
    dependants: list[Task]
    is_being_dropped: bool

    @property
    def has_landed(self) -> bool:
        return self.task.status in (Status.IN_BATCH, Status.MERGED)


def assumptions_of(task: Task) -> QuerySet[Assumption]:
    """What the task's agents assumed. A batch's pull request also has what the planners of its brief assumed."""
    planned_in = task.carried_batch.planned_in_id if task.carried_batch else None
    return Assumption.objects.filter(run__session__in=[task.session_id, planned_in]).select_related("run__agent")


def items(batch: Batch) -> list[Item]:
    """Each of the batch's tasks with its latest round, in a constant number of queries."""
    rounds = Round.objects.select_related("tests", "base_tests", "new_tests").prefetch_related("verdicts__findings")
    found = batch.tasks.select_related("change").prefetch_related("after", Prefetch("change__rounds", rounds))
    members = list(found.defer("description", "context").order_by("pk"))
    reasons = waiting.reasons(members)
    assumed = list(Assumption.objects.filter(run__session__task__batch=batch).select_related("run__agent"))
    return [
        Item(
            task,
            task.change.latest_round,
            reasons.get(task.pk),
            [one for one in assumed if one.run.session_id == task.session_id],
            with_dependants(task, members)[1:],
            task.pk in batch.dropping,
        )
        for task in members
    ]


def trouble(batch: Batch) -> str | None:
    """What the batch's own job waits for, if it is more than its tasks."""
    job = Job.objects.open().filter(kind=job_names.BATCH, subject=batch.pk).exclude(waiting_for="").first()
    return f"Waiting for {job.waiting_for.rstrip('.')}." if job else None


def with_dependants(task: Task, members: list[Task]) -> list[Task]:
    """The task, and then the unfinished members that come after it, however indirectly. Prefetch their `after`."""
    found = [task]
    for known in found:  # The list grows as it is walked.
        found += [one for one in members if known in one.after.all() and one not in found and not one.is_finished]
    return found
