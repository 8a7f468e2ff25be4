"""What the tasks of these batches do, and how their results are read."""

from apps.delivery.models import Batch
from tests.fixtures.delivery import Work
from tests.support import shop
from tests.support.model import call, together
from tests.support.repos import git
from tests.support.shop import DONE, write

FILES = shop.FILES | {"list": "1\n2\n3\n4\n5\n", "old": "x\n"}
QUESTION = call(
    "ask_person", questions=[{"question": "Euros or dollars?", "recommended": "Euros", "why": "It's local."}]
)
GIVES_UP = call("report_blocked", reason="The carrier's price list is missing.")


def writes(path, content="x\n"):
    return together(write(path, content), DONE)


def files(store, revision="main"):
    """Those that the repository did not begin with."""
    return set(git(store, "ls-tree", "--name-only", revision).split()) - {path.partition("/")[0] for path in FILES}


def pull_of(owner, batch):
    return Work(owner, Batch.objects.get(pk=batch.pk).pull)


def statuses(*works):
    return [work.task.status for work in works]


def reaches(work, status):
    """For `drain`'s `until`, where what follows is the pull request's next round."""
    return lambda: work.task.status == status
