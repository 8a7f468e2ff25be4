from types import SimpleNamespace

import pytest

from apps.delivery.batches import control
from apps.delivery.models import Batch
from apps.delivery.state import project_settings
from tests.delivery.batches.parts import FILES, pull_of, writes
from tests.support import repos
from tests.support.model import together
from tests.support.shop import APPROVE, DONE, write
from tests.support.states import stored
from tests.support.waiting import drain

A_AND_ITS_LINE = together(write("A", "a\n"), write("list", "A\n2\n3\n4\n5\n"), DONE)


@pytest.fixture
def store(tmp_path):
    return repos.bare(tmp_path / "store.git", FILES)


@pytest.fixture
def part(start, owner, adopted):
    """Types a task that writes the file of its name. The project has no test command until a test gives it one."""
    project_settings.configure(owner, adopted, test_command="")

    def type_task(name, *after, dev=None):
        return start(dev or [writes(name)], title=f"Part {name}.", after=[one.pk for one in after], go=False)

    return type_task


@pytest.fixture
def run(owner, adopted, scripts):
    def as_batch(*works, **until):
        scripts.set("Batch: Checkout", [DONE], [APPROVE])
        batch = control.create(owner, adopted, [work.pk for work in works], "Checkout")
        drain(2000, **until)
        return Batch.objects.get(pk=batch.pk)

    return as_batch


@stored
def one(part, run, owner):
    """A `batch` whose task `a` has landed, with the file A and the first line of `list`. Its `pull` waits to merge."""
    batch = run(a := part("A", dev=[A_AND_ITS_LINE]))
    return SimpleNamespace(batch=batch, pull=pull_of(owner, batch), a=a)


@stored
def two(part, run, owner):
    """The same with a task `b`, which wrote the file B meanwhile."""
    batch = run(a := part("A", dev=[A_AND_ITS_LINE]), b := part("B"))
    return SimpleNamespace(batch=batch, pull=pull_of(owner, batch), a=a, b=b)


@stored
def resolved(two, store, scripts):
    """Those two, after the target got a file A of its own. The merge was approved, and an agent had the conflict."""
    scripts.set("Batch: Checkout", [writes("A", "both\n")])
    repos.commit(store, {"A": "theirs\n"})
    two.pull.approve("git_merge")
    return two
