"""Projects with dependencies, installed from the real package registries through the proxy."""

import pytest

from apps.actions.models import Action
from apps.delivery.commands import tasks
from apps.delivery.state import project_settings
from apps.environments import configuring
from apps.onboarding import adoption
from apps.repos.mirror import Mirror
from tests.fixtures.delivery import Work
from tests.real_projects import samples
from tests.support import repos, shop
from tests.support.switches import switch_off

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("sample", "hosts", "person"), [(samples.node, 1, "allow_hosts_late"), (samples.both, 3, "allow_hosts")]
)
def test_the_only_extra_cards_are_the_package_hosts_once(sample, hosts, person, owner, scripts, request, tmp_path):
    allow_hosts = request.getfixturevalue(person)
    files, fix = sample()
    origin = repos.bare(tmp_path / "origin", files)
    project = switch_off(adoption.adopt(owner, str(origin)), ["mutation"] if sample is samples.both else [])
    configuring.configure(owner, project, postgresql=sample is not samples.node)
    command = project_settings.test_command_for(project, Mirror.of(project.pk).tip("main"))
    scripts.set(dev=(*fix, shop.terminal(command), shop.DONE))

    work = Work(owner, tasks.create(owner, project, shop.TITLE, ""))
    allow_hosts()
    assert (work.round.test_result, work.round.new_tests_fail_on_base) == ("passed", True), work.task.failure_reason
    work.deliver()

    asked = Action.objects.exclude(decided_by=None).order_by("pk")
    assert [card.kind for card in asked] == [*["network_access"] * hosts, "pr_open", "git_merge"]
    assert [ended.ok for ended in work.events("set_up_ended")] == [True]
    assert all(result.ok for result in work.events("tool_returned"))
    changed = repos.git(origin, "diff", "--name-only", "main~", "main").splitlines()
    assert len(changed) == len(fix), changed
