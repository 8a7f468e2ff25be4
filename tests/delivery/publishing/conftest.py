import pytest

from apps.delivery.state import project_settings
from tests.support import shop
from tests.support.model import together
from tests.support.shop import DONE, write
from tests.support.states import stored
from tests.support.switches import switch_off


@pytest.fixture
def host(github):
    return github


@pytest.fixture
def files():
    """What the repository has besides the sample project."""
    return {}


@pytest.fixture
def path(host, files):
    return host.new_repository(shop.FILES | files)


@pytest.fixture
def adopted(owner, project, host, path, hosted):
    """The sample project on the host. It has no test command until a test gives it one."""
    hosted(host, path)
    project_settings.configure(owner, project, test_command="")
    return switch_off(project)


@stored
def ready(start):
    """A task whose agent wrote a file in one step. Its `pr_open` card waits."""
    return start([together(write("PAGE", "x\n"), DONE), DONE])


@stored
def opened(ready):
    """That task with its pull request on the host. Its `git_merge` card waits."""
    ready.approve("pr_open")
    return ready
