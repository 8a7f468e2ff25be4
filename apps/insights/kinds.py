"""The action kind that changes an agent's instructions."""

from typing import Any

from apps.accounts.models import MemberRole
from apps.actions.proposals import Proposal
from apps.sandbox.kinds import changed_lines


class PatchInstructions(Proposal):
    kind = "patch_instructions"
    role_needed = MemberRole.MAINTAINER
    template = "insights/cards/patch.html"

    project: int
    agent: str
    version: int
    before: str
    after: str
    hypothesis: int
    title: str
    explanation: str

    def sentence(self) -> str:
        return f"Change the instructions of {self.agent}"

    def ceiling(self) -> str:
        return "A change to an agent's instructions always asks a person."

    def card_context(self) -> dict[str, Any]:
        return {"lines": changed_lines(self.before, self.after)}
