"""The Dev Lead plans which agents work on which modules, in which order. More than the cap is the person's call."""

from typing import Any

from pydantic import Field

from apps.actions.proposals import Proposal
from apps.agents.tools.interface import ToolContext, ToolError
from apps.delivery.models import DeliverySettings, Task
from apps.delivery.state import developers, project_settings
from apps.planning.backlog import groundwork, module_map, task_sync
from apps.planning.backlog.drafts import Sentence, Staffing, Text
from apps.planning.events import PlanMade
from apps.planning.kinds import Parallelize
from apps.planning.models import Brief, Module, Plan
from apps.planning.roles.planners import COMMON, Planner, Recording
from apps.timeline.record import record


def _unstaffed(brief: Brief) -> set[str]:
    """The modules of the brief's promoted tasks that have no agents."""
    needed = Module.objects.filter(tasks__story__brief=brief, tasks__task__status=Task.Status.TODO)
    return set(needed.values_list("name", flat=True)) - task_sync.staffed(brief.project_id)


class ProposePlan(Recording):
    """Sets the plan. Within the project's cap the work starts at once; above it, the person is asked first."""

    name = "propose_plan"
    after_denial = "Nothing has started. Propose a plan within the cap."

    reasons: Sentence
    """Why these agents and this order, for the person."""
    staffing: list[Staffing] = Field(min_length=1)
    """The modules that have work, the most urgent first."""
    at_once: int = Field(ge=1, le=project_settings.RANGES["max_parallel"][1])
    """How many agents work at the same time. It can only raise the cap: for fewer, staff fewer agents."""
    infra: Text = ""
    """What the Infra agent should build (Dockerfile, compose file, CI). Empty if the repository needs nothing."""

    def proposal(self, context: ToolContext) -> Proposal | None:
        assert isinstance(context.role, Planner)
        brief, total = context.role.idea, sum(one.agents for one in self.staffing)
        named = module_map.find(brief.project_id, [one.module for one in self.staffing])
        if len(set(named)) < len(named):
            raise ToolError("Name each module once.")
        if missing := _unstaffed(brief) - {module.name for module in named}:
            raise ToolError(f"These modules have promoted tasks and no agents: {', '.join(sorted(missing))}.")
        if (cap := DeliverySettings.of(brief.project_id).max_parallel) >= self.at_once:
            return None
        if self.at_once > total:
            raise ToolError(f"The plan has {total} agents, so {self.at_once} cannot work at once.")
        return Parallelize(cap=cap, at_once=self.at_once, reasons=self.reasons, staffing=self.staffing)

    def write(self, planner: Planner) -> str:
        brief, staffing = planner.idea, []
        for place, one in enumerate(self.staffing, 1):
            [module] = module_map.find(brief.project_id, [one.module])
            Module.objects.filter(pk=module.pk).update(priority=place)
            agents = developers.staff(brief.project_id, module.name, one.agents)
            staffing.append({"module": module.name, "agents": [agent.name for agent in agents]})
        if self.at_once > (cap := DeliverySettings.of(brief.project_id).max_parallel):
            project_settings.store(brief.project_id, max_parallel=self.at_once)
        groundwork.lay_foundation(brief, planner.actor)
        wants_infra = self.infra and not brief.plans.exclude(infra=None).exclude(infra__status="cancelled").exists()
        infra = groundwork.order_infra(brief, planner.actor, self.infra) if wants_infra else None
        names = [name for one in staffing for name in one["agents"]]
        at_once = min(len(names), max(cap, self.at_once))
        plan = Plan.objects.create(brief=brief, reasons=self.reasons, staffing=staffing, at_once=at_once, infra=infra)
        record(brief.session_id, PlanMade(plan=plan.pk, agents=names, at_once=at_once), planner.actor)
        task_sync.align(brief.project_id)
        return f"The plan is set, and {', '.join(names)} start as their tasks' prerequisites are merged."


class DevLead(Planner):
    name = "dev_lead"
    prompt = "dev_lead.md"
    tools = (ProposePlan, *COMMON)

    @classmethod
    def left_to_do(cls, brief: Brief) -> str | None:
        if not brief.plans.exists():
            return "This brief has no plan yet. Set one with `propose_plan`."
        if modules := _unstaffed(brief):
            return f"These modules have promoted tasks and no agents: {', '.join(sorted(modules))}. Plan again."
        return None

    def briefing(self) -> dict[str, Any]:
        cap = DeliverySettings.of(self.project_id).max_parallel
        values = super().briefing()
        return {**values, "to_do": f"The project's cap is {cap} agents at once. {values['to_do'] or ''}"}
