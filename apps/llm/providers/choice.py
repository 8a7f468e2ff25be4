"""Which model applies: the session's, then the agent's, the area's, the project's and the workspace's."""

from collections.abc import Mapping
from dataclasses import dataclass

from apps.llm import limits
from apps.llm.models import SCRIPTED, Assignment, Model
from apps.projects import agent_roles
from apps.projects.models import Agent
from apps.timeline.models import Session

WORKSPACE, FALLBACK = "workspace", "fallback"


@dataclass(frozen=True)
class Choice:
    model: Model
    target: str
    why: str
    effort: str = ""

    @property
    def label(self) -> str:
        return self.model.label

    def __str__(self) -> str:
        return f"{self.label} at {self.effort} effort" if self.effort else self.label

    @property
    def context_tokens(self) -> int:
        return limits.context_or_usual(self.model)

    @property
    def max_request_bytes(self) -> int:
        return self.model.provider.vendor.max_request_bytes

    @property
    def sees_images(self) -> bool:
        return self.model.takes_images


def topic(workspace_id: int) -> str:
    """The topic that is announced when the workspace's models or budgets change."""
    return f"models:{workspace_id}"


def ladder(
    *, session_id: int | None = None, agent: Agent | None = None, area: str | None = None, project_id: int | None = None
) -> dict[str, str]:
    """The targets to try, in order, each with the reason that it would give."""
    area = agent_roles.named(agent.role).area if agent else area
    rungs = [
        (session_id, f"session:{session_id}", "chosen for this session"),
        (agent, f"agent:{agent and agent.pk}", f"chosen for {agent}"),
        (area, f"area:{area}", f"chosen for {area}"),
        (project_id, f"project:{project_id}", "the project's model"),
        (True, WORKSPACE, "the workspace's model"),
    ]
    return {target: why for applies, target, why in rungs if applies}


def assignments(workspace_id: int, *targets: str) -> dict[str, Assignment]:
    """The assignments by target: of these targets, or else of all."""
    rows = Assignment.objects.filter(workspace_id=workspace_id).select_related("model__provider__credential")
    return {row.target: row for row in (rows.filter(target__in=targets) if targets else rows)}


def assigned(workspace_id: int, *targets: str) -> dict[str, Model]:
    return {target: row.model for target, row in assignments(workspace_id, *targets).items()}


def first(rungs: Mapping[str, str], rows: Mapping[str, Assignment]) -> Choice | None:
    """The first rung that has a model. The tour's model outranks every other, so that a tour never spends."""
    found = (Choice(row.model, target, why, row.effort) for target, why in rungs.items() if (row := rows.get(target)))
    return min(found, key=lambda one: not one.model.is_scripted, default=None)


def choose(session: Session, agent: Agent | None) -> Choice | None:
    rungs = ladder(session_id=session.pk, agent=agent, project_id=session.project_id)
    return first(rungs, assignments(session.workspace_id, *rungs))


def fallback(workspace_id: int) -> Model | None:
    return assigned(workspace_id, FALLBACK).get(FALLBACK)


def effort_for(chosen: Choice, model: Model) -> str:
    """The effort for a call to `model`, which is the chosen one or else the fallback."""
    if model == chosen.model:
        return chosen.effort
    spare = assignments(model.provider.workspace_id, FALLBACK).get(FALLBACK)
    return spare.effort if spare else ""


def has_model(workspace_id: int) -> bool:
    real = Assignment.objects.filter(workspace_id=workspace_id).exclude(model__provider__name=SCRIPTED)
    return real.exclude(target=FALLBACK).exists()
