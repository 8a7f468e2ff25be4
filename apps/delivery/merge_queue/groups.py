"""The entries at the front of a merge queue, each merged onto the one before and tested together.

The target only ever moves to a candidate whose own tests passed. Where Brabo writes the target, one push takes it to
the group's last candidate, so one run serves them all. If that is red, the member to blame is looked for and set back.
A host merges one pull request at a time and may stop after any, so there every candidate is tested, several at once.
"""

from contextlib import suppress

from django.conf import settings

from apps.actions import lifecycle
from apps.core.failures import InfraFailure
from apps.core.leases import Lease
from apps.delivery.checks import tree_runs
from apps.delivery.development import task_base
from apps.delivery.merge_queue import queued_merge, refusals, search
from apps.delivery.merge_queue.queued_merge import Outcome, QueuedMerge
from apps.delivery.merge_queue.trials import Trial
from apps.delivery.models import DeliverySettings, MergeEntry, MergeQueue, Suite
from apps.repos import host_retries, publishing
from apps.repos.hosts.interface import HostBusy, NotYet
from apps.repos.mirror import Mirror
from apps.repos.mirror_folder import BRANCHES
from apps.repos.process import GitFailure

LARGEST = 50
HOST_SECONDS = ANSWER_SECONDS = 10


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
        trials = self._trials()
        self.at_issue = first.entry
        if green := next((trial for trial in reversed(trials) if trial.is_green), None):
            self._land(len(green.members))
        elif not first.entry.tests and first.is_covered_by_evidence:
            self._land(1)
        elif trials:
            self._follow_up(trials[0])
        elif first.host:
            self._test(1)
        elif len(self.members) == LARGEST or not self._has_newcomers():
            self._test(len(self.members))

    def _trials(self) -> list[Trial]:
        """Those whose tests were asked for and that could land, the shortest first. A host takes one at a time."""
        most = 1 if self.members[0].host else len(self.members)
        return [self._trial(count) for count in range(1, most + 1) if self.members[count - 1].entry.tests]

    def _trial(self, count: int) -> Trial:
        return Trial(self.members[:count], self.lease)

    def _has_newcomers(self) -> bool:
        """Whether more was approved while the group was formed. Forming it again is far quicker than a second run."""
        latest = max(entry.pk for entry in self.entries)
        return MergeEntry.objects.ready().filter(queue=self.queue, pk__gt=latest).exists()

    def _form(self) -> None:
        """Chooses the members, in the order of their approval, and merges each onto the one before."""
        refs = self.mirror.refs
        delivery = DeliverySettings.of(self.queue.project_id)
        for entry in self.entries:
            self.at_issue, member = entry, QueuedMerge(entry, self.mirror, delivery, self.lease)
            if self.members and not member.goes_with(self.members[0]):
                continue
            self.lease.watch(entry.action.topic)
            onto = self.members[-1].entry.candidate if self.members else self.tip
            if member.join_group(self.tip, onto, refs.get(f"{BRANCHES}/{entry.change.branch}")):
                self.members.append(member)
                if len(self.members) == (settings.BRABO_POOLS["suites"] if member.host else LARGEST):
                    return

    def _test(self, count: int) -> None:
        """Has the first `count` members tested together, or lands them if there is no test command."""
        if (trial := self._trial(count)).request():
            self._await(trial)
        else:
            self._land(count)

    def _follow_up(self, trial: Trial) -> None:
        """Awaits the shortest trial that is not green, or narrows down whose fault that is."""
        count, self.at_issue = len(trial.members), trial.last.entry
        if not (trial.suite.passed or trial.suite.red):
            self._await(trial)
        elif trial.is_target_red and not trial.faults:
            self._onto_red_target(trial)
        elif trial.fails_only_as_accepted and not trial.faults:
            self._land(count)
        elif count == 1:
            refusals.refuse_as_red(trial)
        elif suspect := search.suspect(trial):
            suspect.set_back()
        else:
            self._test(count // 2)

    def _await(self, trial: Trial) -> None:
        """Waits for a trial's run, with the target's beside it where the two will be compared."""
        count, self.at_issue = len(trial.members), trial.last.entry
        others = f", with {count - 1} other{'s' * (count != 2)}" if count > 1 else ""
        tree_runs.start(self.lease, [trial.suite, *filter(None, [trial.on_target()]), *self._run_ahead()])
        trial.wait([trial.suite], f"the tests of the merged result{others}.")

    def _run_ahead(self) -> list[Suite]:
        """Asks for the tests of a host's later candidates, as if the first will pass."""
        behind = [member for member in self.members[1:] if member.host]
        for member in behind:
            if not member.entry.tests:
                Trial([member], self.lease).request()
        return [member.entry.tests for member in behind if member.entry.tests]

    def _onto_red_target(self, trial: Trial) -> None:
        """Has each merge asked about again, unless its approval knew of the red target."""
        if trial.first.accepts_red:
            self._land(len(trial.members))
            return
        failure = InfraFailure(f"The tests of {self.target} fail even without this change.")
        for member in trial.members:
            member.entry.tests, member.entry.target_tests = trial.suite, trial.target
            with suppress(queued_merge.Withdrawn):
                member.refuse(Outcome.RED_TARGET, failure)

    def _land(self, count: int) -> None:
        """Merges the first `count` members. All are begun first, so that none can be withdrawn during the push."""
        members = self.members[:count]
        if asked := next((member for member in members if member.awaits_answer), None):
            self._step_aside(asked, "the agent's answer to a message that came after the approval.", ANSWER_SECONDS)
            return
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
