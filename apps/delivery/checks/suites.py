"""Runs a project's test command on a commit, in a fresh sandbox, once for each tree."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypedDict, Unpack

from apps.analysis.comparison.tries import Tries, failures
from apps.analysis.runners import probe
from apps.analysis.runners.report import Case, Order, Report
from apps.core.leases import Lease, await_room
from apps.core.locks import project_lock
from apps.delivery.checks import tree_runs
from apps.delivery.models import Suite
from apps.delivery.models.checks import CheckSettings
from apps.delivery.models.suites import SuiteTests
from apps.environments.changes import Tried
from apps.repos import contents
from apps.repos.mirror import Mirror
from apps.sandbox.egress import trusted_commands
from apps.sandbox.interface import CommandResult
from apps.sandbox.logs import writing

JOB = Suite.JOB
COULD_NOT_START = (126, 127)
Outcome = Suite.Outcome


class Options(TypedDict, total=False):
    only: Sequence[Case]
    """The tests to run, as an earlier report gave them. With none, all run."""
    watch: Sequence[str]
    """The files in which to record the lines that run. Such a run also serves those who watch nothing."""
    base: Suite
    """A run whose failures are expected here too, and so are not repeated."""
    repeats: bool
    """False where red is expected, so that nothing is repeated."""
    attempt: int
    """Each number is a run of its own, for those who want the same thing done again."""
    tried: Tried
    """An environment that is not saved. Such a run serves nobody else."""


def request(project_id: int, commit: str, command: str, *, asker: str = "", **options: Unpack[Options]) -> Suite:
    """Finds or makes a run of the command on the commit's tree. See `tree_runs.request`."""
    only = tuple(case.model_copy(update={"message": ""}) for case in options.get("only", ()))
    junit_paths = tuple(CheckSettings.of(project_id).junit_paths)
    watch, repeats = set(options.get("watch", ())), options.get("repeats", True)
    varies_with = (sorted(case.name for case in only), junit_paths, repeats, options.get("attempt", 0))
    fields: dict[str, Any] = {"command": command}
    if tried := options.get("tried"):
        fields["tried"] = tried.model_dump()
    with project_lock(project_id):
        suite = tree_runs.request(Suite, project_id, commit, asker=asker, varies_with=varies_with, **fields)
        if SuiteTests.objects.filter(suite=suite).exists():
            if not watch or watch <= set(watched := suite.order.watch):
                return suite
            watch.update(watched)
            Suite.objects.filter(project=project_id, key=suite.key).update(kept=False)
            suite = Suite.objects.create(
                project_id=project_id, commit=commit, command=command, key=suite.key, asker=asker
            )
        suite.repeats, suite.base = repeats, options.get("base")
        suite.save()
        order = Order(only=only, watch=tuple(sorted(watch)), junit_paths=junit_paths)
        SuiteTests.objects.create(suite=suite, order=order.model_dump_json())
    return suite


def run(lease: Lease) -> None:
    """The job: runs the command, and gives what fails unexpectedly a second chance. Each run has its own sandbox."""
    suite = Suite.objects.get(pk=lease.subject)
    order, tries = suite.order, suite.tries
    unwatched = order.model_copy(update={"watch": ()})
    if not suite.outcome and suite.first_output is None:
        done, tries.first = _run(suite, order, lease)
        _record(suite, done, tries, lease, is_last=not _deserves_a_repeat(suite, done.exit_code, tries))
    if not suite.outcome and suite.base and tries.first and not tries.alone:
        lease.join(JOB, suite.base.pk, "the tests on the base, which say what is worth repeating")
        suite.base.refresh_from_db()
        if not _deserves_a_repeat(suite, suite.exit_code, tries):
            suite.first_output = None
            _conclude(suite)
            _save(suite, tries, lease)
    if not suite.outcome and (suspects := _to_run_alone(suite, tries)):
        _, tries.alone = _run(suite, unwatched.model_copy(update={"only": tuple(suspects)}), lease)
        if {case.name for case in suspects} <= failures(tries.alone).keys():
            suite.first_output = None
            _conclude(suite)
        _save(suite, tries, lease)
    if not suite.outcome:
        done, tries.second = _run(suite, unwatched, lease)
        _record(suite, done, tries, lease, is_last=True)


def _run(suite: Suite, order: Order, lease: Lease) -> tuple[CommandResult, Report | None]:
    tried = Tried.model_validate(suite.tried) if suite.tried else None

    def built_everything() -> bool:
        return done.exit_code == 0 and not order.only

    try:
        with tree_runs.sandbox(suite.project_id, suite.commit, lease, tried, built_everything) as (box, seconds):
            probed = probe.prepare(box, suite.command, order)
            with writing.kept(lease, suite.project_id, suite.command, note=_note(suite, order)) as log:
                done = trusted_commands.run(box, probed.command, lease, seconds=seconds, on_output=log.add)
            report = probed.report(done.output)
    except tree_runs.SetUpFailed as failure:
        done, report = CommandResult(COULD_NOT_START[0], failure.output, 0), None
    if done.exit_code != 0:
        await_room()
    if contents.gather(Mirror.of(suite.project_id), suite.commit, None).missing:
        # It says nothing of the tree once the missing part can be had.
        Suite.objects.filter(pk=suite.pk).update(kept=False)
    if done.exit_code is None:
        done = replace(done, output=f"{done.output}\n[Ended at the time limit of {seconds} s]")
    return done, report


def _note(suite: Suite, order: Order) -> str:
    """What tells a run's log from the suite's others."""
    if order.only:
        return f"{len(order.only)} test{'s' * (len(order.only) != 1)} alone"
    return "" if suite.first_output is None else "Second run"


def _expected(suite: Suite) -> set[str]:
    """The tests that are known to fail on the base."""
    tries = suite.base.tries if suite.base else Tries()
    return failures(tries.report).keys() - {case.name for case in tries.flaky}


def _deserves_a_repeat(suite: Suite, exit_code: int | None, tries: Tries) -> bool:
    if not suite.repeats or exit_code is None:
        return False
    if failures(tries.first):
        return bool(tries.unexpected(_expected(suite)))
    is_as_on_base = tries.first and suite.base and suite.base.red and not _expected(suite)
    return exit_code != 0 and not is_as_on_base


def _to_run_alone(suite: Suite, tries: Tries) -> list[Case]:
    may_choose = tries.first and tries.first.can_choose and not tries.alone
    return tries.unexpected(_expected(suite)) if may_choose else []


def _record(suite: Suite, done: CommandResult, tries: Tries, lease: Lease, *, is_last: bool) -> None:
    suite.output, suite.seconds, suite.exit_code = done.output, done.seconds, done.exit_code
    if is_last:
        _conclude(suite)
    else:
        suite.first_output = done.output
    _save(suite, tries, lease)


def _conclude(suite: Suite) -> None:
    if suite.exit_code is None:
        suite.outcome, suite.kept = Outcome.TIMED_OUT, False
    else:
        suite.outcome = Outcome.FAILED if suite.exit_code else Outcome.PASSED
        suite.kept = suite.exit_code not in COULD_NOT_START


def _save(suite: Suite, tries: Tries, lease: Lease) -> None:
    if report := tries.report:
        tally = Counter(case.outcome for case in report.cases)
        skipped = tally["skipped"] + tally["expected_failure"]
        suite.counts = {"passed": tally["passed"], "failed": tally["failed"], "skipped": skipped}
    with lease.atomic():
        suite.save(update_fields=["outcome", "output", "first_output", "seconds", "exit_code", "counts"])
        if not suite.kept:
            Suite.objects.filter(pk=suite.pk).update(kept=False)
        tests = SuiteTests(suite=suite, tries=tries.model_dump_json())
        SuiteTests.objects.bulk_create([tests], update_conflicts=True, unique_fields=["suite"], update_fields=["tries"])
