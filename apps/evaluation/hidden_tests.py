"""Running a task's hidden tests in a fresh sandbox, and reading what their result says."""

import re

from django.db import transaction

from apps.core import schedule
from apps.core.failures import Failure
from apps.core.leases import Lease
from apps.core.text import one_line
from apps.delivery.checks import tree_runs
from apps.evaluation.cases import Case
from apps.evaluation.models import HiddenRun
from apps.repos import names

JOB = "hidden_tests"
OUTPUT_LIMIT = 20_000_000
Status = HiddenRun.Status
# The patch is applied to the base, and the files that it names replace whatever the agent made of them.
_LAY = """
set -euo pipefail
export GIT_INDEX_FILE=.git/hidden
git read-tree {base}
git apply --cached --whitespace=nowarn -
changed() {{ git diff-index --cached --name-only --no-renames -z --diff-filter="$1" {base}; }}
changed D | xargs -0 rm -rf --
changed d | git checkout-index --force -z --stdin
"""
_MISSING = re.compile(
    r"No module named '?(\w+)'?$|Cannot find (?:module|package) '([@\w][^']*)'|: (\S+): command not found$",
    re.MULTILINE,
)


@transaction.atomic
def start(project_id: int, case: Case, commit: str, solution_patch: bytes = b"") -> HiddenRun:
    row = HiddenRun.objects.create(
        project_id=project_id,
        base=case.commit,
        commit=commit,
        solution_patch=solution_patch,
        test_patch=case.test_patch,
        command=case.hidden_test_command,
    )
    schedule.start(JOB, row.pk, None)
    return row


def run(lease: Lease) -> None:
    row = HiddenRun.objects.get(pk=lease.subject)
    with tree_runs.sandbox(row.project_id, row.commit, lease) as (box, seconds):
        for patch in filter(None, map(bytes, (row.solution_patch, row.test_patch))):
            laid = box.exchange(_LAY.format(base=row.base), stdin=patch, limit=0)
            if laid.exit_code != 0:
                row.status, row.output = Status.UNAPPLIED, laid.stderr
                break
        else:
            done = box.run(row.command, seconds=seconds, limit=OUTPUT_LIMIT)
            row.status, row.exit_code, row.output = Status.RAN, done.exit_code, done.output
    with lease.atomic():
        row.save()


def fail(row_id: int, failure: Failure) -> None:
    row = HiddenRun.objects.get(pk=row_id)
    row.status = Status.FAILED
    row.set_failure(failure)
    row.save()


def objection(case: Case, row: HiddenRun) -> str:
    """Why the tests did not pass, or blank if they did."""
    if row.status == Status.UNAPPLIED:
        return f"A patch does not apply: {one_line(row.output, 200)}"
    if row.exit_code is None:
        return "The hidden tests ran out of time."
    if case.expected:
        unfixed, broken = case.expected.unmet(row.output)
        return f"Not passing: {names.listed(unfixed + broken, 3)}." if unfixed or broken else ""
    return f"The hidden command exits with {row.exit_code}." if row.exit_code else ""


def lacking(case: Case, row: HiddenRun) -> str:
    """A program or a package that the output says is missing, unless the task may be to write that very thing."""
    for found in _MISSING.finditer(row.output):
        missing = "".join(filter(None, found.groups()))
        if not re.search(rf"(?<!\w){re.escape(missing)}(?!\w)", case.description):
            return f"The sandbox has no {one_line(missing, 60)}."
    return ""


def obstacle(case: Case, before: HiddenRun) -> str:
    """With no known solution to try, the signs that tests fail for want of something other than the change."""
    if missing := lacking(case, before):
        return missing
    if before.status == Status.UNAPPLIED or before.exit_code in (None, 126, 127):
        return objection(case, before)
    if case.expected and (broken := case.expected.unmet(before.output)[1]):
        return f"Tests that should pass before the change do not: {names.listed(broken, 3)}."
    return ""
