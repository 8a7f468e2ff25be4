"""A queue whose runner reports test by test. Each pull request adds files, which the tests look for."""

import pytest

from apps.delivery.commands import reviews, tasks
from apps.delivery.merge_queue import search
from apps.delivery.models import Finding, Suite
from apps.delivery.state import project_settings
from apps.delivery.web import merge_approvals
from apps.delivery.web.pages import checks
from tests.delivery.merge_queue.test_merge_queue import every_move_was_tested, files, moves, pages, reason
from tests.support import shop
from tests.support.merges import cards, open_pulls, statuses
from tests.support.model import call, together
from tests.support.repos import commit, git
from tests.support.waiting import drain

COMMAND = "python3 -m unittest discover -s checks"
CHECKS = """
import os, unittest
from os.path import exists

if exists("QUITS"):
    os._exit(0)

class Shop(unittest.TestCase):
    def test_bad(self):
        self.assertFalse(exists("BAD"), "It is bad")
    def test_pair(self):
        self.assertFalse(exists("ONE") and exists("OTHER"), "They clash")
    @unittest.skipIf(exists("HIDES"), "Hidden")
    def test_shy(self):
        pass
    def test_x_spoils(self):
        Shop.spoilt = exists("SPOILS")
    def test_y_needs_it_clean(self):
        self.assertFalse(getattr(Shop, "spoilt", False))
"""
LATE = """
import os, unittest

class Late(unittest.TestCase):
    def test_late(self):
        self.assertFalse(os.path.exists("MOVED"))
"""


@pytest.fixture
def queue(owner, adopted, store, settings):
    settings.BRABO_POOLS = {**settings.BRABO_POOLS, "suites": 1}
    commit(store, {"checks/test_shop.py": CHECKS})

    def approve_all(*changes, target="MOVED"):
        made = open_pulls(adopted, store, *changes, command=COMMAND)
        git(store, "config", "core.logAllRefUpdates", "true")
        commit(store, {target: "x"})
        merge_approvals.approve(owner, cards())
        drain()
        return made

    return approve_all


def whole_runs():
    return [suite for suite in Suite.objects.order_by("pk") if not suite.order.only]


def test_the_failing_test_alone_finds_the_red_one_and_the_rest_land_after_one_more_run(queue, store):
    made = queue({"BAD": "x"}, *pages(3))
    assert statuses(made) == ["blocked", "merged", "merged", "merged"]
    # The group, the target, the rest, and the red one on top of them, which has the group's tree.
    assert [suite.outcome for suite in whole_runs()] == ["failed", "passed", "passed"]
    assert len(moves(store)) == 1 and every_move_was_tested(store)
    said = reason(made[0])
    assert "pass on main, and fail once" in said and "test_shop.Shop.test_bad fails with “AssertionError" in said


def test_of_two_that_fail_together_the_later_is_refused_as_is_one_whose_own_test_fails(queue, store):
    made = queue({"ONE": "x"}, {"checks/test_late.py": LATE}, {"OTHER": "x"})
    assert statuses(made) == ["merged", "blocked", "blocked"] and every_move_was_tested(store)
    assert "test_late" in reason(made[1]) and "They clash" in reason(made[2]) and "test_late" not in reason(made[2])


def test_a_flaky_test_sets_nobody_back(queue, uncontained, tmp_path):
    once = f"os.makedirs({str(tmp_path / 'once')!r}) is None if not os.path.exists({str(tmp_path / 'once')!r}) else 0"
    made = queue({"checks/test_late.py": LATE.replace('os.path.exists("MOVED")', once)}, {"page": "x"})
    assert statuses(made) == ["merged"] * 2 and [suite.flaky for suite in Suite.objects.order_by("pk")] == [True, False]


def test_a_failure_that_needs_the_other_tests_is_bisected(queue):
    assert statuses(queue({"page": "x"}, {"SPOILS": "x"})) == ["merged", "blocked"]


@pytest.mark.parametrize(
    ("file", "said"),
    [("QUITS", "end without their report"), ("HIDES", "no longer run once this is merged into it. test_shop.Shop")],
)
def test_an_exit_code_of_0_is_not_enough(queue, store, file, said):
    made = queue({file: "x"}, {"page": "x"})
    assert statuses(made) == ["blocked", "merged"] and said in reason(made[0]) and file not in files(store)
    row = checks.of_merge(made[0].change)[0]
    assert (row.result, row.why) == ("Failed", "Its exit code was 0.") and "does not run" in row.items[0].item.text


def test_approving_a_red_target_lets_no_further_failure_in(queue, owner):
    made = queue({"ONE": "x"}, {"OTHER": "x"}, target="BAD")
    merge_approvals.approve(owner, cards())
    drain()
    assert statuses(made) == ["merged", "blocked"]
    assert "More tests fail than on main" in reason(made[1]) and "test_bad" not in reason(made[1])


def test_the_agent_gets_each_failing_test_with_its_message(untested, store, scripts, owner, adopted):
    work = untested
    scripts.set(dev=[call("report_blocked", reason="The two cannot both be there.")])
    project_settings.configure(owner, adopted, test_command=COMMAND)
    commit(store, {"checks/test_shop.py": CHECKS, "OTHER": "x"})
    work.approve("git_merge")
    assert "test_shop.Shop.test_pair fails\n    AssertionError: True is not false : They clash" in (
        scripts.seen("dev")[1].text
    )


def test_a_waived_failure_is_merged_onto_a_target_that_has_moved(start, store):
    commit(store, {"checks/test_shop.py": CHECKS})
    gives_up = call("report_blocked", reason="The tests contradict the task.")
    work = start([together(shop.write("BAD", "x"), shop.DONE), gives_up, shop.DONE], test_command=COMMAND)
    work.do(reviews.waive, Finding.objects.get(), "It is meant to be bad.")
    work.do(tasks.retry)
    work.approve("pr_open")
    commit(store, {"MOVED": "x"})
    work.approve("git_merge")
    assert work.task.status == "merged" and work.task.change.merge_entries.get().tests.red


@pytest.mark.parametrize(("at_once", "places"), [(1, [10]), (2, [6, 13]), (64, [3, 7, 12, 16])])
def test_the_search_uses_the_cores_and_ends(settings, at_once, places):
    settings.BRABO_POOLS = {"suites": at_once}
    assert [search._between(*span) for span in ((-1, 21), (4, 6), (4, 5))] == [places, [5], []]
