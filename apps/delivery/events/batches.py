"""Events about a batch and its tasks."""

from apps.timeline.vocabulary import Payload


class BatchChanged(Payload):
    type = "batch_changed"

    batch: int
    title: str
    what: str
    reason: str = ""

    def sentence(self, actor: str) -> str:
        return f"{actor} {self.what} the batch “{self.title}”. {self.reason}".strip()


class BatchJoined(Payload):
    type = "batch_joined"

    batch: int
    title: str
    branch: str

    def sentence(self, actor: str) -> str:
        return f"{actor} put the task in the batch “{self.title}”, so it merges into {self.branch} with no card."


class BatchLeft(Payload):
    type = "batch_left"

    batch: int
    title: str
    target: str

    def sentence(self, actor: str) -> str:
        return f"The batch “{self.title}” was merged without this task, which now goes into {self.target} by itself."


class TaskDropped(Payload):
    type = "task_dropped"
    tone = "warning"

    title: str
    along_with: str = ""

    def sentence(self, actor: str) -> str:
        why = f", because it comes after “{self.along_with}”" if self.along_with else ""
        return f"{actor} dropped the task from the batch “{self.title}”{why}."
