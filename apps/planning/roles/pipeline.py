"""A brief's job: from the rows, it calls whichever planner has work or has been spoken to."""

from apps.agents import control
from apps.agents.engine import steering
from apps.agents.models import Run
from apps.core.failures import Failure
from apps.core.leases import Lease, Wait
from apps.core.locks import project_lock
from apps.delivery.models import Task
from apps.planning.backlog import groundwork, module_map, task_sync
from apps.planning.events import HandedOver, ModulesEmpty, PlanningStopped
from apps.planning.models import Brief, Story
from apps.planning.roles import planners
from apps.planning.roles.architect import Architect
from apps.planning.roles.creative import Creative
from apps.planning.roles.dev_lead import DevLead
from apps.planning.roles.planners import Planner
from apps.planning.roles.product_owner import ProductOwner
from apps.projects.models import Agent
from apps.timeline.record import record
from apps.timeline.vocabulary import Actor

JOB = "brief"
ORDER: tuple[type[Planner], ...] = (Creative, ProductOwner, Architect, DevLead)
HANDED = {"product_owner": "the brief and its rules", "architect": "the backlog", "dev_lead": "the module map"}


def agent_name(role: type[Planner]) -> str:
    return role.name.replace("_", "-")


def runs_of(brief: Brief) -> dict[str, Run]:
    """Each planner's one conversation about the brief, by role, in the order in which they were called."""
    return {run.role: run for run in brief.session.runs.select_related("agent").order_by("pk")}


def advance(lease: Lease) -> None:
    brief = Brief.objects.select_related("project", "session").get(pk=lease.subject)
    lease.watch(brief.session.topic)
    lease.watch(planners.topic(brief.project_id))
    with project_lock(brief.project_id), lease.atomic():
        brief.refresh_from_db()
        _answer_messages(runs_of(brief))
        _hand_on(brief, runs_of(brief))
        task_sync.align(brief.project_id)
    raise Wait("")


def fail(brief_id: int, failure: Failure) -> None:
    stopped = PlanningStopped(origin=failure.origin, reason=str(failure))
    record(Brief.objects.get(pk=brief_id).session_id, stopped)


def _answer_messages(runs: dict[str, Run]) -> None:
    """Resumes planners who were written to. A message to nobody is for whoever is at work, or else the last one."""
    heard = max((run.heard_seq for run in runs.values()), default=0)
    resting = [run for run in runs.values() if not run.is_active]
    default = resting[-1] if resting and len(resting) == len(runs) else None
    for run in resting:
        if any(one.data["to"] or (run is default and one.seq > heard) for one in steering.since_its_end(run)):
            control.resume(run)


def _hand_on(brief: Brief, runs: dict[str, Run]) -> None:
    """Calls one planner at a time, each only when those before it have nothing left."""
    promoted = brief.stories.filter(status=Story.Status.PROMOTED).exists()
    reached = ORDER[: 1 if not brief.ready_at else 4 if promoted else 2]
    for role in reached:
        run, to_do = runs.get(role.name), role.left_to_do(brief)
        if not run:
            _call(brief, role)
        elif run.status == Run.Status.FINISHED and to_do:
            control.resume(run, to_do)
        # The person ends the rounds of the first two by handing over and by promoting. The Architect's they do not.
        elif not to_do and (run.status == Run.Status.FINISHED or (role is not Architect and not run.is_active)):
            continue
        return
    if promoted:
        groundwork.file_adrs(brief, Actor("agent", agent_name(Architect)))


def _call(brief: Brief, role: type[Planner]) -> None:
    agent = Agent.named(brief.project_id, agent_name(role), role.name)
    if role is DevLead and (empty := module_map.empty_modules(brief.project_id)):
        record(brief.session_id, ModulesEmpty(modules=empty))
    if role is not Creative:
        giver = Actor("agent", agent_name(ORDER[ORDER.index(role) - 1]))
        record(brief.session_id, HandedOver(to=agent.name, what=HANDED[role.name]), giver)
    heard = 0 if role is Creative else brief.session.last_seq
    control.start(brief.session, agent, role.name, brief.pk, task_id=None, heard_seq=heard)


def close_delivered() -> None:
    """Closes each brief whose stories are all promoted and whose tasks are all merged or cancelled."""
    planned = Brief.objects.filter(session__status="active", plans__isnull=False)
    if not planned.exists():
        return
    unfinished = Task.objects.unfinished()
    drafted = planned.exclude(stories__status__in=[Story.Status.DRAFT, Story.Status.RETURNED])
    built = drafted.exclude(stories__tasks__task__in=unfinished).exclude(groundwork__in=unfinished)
    busy = Run.objects.active() | Run.objects.filter(role=Architect.name, status=Run.Status.FAILED)
    for session_id in built.exclude(session__runs__in=busy).values_list("session", flat=True):
        control.close_session(session_id, reason="Everything in the brief is delivered.")
