"""Events of a round: the hand-in, its checks, and what reviewers and people say of it."""

from apps.repos import names
from apps.timeline.vocabulary import Payload


class CommitBuilt(Payload):
    type = "commit_built"
    template = "delivery/events/commit_built.html"

    round: int
    commit: str
    summary: str
    reply: str = ""

    def sentence(self, actor: str) -> str:
        return f"{actor} handed in {self.commit[:8]} for round {self.round}."


class Linted(Payload):
    type = "linted"
    news = False

    fixed: list[str]
    told: list[str]
    """The commands whose failure went back to the agent."""

    def sentence(self, actor: str) -> str:
        fixed = f" Their fixes to {names.listed(self.fixed, 5)} are kept." if self.fixed else ""
        told = (
            f" It goes back to the agent, at no cost of a round: {names.listed(self.told)} failed." if self.told else ""
        )
        return f"{actor} put the changed files through the project's linters.{fixed}{told}"

    @property
    def is_bookkeeping(self) -> bool:
        return not self.told


class EvidenceReady(Payload):
    type = "evidence_ready"

    commit: str
    tests: str
    new_tests_fail_on_base: bool | None
    warnings: list[str]
    headline: str = ""

    def sentence(self, actor: str) -> str:
        if self.tests == "none":
            return f"{self.commit[:8]} is untested: there is no test command, or the tests are switched off."
        if self.headline:
            return f"{actor} checked {self.commit[:8]}. {self.headline}"
        proof = " Its new tests fail without the change." if self.new_tests_fail_on_base else ""
        return f"{actor} ran the tests on {self.commit[:8]}, and they {self.tests}.{proof}"


class GateJudged(Payload):
    type = "gate_judged"
    template = "delivery/events/gate_judged.html"

    gate: str
    commit: str
    approved: bool
    summary: str

    def sentence(self, actor: str) -> str:
        return f"{actor} {'approved' if self.approved else 'asked for changes to'} {self.commit[:8]}: {self.summary}"

    @property
    def is_bookkeeping(self) -> bool:
        return self.approved and not self.gate.startswith("qa")


class ReviewersSkipped(Payload):
    type = "reviewers_skipped"
    bookkeeping = True
    news = False

    kinds: list[str]

    def sentence(self, actor: str) -> str:
        kinds = " or ".join(self.kinds)
        return f"{actor} started no {kinds} review, because the task has no {kinds} requirements."


class SentBack(Payload):
    type = "sent_back"
    tone = "warning"

    agent: str
    objection: str

    def sentence(self, actor: str) -> str:
        return f"The work goes back to {self.agent}. {self.objection}"


class FindingWaived(Payload):
    type = "finding_waived"
    tone = "warning"

    finding: str
    reason: str

    def sentence(self, actor: str) -> str:
        return f"{actor} waived a finding ({self.finding}): {self.reason}"


class ChangesRequested(Payload):
    type = "changes_requested"

    review: int
    text: str
    comments: int

    def sentence(self, actor: str) -> str:
        comments = f" with {self.comments} comment{'s' * (self.comments != 1)}" if self.comments else ""
        return f"{actor} requested changes{comments}" + (f": {self.text}" if self.text else ".")


class LineQuestioned(Payload):
    type = "line_questioned"
    template = "delivery/events/line_questioned.html"

    path: str
    line: int
    quote: str
    text: str

    def sentence(self, actor: str) -> str:
        return f"{actor} asked about {self.path}:{self.line}: {self.text}"


class Answered(Payload):
    type = "answered"
    template = "delivery/events/answered.html"

    changed: bool
    text: str = ""
    """Blank if the agent's last message is its reply."""

    @property
    def outcome(self) -> str:
        return "changed files, so the work passes the gates again" if self.changed else "changed no file"

    def sentence(self, actor: str) -> str:
        return f"{actor} answered, and {self.outcome}. {self.text}".strip()


class NotAnswered(Payload):
    type = "not_answered"

    agent: str

    def sentence(self, actor: str) -> str:
        return f"{self.agent} gave no answer. The work stands as it was, and you can ask again."


class ChecksChanged(Payload):
    type = "checks_changed"

    settings: dict[str, str]
    """The new value of each that changed, as JSON."""

    def sentence(self, actor: str) -> str:
        changed = ", ".join(name.replace("_", " ") for name in self.settings)
        return f"{actor} changed the project's checks: {changed}."
