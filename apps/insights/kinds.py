"""The action kind that changes an agent's instructions."""

import difflib
from typing import Any

from apps.accounts.models import MemberRole
from apps.actions.proposals import Proposal

MARKS = {" ": "same", "-": "removed", "+": "added"}


def diff(before: str, after: str) -> list[tuple[str, str]]:
    """Every line of both, each with its mark."""
    old, new = (text.split("\n") if text else [] for text in (before, after))
    lines = list(difflib.unified_diff(old, new, n=len(old)))[3:]
    return [(MARKS[line[0]], line[1:]) for line in lines]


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
        return {"lines": diff(self.before, self.after)}
