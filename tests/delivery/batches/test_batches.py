import pytest

from apps.accounts.models import MemberRole
from apps.actions import decisions
from apps.agents.unattended import shifts
from apps.core.refusals import Forbidden, Refusal
from apps.delivery.batches import control
from apps.delivery.commands import tasks
from apps.delivery.models import Batch
from apps.delivery.state import project_settings
from tests.delivery.batches.parts import GIVES_UP, QUESTION, files, pull_of, reaches, statuses, writes
from tests.fixtures.delivery import Work
from tests.support import shop
from tests.support.merges import CHECK, open_pulls
from tests.support.repos import commit, git
from tests.support.waiting import drain


def test_a_ceiling_still_asks_while_the_others_go_on(part, run, owner, adopted, store):
    workflow = "on: push\npermissions: {}\njobs:\n  a:\n    runs-on: ubuntu-latest\n    steps:\n      - run: make\n"
    ci, a = part("CI", dev=[writes(".github/workflows/ci.yml", workflow)]), part("A")
    shifts.start(owner, adopted, "07:30", "5")
    batch = run(ci, a)
    assert "CI workflows always asks" in ci.card("batch_push").policy_reason and a.task.status == "in_batch"
    assert not batch.pull and files(store, batch.branch) == {"A"}
    control.open_pull(owner, batch)
    drain()
    pull_of(owner, batch).approve("git_merge")
    assert ci.card("pr_open").payload["target"] == "main" and files(store) == {"A"}


def test_red_work_asks_before_it_joins_the_branch(part, run, owner, adopted, store):
    project_settings.configure(owner, adopted, test_command=CHECK)
    commit(store, {"BAD": "x"})
    a = part("A")
    run(a)
    a.approve("batch_push")
    assert "tests fail" in a.card("batch_merge").policy_reason


def test_a_task_that_waits_at_its_card_joins_and_a_later_prerequisite_is_brought_in(part, run, owner, adopted, store):
    outside = Work(owner, *open_pulls(adopted, store, {"Z": "x\n"}, command=""))
    a, b = part("A"), part("B", outside)
    drain()
    card = a.card("pr_open")
    batch = run(a, b)
    card.refresh_from_db()
    assert card.status == "voided" and statuses(a, b) == ["in_batch", "todo"]
    decisions.decide(owner, outside.card("git_merge"), approve=True)
    drain(until=reaches(b, "in_batch"))
    assert files(store, b.round.base) == {"A", "Z"} and files(store, batch.branch) == {"A", "B", "Z"}


def test_a_conflict_with_the_real_target_goes_to_an_agent(resolved, store):
    resolved.pull.approve("git_merge")
    assert git(store, "show", "main:A") == "both" and resolved.a.task.status == "merged"


def test_who_may_start_one_and_with_what(part, owner, adopted, member, api):
    a = part("A")
    with pytest.raises(Forbidden):
        control.create(member(MemberRole.DEVELOPER), adopted, [a.pk])
    for chosen, cause in (([], "at least one"), ([a.pk + 1], "not in this project")):
        with pytest.raises(Refusal, match=cause):
            control.create(owner, adopted, chosen)
    made = api.post(f"/api/v1/projects/{adopted.pk}/batches/", {"tasks": [a.pk]})
    again = api.post(f"/api/v1/projects/{adopted.pk}/batches/", {"tasks": [a.pk]})
    assert (made.status_code, again.status_code, Batch.objects.count()) == (201, 409, 1)
    assert api.post(f"/api/v1/batches/{made.json()['id']}/cancel/").json()["tasks"][0]["status"] == "cancelled"


class TestOnAHost:
    @pytest.fixture
    def adopted(self, project, github, hosted):
        hosted(github, path := github.new_repository(shop.FILES))
        github.allow(path, "squash")
        return project

    def test_there_is_one_pull_request_and_a_squash_strands_nothing(self, part, run, owner, adopted, github):
        a = part("A", dev=[QUESTION, writes("A")])
        b = part("B", a, dev=[GIVES_UP, writes("B")])
        shifts.start(owner, adopted, "07:30", "5")
        batch, path = run(a, b), adopted.repository.path
        [pull] = github.pulls(path)
        assert (
            "**Assumed:** Euros or dollars? → Euros" in pull["body"]
            and "Not included (blocked): Part B." in pull["body"]
        )
        pull_of(owner, batch).approve("git_merge")
        assert a.task.status == "merged"
        b.do(tasks.retry)
        b.approve("pr_open")
        b.deliver()
        assert files(github.folder(path)) == {"A", "B"}


def test_a_chain_that_leaves_the_batch_and_comes_back_does_not_hold_its_pull_request(part, run, owner):
    first = part("A")
    outside = part("Z", first)
    last = part("B", outside)
    pull = pull_of(owner, run(first, last))
    assert pull.card("git_merge") and statuses(first, outside, last) == ["in_batch", "todo", "todo"]
