"""The agents of each module: staffing them, pausing one that keeps getting blocked, and rearming it."""

from django.db.models import F

from apps.accounts import access
from apps.accounts.models import MemberRole, User
from apps.agents import control
from apps.core import schedule
from apps.core.locks import project_lock, session_lock
from apps.core.refusals import Conflict
from apps.delivery.events import AgentPaused, AgentRearmed
from apps.delivery.models import Developer, Task
from apps.projects.models import Agent
from apps.timeline import sessions
from apps.timeline.record import record
from apps.timeline.vocabulary import Actor


def staff(project_id: int, module: str, count: int) -> list[Agent]:
    """Gives the module exactly this many agents. Call under the project's lock."""
    names = [f"dev-{module}", *(f"dev-{module}-{number}" for number in range(2, count + 1))]
    agents = [Agent.named(project_id, name, "dev") for name in names]
    Developer.objects.filter(agent__project=project_id, module=module).exclude(agent__in=agents).delete()
    for agent in agents:
        Developer.objects.update_or_create(agent=agent, defaults={"module": module})
    schedule.announce(control.team_topic(project_id))
    return agents


def count_blocked(task: Task) -> None:
    """Counts a blocked task against its agent, and pauses the agent at the limit. One task counts only once."""
    armed = Developer.objects.filter(pk=task.agent_id or 0, blocked_in_a_row__lt=Developer.PAUSE_AFTER)
    if task.attempt == 1 and armed.update(blocked_in_a_row=F("blocked_in_a_row") + 1) and not armed.exists():
        assert task.agent
        record(task.session_id, AgentPaused(tasks=Developer.PAUSE_AFTER), Actor.of(task.agent))


def reset_blocked_count(task: Task) -> None:
    Developer.objects.filter(pk=task.agent_id or 0, blocked_in_a_row__lt=Developer.PAUSE_AFTER).update(
        blocked_in_a_row=0
    )


def rearm(user: User, agent: Agent) -> None:
    access.require(user, agent.project.workspace_id, MemberRole.DEVELOPER)
    session = sessions.standing(agent.project)
    with project_lock(agent.project_id), session_lock(session.pk):
        paused = Developer.objects.filter(agent=agent, blocked_in_a_row__gte=Developer.PAUSE_AFTER)
        if not paused.update(blocked_in_a_row=0):
            raise Conflict(f"{agent.name} is not paused.")
        record(session.pk, AgentRearmed(agent=agent.name), Actor.of(user))
        schedule.announce(control.team_topic(agent.project_id))
