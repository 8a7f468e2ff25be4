"""The job that advances a run, with the built-in agent or an outside one."""

from contextlib import closing

from apps.agents import control, guidance, workers
from apps.agents.engine.agent_loop import Engine
from apps.agents.models import Run
from apps.agents.roles import ROLES, Role
from apps.agents.tools.interface import ToolContext
from apps.core import schedule
from apps.core.leases import Lease, Wait


def advance(lease: Lease, guide: guidance.Guide) -> None:
    run = Run.objects.active().select_related("agent", "session__workspace").filter(pk=lease.subject).first()
    if run is None:
        return
    role = ROLES[run.role](run, lease)
    if run.status == Run.Status.WAITING:
        role.admit()
    try:
        with closing(ToolContext(role)) as context:
            if not context.transcript.items:
                guidance.store(role, guide)
            role.equip(is_new=not context.transcript.items)
            _drive(role, context)
    except Wait as wait:
        if wait.seconds is None:
            with lease.atomic():
                Run.objects.filter(pk=run.pk).update(status=Run.Status.WAITING)
                schedule.announce(control.team_topic(run.agent.project_id))
        raise


def _drive(role: Role, context: ToolContext) -> None:
    if not role.run.worker:
        with role.lease.atomic():
            control.hand_to(role.run, role.hire.name)
    if role.run.worker == workers.BUILTIN:
        Engine(role, context).loop()
    else:
        # The protocols' libraries take seconds to import.
        from apps.agents.outside.worker_loop import WorkerLoop

        WorkerLoop(role, context).loop()
