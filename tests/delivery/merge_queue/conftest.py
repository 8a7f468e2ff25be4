from tests.support.model import together
from tests.support.shop import DONE, FIX, write
from tests.support.states import stored


@stored
def untested(start):
    """As `published`, in a project with no test command. In one step, its agent made the fix and wrote a file ONE."""
    work = start([together(FIX, write("ONE", "x"), DONE)], test_command="")
    work.approve("pr_open")
    return work
