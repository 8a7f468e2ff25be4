import pytest

from apps.delivery.batches import control
from apps.delivery.models import Batch
from apps.delivery.state import project_settings
from tests.support.merges import CHECK
from tests.support.model import together
from tests.support.shop import APPROVE, DONE, write
from tests.support.waiting import drain


@pytest.fixture
def part(start, owner, adopted):
    """Types a task that writes the file of its name."""
    project_settings.configure(owner, adopted, test_command=CHECK)

    def type_task(name, *after, dev=None):
        return start(
            dev or [together(write(name, "x\n"), DONE)],
            title=f"Part {name}.",
            after=[one.pk for one in after],
            go=False,
        )

    return type_task


@pytest.fixture
def run(owner, adopted, scripts):
    def as_batch(*works, dev=(DONE,)):
        scripts.set("Batch: Checkout", dev, [APPROVE])
        batch = control.create(owner, adopted, [work.pk for work in works], "Checkout")
        drain(2000)
        return Batch.objects.get(pk=batch.pk)

    return as_batch
