"""The autofix role: a dev whose task is a red check, with rules of its own and nobody to watch it."""

from dataclasses import replace

from pydantic import Field

from apps.agents.tools.interface import Output, Tool, ToolContext
from apps.autofix.models import AutofixRun
from apps.core.failures import PolicyFailure
from apps.delivery.development.dev import Dev, ReportBlocked, ReportDone
from apps.delivery.kinds import PrOpen
from apps.projects.agent_roles import RoleRules
from apps.sandbox.kinds import Terminal

WHOLESALE = ("-A", "--all", ".", ":/", "-u", "--update")
DENIED = {
    "A repair holds only your own changes: add each file by its name.": [
        f"git {verb}:* {what}" for verb in ("add", "stage") for what in WHOLESALE
    ],
    "A repair skips no hook: fix what the hook reports.": ["git commit:* --no-verify", "git commit:* -n"],
    "A repair merges nothing and rewrites no history: edit the files, and call report_done.": [
        f"git {verb}:*" for verb in ("merge", "rebase", "pull")
    ],
    "It throws work away unread: edit the file, or restore it by its name.": [
        "git reset:* --hard",
        *(f"git {verb}:* {side}" for verb in ("checkout", "restore") for side in ("--ours", "--theirs")),
    ],
}


class ReportRepair(ReportDone):
    """Hands in the files as they are now. Brabo commits them, runs the check itself and has the change reviewed."""

    cause: str = ""
    """Why the check failed, in a sentence or two."""


class ReportProblem(ReportBlocked):
    """Stops and puts a decision to the person, when no mechanical fix exists or only a looser check would pass."""

    reason: str = Field(pattern=r"\S")
    """Why the check fails, and why that takes a person's decision."""
    recommendation: str = ""
    """What you would do, as an instruction that another developer could carry out."""

    def perform(self, context: ToolContext) -> Output:
        told = super().perform(context)
        return replace(told, result={**(told.result or {}), "recommendation": self.recommendation})


OWN_TOOLS: dict[str, type[Tool]] = {tool.name: tool for tool in (ReportRepair, ReportProblem)}


class Autofix(Dev):
    name = "autofix"
    prompt = "autofix.md"
    tools = tuple(OWN_TOOLS.get(tool.name, tool) for tool in Dev.tools)
    rules = RoleRules(
        denied={why: [(Terminal.rule_name, pattern) for pattern in patterns] for why, patterns in DENIED.items()},
        unasked={PrOpen.kind: "Autofix opens its pull request without asking."},
    )

    def admit(self) -> None:
        """Fails if delivery has carried the unpublished work over to a rewritten target, since a run must halt."""
        change = self.task.change
        if not change.published and AutofixRun.objects.unfinished().filter(task=self.task).exists():
            first = change.rounds.first()
            if first and first.base != change.base:
                raise PolicyFailure(f"The history of {change.target} was rewritten during the repair.")
        super().admit()
