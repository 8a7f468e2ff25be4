"""Trying a command against a project's policy, for the API and the policy page."""

from apps.actions.lifecycle import ruling_for
from apps.actions.policy import Ruling
from apps.core.refusals import Refusal
from apps.core.text import one_line, storable, typed
from apps.projects.models import Project
from apps.sandbox.backends import is_contained
from apps.sandbox.kinds import Terminal

COMMAND_LIMIT = 100_000


def try_command(project: Project, command: str, agent: str = "") -> Ruling:
    command = typed(command, "command", limit=COMMAND_LIMIT, required=True)
    proposer = project.agents.filter(name=storable(agent)).first()
    if agent and not proposer:
        raise Refusal(f"This project has no agent named {one_line(agent)}. Leave it out, or check the name.", "agent")
    return ruling_for(Terminal(command=command, contained=is_contained(project.workspace_id)), project.pk, proposer)
