"""Do the new and changed tests fail without the change? Here red is the good news."""

from apps.analysis.inspection import testfiles
from apps.delivery.checks import rows, tree_runs
from apps.delivery.checks.interface import Check, Result, Subject
from apps.delivery.checks.rows import Row
from apps.delivery.models import Round, Suite


class NewTests(Check):
    name = "new_tests"
    title = "New tests without the change"
    position = 20
    needs = ("tests",)
    has_status = False

    def run(self, subject: Subject) -> Result:
        round, mirror, changed = subject.round, subject.mirror, testfiles.changed_tests(subject.files)
        if not (round.tests and _is_green(round) and changed):
            return Result(outcome="not_run", summary=_why_not_run(round))
        if not round.new_tests:
            tree = mirror.graft(round.base, round.commit, [*changed, *testfiles.departed_tests(subject.files)])
            grafted = mirror.commit(tree, [round.base], author="brabo", message="New tests on the base's code")
            round.new_tests = subject.request(round.tests.command, on=grafted)
            subject.save()
        tree_runs.wait(subject.lease, [round.new_tests], "the new tests, which are running without the change")
        if round.new_tests.passed:
            return Result(outcome="doubt", summary="The new or changed tests also pass without the change.")
        if round.new_tests.outcome == Suite.Outcome.TIMED_OUT:
            return Result(outcome="doubt", summary="The new tests ran out of time without the change.")
        return Result(outcome="passed", summary="The new or changed tests fail without the change.")

    def rows(self, round: Round, result: Result | None) -> list[Row]:
        suite = round.new_tests
        if suite and suite.outcome == Suite.Outcome.FAILED:
            return [Row(self.title, "Fail, as they should", "good", suite=suite)]
        if suite and (suite.passed or suite.red):
            return [Row(self.title, "Pass anyway" if suite.passed else "Timed out", "warning", suite=suite)]
        if suite or not round.has_evidence:
            return [rows.of_suite(self.title, suite, rows.is_under_way(round))]
        return [Row(self.title, "Not run", why=_why_not_run(round))] if round.tests else []


def _is_green(round: Round) -> bool:
    return all(one and one.passed for one in (round.tests, round.base_tests))


def _why_not_run(round: Round) -> str:
    return "No test file changed." if _is_green(round) else "It needs a green commit and base."
