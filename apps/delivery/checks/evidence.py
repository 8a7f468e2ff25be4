"""What Brabo itself establishes about a commit, whatever the agent says of it."""

from dataclasses import asdict
from functools import partial
from typing import Any

from apps.analysis.inspection import irreversible, outputs, testfiles
from apps.core.leases import Lease
from apps.delivery.checks import linting, suites, tests_by_path, tree_runs
from apps.delivery.checks.browser import gate as browser
from apps.delivery.development import conflicts
from apps.delivery.events import EvidenceReady
from apps.delivery.models import Round, Suite, Task
from apps.repos.changes import FileDiff
from apps.repos.mirror import Mirror
from apps.timeline.record import record


def gather(task: Task, round: Round, files: list[FileDiff], lease: Lease) -> None:
    mirror = Mirror.of(task.project_id)
    read = partial(mirror.read, round.commit)
    if command := _test_command(task, round):
        _run_tests(task, round, command, files, lease)
    round.warnings = [*_about_results(task, round), *testfiles.warnings(files, read, command), *linting.warnings(round)]
    round.warnings += conflicts.warnings(task.change, round, mirror)
    if not _breaks_the_tests(round):
        browser.gather(task, round, lease)
        round.warnings += browser.warnings(round, files)
    round.irreversible = [asdict(one) for one in irreversible.changes(files, read)]
    round.has_evidence = True
    with lease.atomic():
        round.save()
        record(task.session_id, EvidenceReady(**summary(round)))


def summary(round: Round) -> dict[str, Any]:
    return {
        "commit": round.commit,
        "tests": round.test_result,
        "new_tests_fail_on_base": round.new_tests_fail_on_base,
        "warnings": round.warnings,
    }


def _breaks_the_tests(round: Round) -> bool:
    """Such a commit goes back anyway, so its pages are not worth the wait."""
    return bool(round.tests and round.base_tests and round.tests.red and not round.base_tests.red)


def _test_command(task: Task, round: Round) -> str:
    if round.tests:
        return round.tests.command
    if task.sets_test_command or task.must_pass:
        return task.test_command
    return tests_by_path.command_for(task.project_id, task.test_command, round.base, round.commit)


def _run_tests(task: Task, round: Round, command: str, files: list[FileDiff], lease: Lease) -> None:
    on, mirror = partial(suites.request, task.project_id, command=command), Mirror.of(task.project_id)
    if not round.tests or not round.base_tests:
        round.tests, round.base_tests = on(round.commit), on(round.base)
        with lease.atomic():
            round.save()
    tree_runs.wait(lease, [round.tests, round.base_tests], "the tests, which are running on the commit and on its base")
    if not (round.tests.passed and round.base_tests.passed and (changed := testfiles.changed_tests(files))):
        return
    if not round.new_tests:
        tree = mirror.graft(round.base, round.commit, [*changed, *testfiles.departed_tests(files)])
        round.new_tests = on(mirror.commit(tree, [round.base], author="brabo", message="New tests on the base's code"))
        with lease.atomic():
            round.save()
    tree_runs.wait(lease, [round.new_tests], "the new tests, which are running without the change")


def _about_results(task: Task, round: Round) -> list[str]:
    tests, base, new = round.tests, round.base_tests, round.new_tests
    if not tests or not base:
        return ["Untested: the project has no test command."]
    applies = {
        "The test command passed, but seems to have run no test.": tests.passed and outputs.ran_nothing(tests.output),
        "The tests ran out of time.": tests.outcome == Suite.Outcome.TIMED_OUT,
        "The tests fail on this commit, and on its base too.": tests.red and base.red,
        "The tests fail on the base, and pass on this commit.": tests.passed and base.red and not task.must_pass,
        "The tests are flaky: they failed once on this commit, then passed.": tests.flaky,
        "The tests are flaky: they failed once on the base, then passed.": base.flaky,
        "The new or changed tests also pass without the change.": bool(new and new.passed),
        "The new tests ran out of time without the change.": bool(new and new.outcome == Suite.Outcome.TIMED_OUT),
    }
    return [warning for warning, does in applies.items() if does]
