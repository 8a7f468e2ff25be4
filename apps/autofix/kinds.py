"""The two decisions that autofix leaves in the inbox."""

from apps.accounts.models import MemberRole
from apps.actions.proposals import Proposal
from apps.core.refusals import Refusal
from apps.core.text import one_line, typed

INSTRUCTION_LIMIT = 10_000


class AcceptHistory(Proposal):
    kind = "accept_history"
    role_needed = MemberRole.MAINTAINER
    template = "autofix/cards/history.html"
    approve_label = "Accept"
    deny_label = "Refuse"

    run: int
    target: str
    last_seen: str
    commit: str
    removed: list[str]
    """The newest of the commits that the target has lost, each with its subject."""

    def sentence(self) -> str:
        return f"Accept the rewritten history of {self.target}, now at {self.commit[:8]}"

    def ceiling(self) -> str:
        return "Autofix never builds on a rewritten history until a person has accepted it."


class Problem(Proposal):
    kind = "autofix_problem"
    role_needed = MemberRole.MAINTAINER
    template = "autofix/cards/problem.html"
    approve_label = "Make it a task"
    deny_label = "Leave it"

    run: int
    check: str
    target: str
    output: str
    account: str
    """The agent's own words."""
    refused: list[str]
    """The protected paths that the agent changed."""
    patch: str
    recommendation: str

    def sentence(self) -> str:
        return f"Make a task of the failing check “{one_line(self.check, 80)}”"

    def ceiling(self) -> str:
        if self.refused:
            return "The agent's fix changed a protected path, and whether to loosen a check is for a person to say."
        return "The agent found no mechanical fix, so the way forward is for a person to say."

    def read_answer(self, given: list[str]) -> list[str]:
        """The task's instruction. A blank or missing one is the recommendation."""
        if len(given) > 1:
            raise Refusal("Give one answer: what the task is to do.", "answer")
        return [typed("".join(given), "answer", limit=INSTRUCTION_LIMIT) or self.recommendation]
