"""The roles of the groundwork. Each is a dev with another brief, and takes the same way through the gates."""

from pydantic import Field

from apps.actions.proposals import Proposal
from apps.agents.tools.interface import ToolContext
from apps.delivery.development.dev import Dev, ReportDone
from apps.planning.backlog import module_map
from apps.projects.agent_roles import Area
from apps.repos.mirror import Mirror
from apps.sandbox import files, kinds
from apps.sandbox.interface import MAX_SECONDS


class ReportFoundation(ReportDone):
    """Hands in the files as they are now, with the command that runs the project's tests."""

    test_command: str = Field(min_length=1, max_length=2000, pattern=r"^[^\x00]*\S[^\x00]*$")
    """Run by bash at the repository's root."""

    def proposal(self, context: ToolContext) -> Proposal | None:
        """Proposes the command if there is no sandbox, since Brabo runs it before any person has approved it."""
        if context.contained:
            return None
        return kinds.Terminal(command=self.test_command, timeout_seconds=MAX_SECONDS, contained=False)


class Foundation(Dev):
    name = "foundation"
    tools = tuple(ReportFoundation if tool is ReportDone else tool for tool in Dev.tools)


class Infra(Dev):
    name = "infra"
    area = Area.PLANNING


class Scribe(Dev):
    """Brabo writes the ADRs' files, so that they say exactly what was recorded. The agent fits them in."""

    name = "scribe"
    agent_role = "architect"

    def brief(self) -> str:
        text = super().brief()
        with self.checkout() as checkout:
            taken = set(Mirror.of(self.task.project_id).paths(self.task.change.base))
            for adr in self.task.adrs.all():
                path = module_map.file_of(adr)
                files.write(
                    checkout.box,
                    f"{path[:-3]}-new.md" if path in taken else path,
                    self.render("adr.md", adr=adr) + "\n",
                )
        return text
