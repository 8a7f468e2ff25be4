"""Whatever people did to a batch's history, its target gets exactly the work that was kept."""

import tempfile
from pathlib import Path

from hypothesis import example, given
from hypothesis import strategies as st

from apps.delivery.batches import reverting
from apps.delivery.commands import tasks
from apps.delivery.development import batch_branch
from apps.delivery.models import Batch, Task
from apps.timeline.vocabulary import BRABO
from tests.properties.depth import examples
from tests.support.repos import commit, git

START = {"shared": "".join(f"line {number}\n" for number in range(60))}


class History:
    """Everyone adds a file of their own, and changes a line of their own in one that they share."""

    def __init__(self, mirror, origin, project, owner, folder):
        self.mirror, self.project, self.clone = mirror, project, Path(folder)
        git(origin, "clone", "-q", ".", folder)
        self.batch = Batch.objects.create(project=project, branch="batch", target="target", created_by=owner)
        self.git("switch", "-qC", "target")
        commit(self.clone, START)
        self.git("branch", "-f", "batch")
        self.lines, self.landed, self.count = {}, [], 0

    def git(self, *args):
        return git(self.clone, *args)

    def share(self):
        self.git("push", "-qf", "--all")
        self.mirror.fetch()

    def edit(self, on, number, text):
        self.git("switch", "-q", on)
        lines = (self.clone / "shared").read_text().splitlines(keepends=True)
        lines[number] = f"{text}\n"
        commit(self.clone, {"shared": "".join(lines), f"file-{number}": f"{text}\n"}, text)
        self.lines[number] = text

    def work(self, on):
        self.count += 3
        self.edit(on, self.count, f"{on} {self.count}")
        return self.count

    def move(self):
        self.work("target")

    def catch_up(self):
        self.git("switch", "-q", "batch")
        self.git("merge", "-q", "--no-edit", "target")

    def task(self, by_hand=(), meanwhile=lambda: None):
        self.git("branch", "-f", name := f"task-{self.count}", "batch")
        number = self.work(name)
        task = tasks.add(self.project, BRABO, title=name, batch=self.batch)
        head, copied = self.git("rev-parse", name), []
        if by_hand:
            self.move()
            self.git("switch", "-q", name)
            self.git(*by_hand, "target")
        meanwhile()
        if by_hand:
            self.share()
            copied = batch_branch.copied_into(task, self.mirror, head := self.git("rev-parse", name))
        if copied:
            head = self.git("commit-tree", f"{head}^{{tree}}", "-m", name, *(f"-p{one}" for one in [head, *copied]))
        task.change.base, task.change.published = self.git("merge-base", "batch", head), head
        task.change.save()
        self.git("switch", "-q", "batch")
        self.git("merge", "-q", "--no-edit", head)
        Task.objects.filter(pk=task.pk).update(status=Task.Status.IN_BATCH)
        self.landed.append((task, number))

    def rebase(self):
        self.task(["rebase", "-q"])

    def merge(self):
        self.task(["merge", "-q", "--no-edit"])

    def rebase_during_drop(self):
        self.task(["rebase", "-q"], self.drop_last)

    def fix(self):
        """A review's fix to the first task's lines, and to one that is nobody's."""
        if self.landed:
            self.edit("batch", self.landed[0][1], f"fixed {self.count}")
        self.work("batch")

    def drop(self, index=0):
        if not self.landed:
            return
        task, number = self.landed.pop(index)
        self.share()
        made = reverting.revert_commit(
            self.mirror, self.batch, self.mirror.tip("batch"), self.mirror.tip("target"), [task]
        )
        self.git("switch", "-q", "batch")
        self.git("pull", "-q", "--ff-only", self.mirror.path, f"refs/stored/{made}")
        Task.objects.filter(pk=task.pk).update(status=Task.Status.CANCELLED)
        del self.lines[number]

    def drop_last(self):
        self.drop(-1)


STEPS = ["task", "rebase", "merge", "rebase_during_drop", "move", "catch_up", "fix", "drop", "drop_last"]


@examples(8)
@example(["task", "rebase", "fix", "drop_last"])
@example(["task", "rebase_during_drop", "merge"])
@given(st.lists(st.sampled_from(STEPS), min_size=3, max_size=6))
def test_the_target_gets_exactly_the_work_that_was_kept(mirror, origin, project, owner, steps):
    with tempfile.TemporaryDirectory() as folder:
        history = History(mirror, origin, project, owner, folder)
        for step in [*steps, "drop"]:
            getattr(history, step)()
        history.git("switch", "-q", "target")
        history.git("merge", "-q", "--no-edit", "batch")
        kept = history.lines
        assert {file.name: file.read_text() for file in history.clone.glob("file-*")} == {
            f"file-{number}": f"{text}\n" for number, text in kept.items()
        }
        shared = (history.clone / "shared").read_text().splitlines()
        assert shared == [kept.get(number, f"line {number}") for number in range(60)]
