"""The Architect draws the module map, gives every story its modules, and records ADRs."""

from pydantic import Field

from apps.actions.models import Action
from apps.actions.proposals import Proposal
from apps.agents.tools.interface import ToolContext, ToolError
from apps.planning.backlog import groundwork, module_map
from apps.planning.backlog.drafts import AdrDraft, Assignment, ModuleDraft, Outsider, Reference, Sentence
from apps.planning.kinds import ConfirmArchitecture
from apps.planning.models import Architecture, Brief
from apps.planning.roles.planners import COMMON, Planner, Recording
from apps.repos.mirror import Mirror


class RecordModules(Recording):
    """Adds modules to the map, or revises them by name. Dependencies may not form a cycle."""

    name = "record_modules"

    modules: list[ModuleDraft] = Field(min_length=1)

    def write(self, planner: Planner) -> str:
        modules = module_map.write_modules(planner.project_id, self.modules)
        return planner.changed("recorded", [f"the module {module}" for module in modules])


class RemoveModules(Recording):
    """Removes modules that have no story."""

    name = "remove_modules"

    modules: list[str] = Field(min_length=1)

    def write(self, planner: Planner) -> str:
        module_map.remove_modules(planner.project_id, self.modules)
        return planner.changed("removed", [f"the module {name}" for name in self.modules])


class RecordStack(Recording):
    """Records the stack, and the people and outside systems around the product. Record the modules first."""

    name = "record_stack"

    stack: Sentence
    """Languages, frameworks, storage and test tools, in a few lines."""
    outsiders: list[Outsider] = []

    def write(self, planner: Planner) -> str:
        module_map.write_stack(planner.project_id, self.stack, self.outsiders)
        return planner.changed("recorded", ["the stack"])


class AssignModules(Recording):
    """Gives stories their modules, and each task the one module whose developer will do it."""

    name = "assign_modules"

    stories: list[Assignment] = Field(min_length=1)

    def write(self, planner: Planner) -> str:
        stories = [module_map.assign(planner.project_id, one) for one in self.stories]
        notes = [f"{story} has no module yet." for story in module_map.unplaced(planner.idea.stories.all())]
        notes += [f"The module {name} has no story." for name in module_map.empty_modules(planner.project_id)]
        return planner.changed("recorded", [f"the modules of {story.label}" for story in stories], notes)


class RecordAdrs(Recording):
    """Records architecture decisions. Developers are given them, and they reach the repository as a pull request."""

    name = "record_adrs"

    adrs: list[AdrDraft] = Field(min_length=1)

    def write(self, planner: Planner) -> str:
        return planner.changed("recorded", [module_map.write_adr(planner.project_id, adr) for adr in self.adrs])


class RemoveAdrs(Recording):
    """Removes ADRs that are not yet on their way to the repository."""

    name = "remove_adrs"

    adrs: list[Reference] = Field(min_length=1)

    def write(self, planner: Planner) -> str:
        return planner.changed("removed", [module_map.remove_adr(planner.project_id, adr) for adr in self.adrs])


class AskToConfirm(Recording):
    """In a repository with no code, asks the person to confirm the recorded stack and module map, and waits."""

    name = "confirm_architecture"
    after_denial = "Revise the stack or the map as their reason says, then ask again."

    def proposal(self, context: ToolContext) -> Proposal:
        assert isinstance(context.role, Planner)
        proposal = ConfirmArchitecture.of(context.role.project_id)
        if not _needs_confirming(context.role.idea):
            raise ToolError("There is nothing to confirm. Reply to the person when every story has its modules.")
        if not proposal.stack or not proposal.modules:
            raise ToolError("Record the modules and the stack first.")
        return proposal

    def write(self, planner: Planner) -> str:
        confirmed = ConfirmArchitecture.of(planner.project_id).digest
        Architecture.objects.filter(pk=planner.project_id).update(confirmed=confirmed)
        return "The person confirmed the stack and the module map."


def _needs_confirming(brief: Brief) -> bool:
    return groundwork.lacks_foundation(brief) and not _is_confirmed(brief.project_id)


def _is_confirmed(project_id: int) -> bool:
    cards = Action.objects.filter(project=project_id, kind=ConfirmArchitecture.kind)
    confirmed, digest = Architecture.of(project_id).confirmed, ConfirmArchitecture.of(project_id).digest
    return confirmed == digest or any(card.asks_for(digest) for card in cards.filter(digest=confirmed))


class Architect(Planner):
    name = "architect"
    prompt = "architect.md"
    tools = (RecordModules, RemoveModules, RecordStack, AssignModules, RecordAdrs, RemoveAdrs, AskToConfirm, *COMMON)

    @classmethod
    def left_to_do(cls, brief: Brief) -> str | None:
        if unplaced := module_map.unplaced(brief.stories.all()):
            return f"These stories need modules, by `assign_modules`: {', '.join(map(str, unplaced))}."
        if _needs_confirming(brief):
            return "The person has not confirmed the stack and the map as they now are. Call `confirm_architecture`."
        return None

    def brief(self) -> str:
        self.idea.from_nothing = not groundwork.has_code(Mirror.of(self.project_id).paths(self.commit))
        with self.lease.atomic():
            self.idea.save(update_fields=["from_nothing"])
        return super().brief()
