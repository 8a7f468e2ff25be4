"""A batch asks where its code first reaches CI, and nowhere before."""

import pytest

from apps.actions import decisions, policies
from apps.actions.models import Action
from apps.delivery.batches import control
from apps.delivery.commands import tasks
from apps.delivery.models import Round
from apps.delivery.publishing import batch_ci, ci
from apps.repos.hosts import connections
from apps.repos.mirror import Mirror
from tests.fixtures.delivery import Work
from tests.support.listening import poll
from tests.support.model import together
from tests.support.shop import DONE, write
from tests.support.states import stored
from tests.support.waiting import drain

WORKFLOW = ".github/workflows/test.yml"
USUAL = {WORKFLOW: "on:\n  pull_request:\n  push:\n    branches: [main]\n", ".github/actions/set-up/action.yml": "{}"}


@pytest.fixture
def files():
    return USUAL


@pytest.fixture
def write_task(owner, adopted, scripts):
    scripts.set("Batch: Night", [DONE])

    def create(name):
        scripts.set(f"Write {name}", [together(write(name, "x\n"), DONE)])
        return Work(owner, tasks.create(owner, adopted, f"Write {name}"))

    return create


@pytest.fixture
def night(owner, adopted):
    def run(*works):
        batch = control.create(owner, adopted, [work.pk for work in works], "Night")
        drain(2000)
        batch.refresh_from_db()
        return batch

    return run


@pytest.fixture
def forecast(owner, adopted, client_of):
    def read():
        Mirror.of(adopted.pk)
        return client_of(owner).get(f"/projects/{adopted.pk}/batches/").text

    return read


@stored
def landed(write_task, night, forecast, github, path):
    """A batch whose two tasks are on its branch, and what its page said before it began."""
    github.set_check(path, github.tip(path, "main"), "test", "success")
    works, said = [write_task("ONE"), write_task("TWO")], forecast()
    return night(*works), said


def test_only_the_pull_request_asks_and_then_a_task_that_joins_it(landed, write_task, github, path, owner):
    batch, said = landed
    assert "Opening its pull request asks once" in said
    pull = Work(owner, batch.pull)
    assert Action.objects.pending().get() == pull.card("pr_open") and not github.pulls(path)
    assert WORKFLOW in pull.card("pr_open").policy_reason
    pull.approve("pr_open")
    assert pull.card("git_merge") and len(github.pulls(path)) == 1

    control.add(owner, batch, [(late := write_task("LATE")).pk])
    drain(2000)
    decisions.decide(owner, late.card("batch_push"), approve=True)
    drain(until=lambda: late.task.status == "in_batch")
    assert late.task.status == "in_batch"


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({WORKFLOW: "on: push\n"}, WORKFLOW),
        ({WORKFLOW: "on: {push: {branches: ['brabo/**']}}\n"}, WORKFLOW),
        (USUAL | {"Jenkinsfile": ""}, "Jenkinsfile"),
    ],
)
def test_the_forecast_and_the_push_name_the_file_that_may_start_ci(write_task, forecast, named, owner, adopted):
    work = write_task("ONE")
    assert f"may start CI with your secrets ({named})" in forecast()
    control.create(owner, adopted, [work.pk], "Night")
    mirror = Mirror.of(adopted.pk)
    round = Round(base=mirror.tip("main"), commit=mirror.tip("main"))
    sign = ci.sign_of(work.task, round, mirror, None, [])
    assert batch_ci.sign_at_push(work.task, round, mirror, None, sign) == f"it has {named}"


@pytest.mark.parametrize("files", [{WORKFLOW: "on: push\n"}])
def test_a_push_that_may_start_ci_asks_and_the_forecast_follows_the_policy(write_task, night, forecast, owner, adopted):
    night(work := write_task("ONE"))
    assert WORKFLOW in work.card("batch_push").policy_reason
    policies.configure(owner, adopted, permissions={"allow": ["GitPush()"]})
    write_task("TWO")
    assert "Run as a batch" in (page := forecast()) and "may start CI" not in page


@pytest.mark.parametrize("files", [{}])
def test_ci_that_the_target_gained_since_the_task_began_asks(ready, night, github, path):
    github.push(path, "main", {WORKFLOW: "on: push\n"})
    night(ready)
    assert WORKFLOW in ready.card("batch_push").policy_reason


def test_a_check_that_no_workflow_made_asks(write_task, night, github, path, adopted):
    host = connections.of(adopted.pk)
    status = {"context": "preview", "state": "success", "description": "Deployed"}
    host.api.send("POST", f"/repos/{path}/statuses/{github.tip(path, 'main')}", **status)
    night(work := write_task("ONE"))
    assert "not of its workflows: preview" in work.card("batch_push").policy_reason


def test_a_task_pushed_before_the_pull_request_asks_before_it_joins(landed, write_task, owner, monkeypatch):
    batch, _ = landed
    late = write_task("LATE")
    with monkeypatch.context() as patch:
        patch.setattr("apps.delivery.publishing.batch_ci.sign_at_push", lambda *unused: "")
        control.add(owner, batch, [late.pk])
        drain(2000)
    assert WORKFLOW in late.card("batch_merge").policy_reason


def test_an_approval_opens_no_pull_request_on_a_branch_that_has_grown(landed, github, path, owner):
    batch, _ = landed
    pull = Work(owner, batch.pull)
    github.push(path, batch.branch, {"UNSEEN": "x\n"})
    pull.approve("pr_open")
    poll()
    assert not github.pulls(path) and pull.card("pr_open").payload["commit"] == github.tip(path, batch.branch)
