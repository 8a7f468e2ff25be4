"""Does the change remove or skip tests, or alter how they run?"""

from apps.analysis.inspection import testfiles
from apps.delivery.checks.interface import Check, Result, Subject


class WeakenedTests(Check):
    name = "weakened_tests"
    title = "Weakened tests"
    position = 30
    has_row = has_status = False

    def run(self, subject: Subject) -> Result:
        tests = subject.round.tests
        warnings = testfiles.warnings(subject.files, subject.read, tests.command if tests else "")
        return Result.of_warnings(warnings, "No test was seen to be removed or skipped.")
