import pytest
from django.db.models.functions import Now

from apps.actions import decisions
from apps.actions.models import Action
from apps.core.refusals import Conflict
from apps.delivery.commands import reviews, tasks
from apps.delivery.models import Suite, Task
from apps.delivery.state import project_settings
from tests.fixtures.delivery import Work
from tests.support import shop
from tests.support.merges import open_pulls
from tests.support.model import together
from tests.support.repos import commit, git, working_copy
from tests.support.shop import DONE, terminal, unit_test, write
from tests.support.waiting import drain, skip_timers


def parents(store, revision):
    return git(store, "log", "-1", "--format=%P", revision).split()


def test_typed_to_merged_in_two_decisions(start, store):
    base = git(store, "rev-parse", "main")
    work = start([together(shop.ADD_TEST, shop.FIX, DONE)])
    assert git(store, "for-each-ref", "--format=%(refname)") == "refs/heads/main"
    work.deliver()
    assert (
        git(store, "log", "-1", "--format=%H %an %P %s", "main") == f"{work.round.commit} dev[bot] {base} {shop.TITLE}"
    )
    assert work.task.change.branch == f"feature/task-{work.pk}-charge-shipping-per-parcel"
    assert work.task.change.number == 1
    assert work.task.session.status == "closed" and Action.objects.exclude(decided_by=None).count() == 2


def test_a_denial_blocks_as_policy_and_retry_asks_again(passed):
    work = passed
    for denied, attempt in (("pr_open", 2), ("git_merge", 3)):
        work.deny(denied)
        assert work.failure[0] == "policy" and "owner denied this" in work.failure[1]
        work.do(tasks.retry)
        assert work.card(denied).attempt == attempt
        work.approve(denied)


def test_an_effect_that_happened_before_a_crash_is_found_and_not_repeated(passed, store, owner, settings):
    work = passed
    [mirror], change = (settings.BRABO_HOME / "mirrors").glob("*.git"), work.task.change
    for kind, branch in (("pr_open", change.branch), ("git_merge", change.target)):
        decisions.decide(owner, card := work.card(kind), approve=True)
        Action.objects.filter(pk=card.pk).update(started_at=Now())
        with pytest.raises(Conflict, match="writing"):
            tasks.cancel(owner, work.task)
        git(mirror, "push", store, f"{change.head}:refs/heads/{branch}")
        drain()
        card.refresh_from_db()
        assert card.status == "executed" and len(work.events("published")) == 1


def test_a_moved_target_is_merged_and_tested_first(published, store):
    work = published
    moved = commit(store, {"NEWS": "x"})
    work.approve("git_merge")
    assert parents(store, "main") == [moved, work.round.commit]
    assert Suite.objects.get(commit=git(store, "rev-parse", "main")).passed


def test_a_red_merged_result_goes_back_to_the_agent_and_is_asked_about_again(published, store, scripts):
    work = published
    scripts.set(dev=[together(write("tests/test_two.py", unit_test("cost(2)", 980)), DONE)])
    first, moved = work.round.commit, commit(store, {"tests/test_two.py": unit_test("cost(2)", 490)})
    work.approve("git_merge")
    assert git(store, "rev-parse", "main") == moved and "980 != 490" in scripts.seen("dev")[3].text
    assert parents(store, work.task.change.branch) == [first, moved]
    work.approve("git_merge")
    assert git(store, "rev-parse", "main") == work.round.commit


def test_a_task_that_is_sent_back_takes_up_the_projects_new_test_command(untested, store, scripts, owner):
    work, command = untested, "test ! -e ONE -o -e NOTICE"
    scripts.set(dev=[together(write("NOTICE", "x"), DONE)])
    Task.objects.update(test_command=shop.TESTS)
    project_settings.configure(owner, work.task.project, test_command=command)
    commit(store, {"NEWS": "x"})
    work.approve("git_merge")
    assert work.task.test_command == command and command in scripts.seen("dev")[1].text
    work.approve("git_merge")
    assert work.task.status == "merged"


def test_a_conflict_reaches_the_agent_with_its_markers(untested, store, scripts):
    resolved = "RATE = 490\n\n\ndef cost(parcels):\n    return int(RATE) * parcels\n"
    work = untested
    scripts.set(dev=[terminal("cat store/shipping.py"), DONE, together(write("store/shipping.py", resolved), DONE)])
    commit(store, {"store/shipping.py": shop.FILES["store/shipping.py"].replace("return RATE", "return int(RATE)")})
    work.approve("git_merge")
    assert "<<<<<<<" in scripts.seen("dev")[2].results[-1] and "markers are still" in scripts.seen("dev")[3].text
    work.approve("git_merge")
    assert git(store, "show", "main:store/shipping.py") == resolved.strip()


@pytest.mark.usefixtures("new_tests_checked")
def test_commits_that_were_removed_from_the_target_do_not_come_back(start, owner, adopted, store):
    base = git(store, "rev-parse", "main")
    commit(store, {"REMOVED": "x"})
    out = Work(owner, *open_pulls(adopted, store, {"A": "x"}, command=shop.TESTS))
    unpublished = start([together(shop.ADD_TEST, shop.FIX, DONE), DONE])
    git(store, "update-ref", "refs/heads/main", base)
    out.approve("git_merge")
    assert "was rewritten" in out.failure[1] and git(store, "rev-parse", "main") == base
    unpublished.approve("pr_open")
    unpublished.deliver()
    assert parents(store, "main") == [base] and "REMOVED" not in git(store, "ls-tree", "main")
    assert unpublished.round.new_tests_fail_on_base


def test_merges_approved_together_all_land(passed, adopted, store, owner):
    works = [*(Work(owner, task) for task in open_pulls(adopted, store, {"A": "x"}, {"B": "x"})), passed]
    passed.approve("pr_open")
    for work in works:
        decisions.decide(owner, work.card("git_merge"), approve=True)
    drain()
    assert [work.task.status for work in works] == ["merged"] * 3 and [w.task.change.number for w in works] == [1, 2, 3]
    assert {"A", "B", "tests/test_many.py"} < set(git(store, "ls-tree", "-r", "--name-only", "main").split())


def test_a_merge_made_by_hand_is_noticed(published, store):
    work = published
    card = work.card("git_merge")
    git(store, "update-ref", "refs/heads/main", work.round.commit)
    skip_timers()
    drain()
    card.refresh_from_db()
    assert (work.task.status, card.status, work.events("merged")[0].by_brabo) == ("merged", "voided", False)


def test_a_persons_push_to_the_branch_survives_the_next_one(untested, store, scripts):
    work = untested
    scripts.set(dev=[together(write("AGENT", "x"), DONE)])
    commit(store, {"PERSON": "x"}, branch=work.task.change.branch)
    work.do(reviews.request_changes, None, "Add a file.")
    assert work.round.number == 3
    work.approve("git_merge")
    assert {"AGENT", "PERSON"} < set(git(store, "ls-tree", "--name-only", "main").split())


class TestWorkingCopy:
    @pytest.fixture
    def store(self, tmp_path):
        return working_copy(tmp_path / "store", shop.FILES)

    def test_a_collision_with_uncommitted_work_waits_and_says_why(self, untested, store):
        work = untested
        (store / "store/shipping.py").write_text("mine")
        (store / "README.md").write_text("also mine")
        work.approve("git_merge")
        assert "store/shipping.py" in work.waiting_for and (store / "store/shipping.py").read_text() == "mine"
        git(store, "checkout", "store/shipping.py")
        skip_timers()
        drain()
        assert work.task.status == "merged" and git(store, "status", "--porcelain") == " M README.md"

    def test_a_push_to_a_checked_out_branch_waits_for_uncommitted_work_too(self, untested, store, scripts):
        work = untested
        scripts.set(dev=[together(write("NOTE", "x"), DONE)])
        git(store, "switch", "-q", work.task.change.branch)
        (store / "NOTE").write_text("mine")
        work.do(reviews.request_changes, None, "Add a note.")
        assert "NOTE" in work.waiting_for and (store / "NOTE").read_text() == "mine"
        (store / "NOTE").unlink()
        skip_timers()
        drain()
        assert work.card("git_merge").payload["commit"] == git(store, "rev-parse", "HEAD")

    def test_a_merge_that_waits_can_be_cancelled(self, untested, store):
        base, work = git(store, "rev-parse", "main"), untested
        (store / "store/shipping.py").write_text("mine")
        work.approve("git_merge")
        work.do(tasks.cancel)
        git(store, "checkout", "store/shipping.py")
        skip_timers()
        drain()
        assert work.task.status == "cancelled" and git(store, "rev-parse", "main") == base
