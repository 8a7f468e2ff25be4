"""The decisions that planning asks of a person."""

from apps.accounts.models import MemberRole
from apps.actions.proposals import Proposal
from apps.planning.backlog.drafts import ModuleDraft, Staffing
from apps.planning.models import Architecture, Module


class ConfirmArchitecture(Proposal):
    kind = "confirm_architecture"
    role_needed = MemberRole.MAINTAINER
    template = "planning/cards/architecture.html"

    stack: str
    modules: list[ModuleDraft]

    @classmethod
    def of(cls, project_id: int) -> "ConfirmArchitecture":
        modules = [
            ModuleDraft(
                **{field: getattr(module, field) for field in ModuleDraft.model_fields if field != "depends_on"},
                depends_on=[other.name for other in module.depends_on.all()],
            )
            for module in Module.objects.filter(project=project_id).prefetch_related("depends_on")
        ]
        return cls(stack=Architecture.of(project_id).stack, modules=modules)

    def sentence(self) -> str:
        return f"Build on this stack, with the modules {', '.join(module.name for module in self.modules)}"

    def ceiling(self) -> str:
        return "The repository has no code yet, and everything will stand on this choice."


class Parallelize(Proposal):
    kind = "parallelize"
    role_needed = MemberRole.MAINTAINER
    template = "planning/cards/parallelize.html"

    cap: int
    at_once: int
    reasons: str
    staffing: list[Staffing]

    def sentence(self) -> str:
        return f"Let {self.at_once} agents work at once in this project, instead of {self.cap}"

    def ceiling(self) -> str:
        return "More agents than the cap always asks: they spend faster, and bring you more to review at once."
