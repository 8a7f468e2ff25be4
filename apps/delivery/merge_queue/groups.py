"""The entries at the front of a merge queue, each merged onto the one before and tested together.

The target only ever moves to a candidate whose own tests passed. Where Brabo writes the target, one push takes it to
the group's last candidate, so one run serves them all, and a red one is bisected. A host merges one pull request at a
time and may stop after any, so there every candidate is tested, several at once.
"""

from contextlib import suppress

from django.conf import settings

from apps.actions import lifecycle
from apps.analysis.inspection import suite_detection
from apps.core.failures import InfraFailure, ModelFailure
from apps.core.leases import Lease
from apps.delivery.checks import suites, tests_by_path, tree_runs
from apps.delivery.development import task_base
from apps.delivery.merge_queue import queued_merge
from apps.delivery.merge_queue.queued_merge import Outcome, QueuedMerge
from apps.delivery.models import MergeEntry, MergeQueue, Suite, Task
from apps.delivery.models.checks import CheckSettings
from apps.repos import host_retries, publishing
from apps.repos.hosts.interface import HostBusy, NotYet
from apps.repos.mirror import BRANCHES, Mirror
from apps.repos.process import GitFailure

LARGEST = 50
HOST_SECONDS = 10


def _in_turn(commands: list[str]) -> str:
    return suite_detection.in_turn([command for command in dict.fromkeys(commands) if command])


class Group:
    """The merges at the front of a queue. It is formed afresh for every step, from git, the host and the rows."""

    def __init__(self, queue: MergeQueue, entries: list[MergeEntry], lease: Lease) -> None:
        self.queue, self.entries, self.lease, self.target = queue, entries, lease, queue.target
        self.members: list[QueuedMerge] = []
        self.at_issue = entries[0]
        """The entry that a failure is put down to."""

    def step(self) -> None:
        """Lands or refuses some entries, or gets one more test result, or waits for it."""
        self.mirror = Mirror.of(self.queue.project_id)
        self.mirror.fetch()
        self.tip = task_base.head_of(self.mirror, self.target)
        self._form()
        if not self.members:
            return
        first = self.members[0]
        self.at_issue = first.entry
        if count := self._ready_to_land():
            self._land(count)
        elif first.host and not first.entry.tests:
            self._test(1)
        elif not_passed := [(count, suite) for count, suite in self._results() if not suite.passed]:
            self._follow_up(*not_passed[0])
        elif len(self.members) == LARGEST or not self._has_newcomers():
            self._test(len(self.members))

    def _results(self) -> list[tuple[int, Suite]]:
        """Each run of the tests that was asked for, with the number of members that its candidate holds."""
        return [(count, member.entry.tests) for count, member in enumerate(self.members, 1) if member.entry.tests]

    def _ready_to_land(self) -> int:
        """How many members at the front are known to be green together. A host takes one at a time."""
        first = self.members[0]
        most = 1 if first.host else len(self.members)
        if green := [count for count, suite in self._results() if suite.passed and count <= most]:
            return green[-1]
        return 1 if not first.entry.tests and first.is_covered_by_evidence else 0

    def _has_newcomers(self) -> bool:
        """Whether more was approved while the group was formed. Forming it again is far quicker than a second run."""
        latest = max(entry.pk for entry in self.entries)
        return MergeEntry.objects.ready().filter(queue=self.queue, pk__gt=latest).exists()

    def _form(self) -> None:
        """Chooses the members, in the order of their approval, and merges each onto the one before."""
        refs = [f"{BRANCHES}/{entry.change.branch}" for entry in self.entries]
        listed = self.mirror.git("for-each-ref", "--format=%(refname) %(objectname)", *refs).text
        tips = dict(line.split(" ") for line in listed.split("\n") if line)
        for entry, ref in zip(self.entries, refs, strict=True):
            self.at_issue, member = entry, QueuedMerge(entry, self.mirror, self.lease)
            if self.members and not member.goes_with(self.members[0]):
                continue
            self.lease.watch(entry.action.topic)
            onto = self.members[-1].entry.candidate if self.members else self.tip
            if member.join_group(self.tip, onto, tips.get(ref)):
                self.members.append(member)
                if len(self.members) == (settings.BRABO_POOLS["suites"] if member.host else LARGEST):
                    return

    def _test(self, count: int) -> None:
        """Has the first `count` members tested together, or lands them if there is no test command."""
        if not self._request(self.members[:count]):
            self._land(count)

    def _request(self, members: list[QueuedMerge]) -> bool:
        """Asks for the tests that these changes call for, on the last one's candidate."""
        last, own = members[-1], [member.own_command for member in members]
        if command := _in_turn([*own, *self._usual_commands(members), *self._required_commands(members)]):
            last.entry.tests = suites.request(self.queue.project_id, last.entry.candidate, command)
            with last.queued():
                last.entry.save()
        return bool(command)

    def _usual_commands(self, members: list[QueuedMerge]) -> list[str]:
        span = (members[0].entry.onto, members[-1].entry.candidate)
        wholes = dict.fromkeys(member.usual_command for member in members if member.task.kind != Task.Kind.FOUNDATION)
        return [tests_by_path.command_for(self.queue.project_id, whole, *span) for whole in wholes]

    def _required_commands(self, members: list[QueuedMerge]) -> list[str]:
        """The commands that the project requires, but for any whose failure a person waived.

        They run again here, because two changes that each pass one can fail it together.
        """
        if not (required := CheckSettings.of(self.queue.project_id).required_commands):
            return []
        rounds = filter(None, (member.change.latest_round for member in members))
        waived = {suite.command for round in rounds for suite in round.required.all() if not suite.passed}
        return [command for command in required if command not in waived]

    def _follow_up(self, count: int, suite: Suite) -> None:
        """Awaits or bisects `suite`, the first run that has not passed, which is of the first `count` members."""
        first, suspects = self.members[0], self.members[:count]
        self.at_issue = suspects[-1].entry
        if not suite.red:
            others = f", with {count - 1} other{'s' * (count != 2)}" if count > 1 else ""
            self._await([suite, *self._run_ahead()], f"the tests of the merged result{others}.", suspects)
        elif (alone := self._on_target(suspects)) and not alone.passed:
            self._onto_red_target(suspects, alone)
        elif count > 1:
            self._test(count // 2)
        else:
            before = f"pass on {self.target}, and " if alone and alone.command == suite.command else ""
            cause = f"The tests {before}fail once this is merged into {'it' if before else self.target}."
            first.refuse(Outcome.RED, ModelFailure(cause))

    def _run_ahead(self) -> list[Suite]:
        """Starts the tests of a host's later candidates, as if the first will pass, and returns those still running."""
        behind = [member for member in self.members[1:] if member.host]
        for member in behind:
            if not member.entry.tests:
                self._request([member])
        return [member.entry.tests for member in behind if member.entry.tests and not member.entry.tests.outcome]

    def _on_target(self, suspects: list[QueuedMerge]) -> Suite | None:
        """Runs the tests on the target alone. A red result is the changes' fault only if these pass.

        A change's own command is left out, since the target is expected to fail the check that a repair is for.
        """
        first = suspects[0]
        if not (command := _in_turn(self._usual_commands(suspects))):
            return None
        if not (known := first.entry.target_tests) or known.command != command:
            first.entry.target_tests = known = suites.request(self.queue.project_id, self.tip, command)
            with first.queued():
                first.entry.save()
        self._await([known], f"the tests of {self.target} alone, since the merged result is red.", suspects)
        return known

    def _onto_red_target(self, suspects: list[QueuedMerge], alone: Suite) -> None:
        """Has each merge asked about again, unless its approval knew of the red target.

        Bisecting would tell nothing.
        """
        if suspects[0].accepts_red:
            self._land(len(suspects))
            return
        failure = InfraFailure(f"The tests of {self.target} fail even without this change.")
        for member in suspects:
            member.entry.tests, member.entry.target_tests = suspects[-1].entry.tests, alone
            with suppress(queued_merge.Withdrawn):
                member.refuse(Outcome.RED_TARGET, failure)

    def _await(self, wanted: list[Suite], reason: str, members: list[QueuedMerge]) -> None:
        if not wanted[0].outcome:
            for member in members:
                queued_merge.record_wait(member.entry, self.lease, reason)
        tree_runs.wait(self.lease, wanted, reason)

    def _land(self, count: int) -> None:
        """Merges the first `count` members. All are begun first, so that none can be withdrawn during the push."""
        members = self.members[:count]
        for member in members:
            with member.queued():
                lifecycle.begin(self.lease, member.entry.action)
        try:
            self._write(members)
        except NotYet as rules:
            self._step_aside(members[0], str(rules), HOST_SECONDS)
        except (publishing.WorkingCopyBusy, GitFailure) as obstacle:
            if count > 1 and not isinstance(obstacle, HostBusy):
                MergeEntry.objects.filter(pk__in=[member.entry.pk for member in members]).update(alone=True)
                for member in members:
                    lifecycle.postpone(member.entry.action)
            elif isinstance(obstacle, publishing.WorkingCopyBusy):
                self._step_aside(members[0], f"the working copy. {obstacle}", host_retries.WORKING_COPY_SECONDS)
            else:
                raise

    def _write(self, members: list[QueuedMerge]) -> None:
        last = members[-1].entry
        if members[0].host:
            members[0].merge_on_host()
            return
        publishing.advance(self.mirror, self.target, self.tip, last.candidate)
        for member in members:
            member.entry.tests = last.tests
            member.note_merged(last.candidate)

    def _step_aside(self, member: QueuedMerge, reason: str, seconds: float) -> None:
        member.entry.alone = True
        queued_merge.park(member.entry, self.lease, reason, seconds)
