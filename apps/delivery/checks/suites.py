"""Runs a project's test command on a commit, in a fresh sandbox, once for each tree."""

import hashlib

from apps.core.failures import Failure
from apps.core.leases import Lease, await_room
from apps.core.locks import project_lock
from apps.delivery.checks import shared_results
from apps.delivery.checks.browser import gate as browser
from apps.delivery.models import DeliverySettings, Round, Suite
from apps.environments import sandboxes
from apps.repos.mirror import Mirror
from apps.sandbox.egress import trusted_commands
from apps.sandbox.interface import CommandResult

JOB = "suite"
COULD_NOT_START = (126, 127)
Outcome = Suite.Outcome


def request(project_id: int, commit: str, command: str) -> Suite:
    """The kept result for the commit's tree, which may be yet to come. `result` then waits for it."""
    depends_on = [Mirror.of(project_id).tree(commit), sandboxes.key(project_id), command]
    key = hashlib.sha256("\n".join(depends_on).encode()).hexdigest()
    with project_lock(project_id):
        found = {"project_id": project_id, "key": key, "kept": True}
        return Suite.objects.get_or_create(**found, defaults={"commit": commit, "command": command})[0]


def result(lease: Lease, suites: list[Suite], reason: str) -> None:
    shared_results.await_all(lease, JOB, suites, reason)


def forget_red(round: Round | None) -> None:
    """The person may have mended the machine since, so a red round's results no longer stand in for a run."""
    if not round:
        return
    ran = [suite for suite in (round.tests, round.base_tests) if suite and suite.outcome]
    if any(suite.red for suite in ran):
        Suite.objects.filter(pk__in=[suite.pk for suite in ran]).update(kept=False)
    round.required.filter(outcome=Outcome.FAILED).update(kept=False)
    round.required.remove(*round.required.filter(outcome=Outcome.NOT_RUN))
    browser.forget(round)


def run(lease: Lease) -> None:
    """A red run is repeated once, in a sandbox of its own."""
    suite = Suite.objects.get(pk=lease.subject)
    seconds = DeliverySettings.of(suite.project_id).test_seconds
    while not suite.outcome:
        with sandboxes.throwaway(suite.project_id, suite.commit, lease) as ready:
            unready = CommandResult(COULD_NOT_START[0], ready.problem, 0)
            done = unready if ready.problem else trusted_commands.run(ready.box, suite.command, lease, seconds=seconds)
        if done.exit_code != 0:
            await_room()
        suite.output, suite.seconds = done.output, done.seconds
        if done.exit_code is None:
            suite.outcome, suite.kept = Outcome.TIMED_OUT, False
            suite.output += f"\n[Ended at the time limit of {seconds} s]"
        elif done.exit_code == 0:
            suite.outcome = Outcome.PASSED
        elif suite.first_output is None:
            suite.first_output = done.output
        else:
            suite.outcome, suite.kept = Outcome.FAILED, done.exit_code not in COULD_NOT_START
        with lease.atomic():
            suite.save()


def fail(suite_id: int, failure: Failure) -> None:
    suite = Suite.objects.get(pk=suite_id)
    suite.outcome, suite.kept = Outcome.NOT_RUN, False
    suite.set_failure(failure)
    suite.save()
