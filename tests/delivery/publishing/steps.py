"""Steps that a pull request on a host goes through."""

from tests.support.listening import poll
from tests.support.model import together
from tests.support.shop import DONE, write


def notes(text="x\n"):
    return together(write("NOTE", text), DONE)


def revise(work, host, path, scripts, checks=()):
    """The host's checks pass, a person asks for a change, and the agent answers with new code."""
    scripts.set(dev=[notes()])
    for name in checks:
        host.set_check(path, work.round.commit, name, "success")
    host.review(path, work.task.change.number, "Add a note.")
    poll()
    return work


def settle(work):
    """A host may take a moment to find that a pull request can be merged."""
    for _ in range(20):
        if work.task.status != "ready_to_merge":
            break
        poll()
    assert work.task.status == "merged", (work.waiting_for, work.task.failure_reason)
