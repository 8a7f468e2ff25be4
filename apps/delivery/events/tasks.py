"""Events about a task itself: where it stands, and who has it."""

from apps.agents import stops
from apps.timeline.vocabulary import Payload


class TaskCreated(Payload):
    type = "task_created"

    task: int
    title: str

    def sentence(self, actor: str) -> str:
        return f"{actor} created the task “{self.title}”."


class TaskPassed(Payload):
    type = "task_passed"

    task: int
    to: str
    user: int

    def sentence(self, actor: str) -> str:
        return f"{actor} passed the task to {self.to}."


class TaskMoved(Payload):
    type = "task_moved"

    task: int
    status: str

    def sentence(self, actor: str) -> str:
        return {
            "todo": "The task waits for an agent.",
            "in_progress": "The task is in progress.",
            "in_review": "Brabo is checking the commit.",
            "ready_to_publish": "The commit passed its gates, and is ready to publish.",
            "ready_to_merge": "The change is ready to merge.",
            "in_batch": "The task is on its batch's branch, and reaches the target with the batch.",
            "merged": "The task is done.",
            "cancelled": f"{actor} cancelled the task.",
        }.get(self.status, f"The task is {self.status}.")

    @property
    def is_bookkeeping(self) -> bool:
        return self.status not in ("cancelled", "in_batch")


class Checked(Payload):
    type = "checked"

    task: int

    def sentence(self, actor: str) -> str:
        return "The check is finished. Its evidence and review go to the pull request."


class TaskBlocked(Payload):
    type = "task_blocked"
    tone = "bad"

    task: int
    origin: str
    reason: str

    def sentence(self, actor: str) -> str:
        return f"The task is {'paused' if self.is_wanted else f'blocked ({self.origin})'}. {self.reason}"

    @property
    def is_wanted(self) -> bool:
        return stops.is_by_a_person(self.origin, self.reason)


class TaskRetried(Payload):
    type = "task_retried"

    task: int

    def sentence(self, actor: str) -> str:
        return f"{actor} retried the task."


class AgentPaused(Payload):
    type = "agent_paused"
    tone = "bad"

    tasks: int

    def sentence(self, actor: str) -> str:
        return f"{actor} has had {self.tasks} blocked tasks in a row, and claims no more until it is rearmed."


class AgentRearmed(Payload):
    type = "agent_rearmed"

    agent: str

    def sentence(self, actor: str) -> str:
        return f"{actor} rearmed {self.agent}."


class TakenOver(Payload):
    type = "taken_over"

    commit: str

    def sentence(self, actor: str) -> str:
        return f"{actor} stored the work so far as {self.commit[:8]}, ready to fetch."


class HandedBack(Payload):
    type = "handed_back"

    branch: str
    pushed: bool

    def sentence(self, actor: str) -> str:
        found = "with new commits on" if self.pushed else "with nothing new pushed to"
        return f"{actor} handed the task back, {found} {self.branch}."
