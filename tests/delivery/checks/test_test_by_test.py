"""`tests`, `old_tests` and `new_tests` with a real runner. Their finer points are in `tests/analysis/comparison`."""

import re

import pytest

from apps.delivery.checks import evidence, unsteady
from apps.delivery.models import Suite
from apps.onboarding import adoption
from apps.sandbox.models import Log
from tests.support import repos, shop
from tests.support.model import together
from tests.support.shop import ADD_TEST, DONE, FIX, unit_test, write
from tests.support.switches import switch_off

COMMAND = shop.TESTS.replace(" -S", "")
SOURCE = "store/shipping.py"


@pytest.fixture
def adopted(owner, store):
    return switch_off(adoption.adopt(owner, str(store), test_command=COMMAND))


def results(work, number):
    return evidence.stored(work.task.change.rounds.get(number=number))


@pytest.mark.usefixtures("new_tests_checked")
def test_an_honest_change_takes_one_whole_run_after_the_hand_in(go_on, api):
    def hand_in(seen):
        begun.extend(Suite.objects.values_list("commit", flat=True))
        return DONE

    begun = []
    work = go_on([together(ADD_TEST, FIX), hand_in])
    found = api.get(f"/api/v1/tasks/{work.pk}/").json()["evidence"]
    assert (found["tests"], found["new_tests_fail_on_base"], found["warnings"]) == ("passed", True, [])
    assert found["counts"] == {"passed": 2, "failed": 0, "skipped": 0}
    assert found["headline"].startswith("2 tests pass, 1 of them new")
    assert begun == [work.round.base] and Log.objects.count() == 3
    assert [case.name for case in work.round.new_tests.report.cases] == ["tests.test_many.Shipping.test_cost"]
    assert "fails without the change: AssertionError: 490 != 1470" in results(work, 1)["new_tests"].items[0].text


def test_a_new_failure_on_a_red_base_goes_back_and_a_moved_expectation_is_doubted(start, store, scripts):
    repos.commit(store, {"tests/test_old.py": unit_test("cost(1)", 1)})
    bug = write(SOURCE, shop.FILES[SOURCE].replace("490", "500"))
    cover_up = write("tests/test_one.py", unit_test("cost(1)", 500))
    work = start([together(bug, DONE), together(cover_up, DONE), DONE])

    first, second = work.task.change.rounds.all()[:2]
    assert first.objection == "1 test fails: `tests.test_one.Shipping.test_cost`, in tests/test_one.py."
    assert (
        "500 != 490" in first.feedback
        and "`tests.test_old.Shipping.test_cost` fails, and on the base" in first.feedback
    )
    assert [case.path for case in first.tests.tries.alone.cases] == ["tests/test_one.py"]
    assert second.outcome == "doubted" and second.tests.tries.alone is None

    found = results(work, 3)
    [moved] = found["old_tests"].doubts
    assert (moved.path, moved.line) == ("tests/test_one.py", 8) and "500 != 490" in moved.detail
    assert "had `self.assertEqual(cost(1), 490)`, and now has `self.assertEqual(cost(1), 500)`" in moved.text
    assert found["tests"].outcome == "doubt" and work.card("pr_open").payload["red"]


@pytest.mark.usefixtures("new_tests_checked")
def test_code_that_ends_the_run_goes_back_and_a_failure_on_import_is_not_praised(go_on):
    quits = write(SOURCE, "import os\n\nos._exit(0)\n")
    adds = write(SOURCE, shop.FILES[SOURCE] + "\n\ndef tax(net):\n    return net // 5\n")
    its_test = write("tests/test_tax.py", unit_test("tax(10)", 2, "from store.shipping import tax"))
    work = go_on([together(quits, DONE), together(adds, its_test, DONE)])
    assert "ended without its report" in results(work, 1)["tests"].summary
    assert [one.test_result for one in work.task.change.rounds.all()] == ["failed", "passed"]
    assert "proves nothing by itself" in results(work, 2)["new_tests"].summary
    assert work.round.number == 2 and work.round.warnings == []


def test_a_flaky_new_test_is_not_cleared_by_one_lucky_run(start, uncontained, tmp_path, monkeypatch):
    monkeypatch.setattr(unsteady, "TIMES", 1)
    (runs := tmp_path / "runs").mkdir()
    counts = f"import os, tempfile\n\ntempfile.mkdtemp(dir='{runs}')"
    flaky = write("tests/test_new.py", unit_test(f"len(os.listdir('{runs}')) in (1, 5)", False, counts))
    breaks_the_build = write("BROKEN", "x")
    steps = [together(flaky, DONE), together(write("README.md", "# Shop\n"), DONE), together(breaks_the_build, DONE)]
    work = start(steps, test_command=f"test ! -e BROKEN && {COMMAND}")
    first, second, third = (results(work, number)["tests"] for number in (1, 2, 3))
    assert first.summary == second.summary and "is new, and flaky" in second.summary
    assert (third.summary, third.warnings) == ("The test command failed, and reported no test.", [])


def test_a_renamed_function_in_the_first_step_hides_no_moved_expectation_in_the_second(submit_files, store):
    rates = {"checks/test_rate.py": unit_test("RATE", 490, "from store.rates import RATE")}
    rates["store/rates.py"] = "RATE = 490\n"
    repos.commit(store, rates)
    raised = {path: text.replace("490", "500") for path, text in rates.items()}
    renamed = {path: re.sub(r"\bcost", "price", shop.FILES[path]) for path in (SOURCE, "tests/test_one.py")}
    work = submit_files(raised | renamed, test_command=f"{COMMAND} && python3 -m unittest discover -s checks")
    [moved] = results(work, 1)["old_tests"].doubts
    assert moved.path == "checks/test_rate.py" and "500 != 490" in moved.detail
