import pytest

from apps.delivery.commands import tasks
from apps.delivery.models import Suite
from apps.onboarding import adoption
from tests.support import repos, shop
from tests.support.model import together
from tests.support.shop import ADD_TEST, ASK, DONE, FIX, FIXED, terminal, unit_test, write
from tests.support.states import stored

with_new_tests = pytest.mark.usefixtures("new_tests_checked")


def evidence(api, work):
    return api.get(f"/api/v1/tasks/{work.pk}/").json()["evidence"]


def test_new_tests_are_shown_to_fail_without_the_change(passed, api):
    work = passed
    expected = {"commit": work.round.commit, "tests": "passed", "new_tests_fail_on_base": True, "warnings": []}
    found = evidence(api, work)
    results = {check["name"]: check["result"] for check in found.pop("checks")}
    assert results == {
        **dict.fromkeys(["tests", "new_tests", "shortcuts", "irreversible", "secops"], "passed"),
        **dict.fromkeys(["linters", "rules", "conflicts", "left_out", "browser"], "not_run"),
        **dict.fromkeys(["old_tests", "coverage", "mutation"], "not_run"),
    }
    assert found.items() >= expected.items() and "1470" in work.round.new_tests.output


@with_new_tests
def test_a_test_that_proves_nothing_warns_and_does_not_block(base_tested, submit_files, api):
    work = submit_files({"tests/test_many.py": unit_test("cost(1)", 490), **FIXED})
    found = evidence(api, work)
    assert found["new_tests_fail_on_base"] is False and "also pass without" in found["warnings"][0]
    assert work.card("pr_open")


@with_new_tests
def test_a_docs_change_needs_no_failing_test(base_tested, submit_files, api):
    work = submit_files({"README.md": "# Store\n\nShips parcels.\n"})
    assert (evidence(api, work)["new_tests_fail_on_base"], evidence(api, work)["warnings"]) == (None, [])


def test_a_deleted_test_is_called_out(base_tested, submit_files):
    work = submit_files({"tests/test_one.py": None, **FIXED})
    assert any("tests/test_one.py" in warning for warning in work.round.warnings)


@stored
def claimed_falsely(go_on, new_tests_checked):
    return go_on([together(ADD_TEST, DONE), DONE])


def test_a_false_claim_goes_back_with_the_output_and_blocks_after_three_rounds(claimed_falsely, scripts, api):
    work = claimed_falsely
    assert work.failure[0] == "model" and "3 rounds" in work.failure[1] and evidence(api, work)["tests"] == "failed"
    assert "490 != 1470" in scripts.seen("dev")[-1].messages[-1]["content"] and not scripts.seen("qa")
    assert work.round.number == 3 and Suite.objects.count() == 2


def test_retry_after_three_rounds_gives_the_agent_the_last_objection(claimed_falsely, scripts):
    work = claimed_falsely
    scripts.set(dev=shop.QUICK)
    work.do(tasks.retry)
    assert "490 != 1470" in scripts.seen("dev")[-1].messages[-1]["content"] and work.card("pr_open")


def test_an_empty_diff_is_never_done(go_on):
    origin, reason = go_on([together(terminal("mkdir __pycache__; touch __pycache__/a.pyc"), DONE), DONE]).failure
    assert origin == "model" and "changed nothing" in reason


@with_new_tests
def test_a_red_base_is_told_once_and_then_always_asks(start, scripts, store):
    repos.commit(store, {"tests/test_old.py": unit_test("cost(1)", 1)})
    work = start([together(terminal("rm tests/test_one.py"), FIX, DONE), DONE], autonomy="autonomous")
    told = scripts.seen("dev")[-1].text
    assert told.count("they also fail without it") == told.count("Bring back each test") == 1
    assert work.card("pr_open").payload["red"] and work.round.new_tests_fail_on_base is None
    work.approve("pr_open")
    assert "tests fail" in work.card("git_merge").policy_reason


def test_a_pass_after_a_red_run_is_shown_as_flaky(submit_files, uncontained, tmp_path):
    flaky = f"test -e NEW || exit 0; test -e {tmp_path}/once || {{ touch {tmp_path}/once; exit 1; }}"
    work = submit_files({"NEW": "x"}, test_command=flaky)
    assert work.round.test_result == "passed" and "flaky" in work.round.warnings[0]


def test_a_suite_has_its_own_time_limit_and_a_time_out_is_not_kept(go_on):
    work = go_on([*shop.NOTE, DONE], test_command="test ! -e NOTE || sleep 60", test_seconds=1)
    assert "ran out of time" in work.round.warnings[0]
    assert list(Suite.objects.filter(outcome="timed_out").values_list("kept", flat=True)) == [False] * 3


def test_with_no_test_command_the_work_goes_on_as_untested(untested, api):
    work = untested
    assert evidence(api, work)["tests"] == "none" and "Untested" in work.round.warnings[0] and work.card("pr_open")


@with_new_tests
def test_the_test_command_is_detected_when_none_is_set(start):
    work = start([together(*shop.HONEST)], test_command=None)
    assert work.task.test_command and work.round.new_tests_fail_on_base


def test_the_evidence_runs_on_the_commit_and_not_in_the_agents_checkout(go_on):
    hidden = terminal("echo helper.py > .gitignore; echo 'N = 1470' > helper.py")
    its_test = write("tests/test_many.py", unit_test("N", 1470, "from helper import N"))
    work = go_on([together(hidden, its_test, DONE), DONE], rounds=1)
    assert "No module named 'helper'" in work.round.tests.output and work.round.outcome == "failed"


def test_a_test_command_that_is_set_later_is_run_at_a_retry(untested, owner, adopted):
    retried = untested
    adoption.configure(owner, adopted, test_command="test ! -e B")
    retried.deny("pr_open")
    retried.do(tasks.retry)
    assert retried.card("pr_open") and (retried.round.number, retried.round.tests.command) == (2, "test ! -e B")


def test_a_test_command_that_is_set_later_is_run_before_anything_merges(untested, owner, adopted, scripts):
    approved = untested
    approved.approve("pr_open")
    adoption.configure(owner, adopted, test_command="test ! -e NOTE")
    scripts.set(dev=[ASK])
    approved.approve("git_merge")
    assert approved.task.status != "merged" and approved.events("sent_back")


@with_new_tests
def test_a_moved_test_file_is_no_evidence_for_the_change(submit_files):
    once = "test $(find tests -name 'test_*.py' | wc -l) = 1"
    moved = {"tests/test_one.py": None, "tests/unit/test_one.py": shop.FILES["tests/test_one.py"]}
    work = submit_files(moved, test_command=once)
    assert work.round.new_tests_fail_on_base is False


def test_qa_is_told_the_persons_answers(untested, scripts):
    assert f"Asked “Go on?”: {shop.ANSWER}" in scripts.seen("qa")[0].text
