"""Runs a project's test command on a commit, in a fresh sandbox, once for each tree."""

from datetime import datetime

from apps.core.leases import Lease, await_room
from apps.delivery.checks import tree_runs
from apps.delivery.models import Suite
from apps.sandbox.egress import trusted_commands
from apps.sandbox.interface import CommandResult

JOB = Suite.JOB
COULD_NOT_START = (126, 127)
Outcome = Suite.Outcome


def request(project_id: int, commit: str, command: str, *, since: datetime | None = None) -> Suite:
    return tree_runs.request(Suite, project_id, commit, since=since, command=command)


def run(lease: Lease) -> None:
    """The job: runs the command, and repeats a red run once in a sandbox of its own."""
    suite = Suite.objects.get(pk=lease.subject)
    while not suite.outcome:
        try:
            with tree_runs.sandbox(suite.project_id, suite.commit, lease) as (box, seconds):
                done = trusted_commands.run(box, suite.command, lease, seconds=seconds)
        except tree_runs.SetUpFailed as failure:
            done = CommandResult(COULD_NOT_START[0], failure.output, 0)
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
