"""Who works on which task, within the project's cap on agents at work. One job a project hands the tasks out."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from django.db.models import Q

from apps.agents import control
from apps.agents.models import Run
from apps.agents.roles import ROLES
from apps.core import schedule
from apps.core.failures import PolicyFailure
from apps.core.leases import Lease, Wait
from apps.core.locks import project_lock, session_lock
from apps.delivery.models import DeliverySettings, Developer, Task
from apps.delivery.state import job_names, transitions
from apps.delivery.state.machine import Cause
from apps.projects.models import Agent

Status = Task.Status


def _is_there_for(task: Task, prerequisite: Task) -> bool:
    """Whether the task can build on the prerequisite. Work on a batch's branch serves only that batch's tasks."""
    in_same_batch = prerequisite.status == Status.IN_BATCH and prerequisite.batch_id == task.batch_id
    return in_same_batch or prerequisite.status == Status.MERGED


class Team:
    """A project's agents as they are now. A task that waits, for a person or for its gates, frees its agent."""

    def __init__(self, project_id: int) -> None:
        self.project_id, self.cap = project_id, DeliverySettings.of(project_id).max_parallel
        answering = Q(status__in=[Status.READY_TO_PUBLISH, Status.READY_TO_MERGE], run__status=Run.Status.WORKING)
        started = Task.objects.filter(
            Q(status__in=[Status.IN_PROGRESS, Status.IN_REVIEW]) | answering, project_id=project_id
        )
        rows = list(started.values_list("agent__name", "run__status", "status"))
        self.load = Counter(name for name, *_ in rows)
        self.at_work = [name for name, run, _ in rows if run == Run.Status.WORKING]
        ended = (Run.Status.FINISHED, Run.Status.FAILED)
        self.handing_in = [name for name, run, task in rows if run in ended and task == Status.IN_PROGRESS]
        """Their tasks may be about to block, which can pause them."""

    @cached_property
    def developers(self) -> list[Developer]:
        return list(Developer.objects.filter(agent__project=self.project_id).select_related("agent").order_by("pk"))

    @property
    def is_full(self) -> bool:
        return len(self.at_work) >= self.cap

    @property
    def no_seat(self) -> str:
        return f"a free agent: the project lets {self.cap} work at a time"

    def offer(self, task: Task) -> str:
        """Starts the task, or says what it waits for."""
        unmerged = [other for other in task.after.all() if not _is_there_for(task, other)]
        if cancelled := [other for other in unmerged if other.status == Status.CANCELLED]:
            reason = f"It comes after “{cancelled[0].title}”, which was cancelled. Retry starts it without that."
            with self._still_waiting(task) as waiting:
                if waiting:
                    transitions.block(task, PolicyFailure(reason))
            return ""
        if task.held_for:
            return task.held_for
        if unmerged:
            return f"{', '.join(f'“{other.title}”' for other in unmerged)} to be merged"
        staff = [one for one in self.developers if one.module == task.module]
        armed = [one.agent for one in staff if not one.paused]
        free = [agent for agent in armed if agent.name not in (*self.at_work, *self.handing_in)]
        if staff and not armed:
            return f"you to rearm {staff[0].agent.name}, which paused after {Developer.PAUSE_AFTER} blocked tasks"
        if staff and not free:
            return f"{' or '.join(agent.name for agent in armed)} to be free"
        if self.is_full:
            return self.no_seat
        self._start(task, min(free, key=lambda agent: self.load[agent.name]) if free else self._from_pool(task))
        return ""

    def _from_pool(self, task: Task) -> Agent:
        """Chooses an agent of the task's role, at best an idle one, so that a name means one piece of work."""
        declared = ROLES[task.role]
        role = declared.agent_role or declared.name
        names = [role, *(f"{role}-{number}" for number in range(2, self.cap + 1))]
        return Agent.named(self.project_id, min(names, key=lambda name: (name in self.at_work, self.load[name])), role)

    def _start(self, task: Task, agent: Agent) -> None:
        with self._still_waiting(task) as waiting:
            if waiting:
                task.agent, task.run = agent, control.start(task.session, agent, task.role, task.pk, task_id=task.pk)
                transitions.move(task, Cause.CLAIMED)
                schedule.start(job_names.TASK, task.pk, task.session_id)
                self.at_work.append(agent.name)
                self.load[agent.name] += 1

    @contextmanager
    def _still_waiting(self, task: Task) -> Iterator[bool]:
        with session_lock(task.session_id):
            task.refresh_from_db()
            yield task.status == Status.TODO


def hand_out(lease: Lease) -> None:
    """Starts waiting tasks, by priority and then age. Under the project's lock, no task is claimed twice."""
    lease.watch(control.team_topic(lease.subject))
    waiting = Task.objects.filter(project_id=lease.subject, status=Status.TODO)
    with project_lock(lease.subject):
        team = Team(lease.subject)
        for task in waiting.prefetch_related("after").order_by("priority", "pk"):
            if (reason := team.offer(task)) != task.queued_for:
                with session_lock(task.session_id):
                    Task.objects.filter(pk=task.pk).update(queued_for=reason)
        lease.check()
    if waiting.exists():
        raise Wait("")


@contextmanager
def seat(project_id: int, lease: Lease) -> Iterator[None]:
    """A transaction in which an agent that waited may go back to work."""
    if Team(project_id).is_full:
        lease.watch(control.team_topic(project_id))
    with project_lock(project_id), lease.atomic():
        if (team := Team(project_id)).is_full:
            raise Wait(team.no_seat, seconds=None if lease.job.topics else 0)
        yield
