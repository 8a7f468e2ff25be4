"""Events of a pull request, from its first push to its merge."""

from apps.timeline.vocabulary import Payload


class Published(Payload):
    type = "published"
    tone = "good"

    number: int | None
    """None for a task in a batch, which has no pull request of its own."""
    branch: str
    commit: str
    first: bool

    def sentence(self, actor: str) -> str:
        if not self.number:
            return f"{actor} pushed {self.commit[:8]} to {self.branch}."
        if self.first:
            return f"{actor} pushed {self.branch} and opened pull request #{self.number}."
        return f"{actor} pushed {self.commit[:8]} to pull request #{self.number}."


class HostChecked(Payload):
    type = "host_checked"

    commit: str
    passed: list[str]
    failed: list[str]
    pending: list[str]

    def sentence(self, actor: str) -> str:
        groups = {"failed": self.failed, "still running": self.pending, "passed": self.passed}
        said = "; ".join(f"{', '.join(names)} {state}" for state, names in groups.items() if names)
        return f"The host's checks on {self.commit[:8]}: {said or 'none'}."


class BranchUpdated(Payload):
    type = "branch_updated"

    target: str
    commit: str

    def sentence(self, actor: str) -> str:
        return f"The host wants the branch up to date, so {actor} merged {self.target} into it as {self.commit[:8]}."


class MergeWaits(Payload):
    type = "merge_waits"

    reason: str

    def sentence(self, actor: str) -> str:
        return f"The merge waits for {self.reason}"


class MergeRefused(Payload):
    type = "merge_refused"
    tone = "warning"

    reason: str

    def sentence(self, actor: str) -> str:
        return f"The merge queue did not merge this. {self.reason}"


class Merged(Payload):
    type = "merged"
    tone = "good"

    target: str
    commit: str
    by_brabo: bool

    def sentence(self, actor: str) -> str:
        if self.by_brabo:
            return f"{actor} merged the change into {self.target}, which is now at {self.commit[:8]}."
        return f"The change was merged into {self.target} outside Brabo."
