"""What a project adds to an agent's instructions: its versions, a maintainer's edit, and rollback."""

from apps.accounts.models import MemberRole, User
from apps.agents import roles
from apps.core import edits, schedule
from apps.core.refusals import Conflict, Refusal
from apps.core.text import typed
from apps.insights import write_lock
from apps.insights.events import InstructionsChanged
from apps.insights.models import Version
from apps.insights.prompt_templates import render
from apps.projects.models import Agent
from apps.timeline import sessions
from apps.timeline.record import record
from apps.timeline.vocabulary import Actor

LIMIT = 10_000


def topic(agent_id: int) -> str:
    return f"instructions:{agent_id}"


def in_force(agent: Agent) -> Version:
    """The agent's latest version, or else version 0, which adds nothing."""
    return agent.versions.last() or Version(agent=agent, number=0)


def write(user: User, agent: Agent, text: str, reason: str) -> Version:
    """Puts the text in force as a new version. Call under the lock of the project's standing session."""
    current = in_force(agent)
    if text == current.text:
        raise Conflict(f"The instructions of {agent} say exactly this already.")
    version = agent.versions.create(number=current.number + 1, text=text, reason=reason, created_by=user)
    changed = InstructionsChanged(agent=agent.name, version=version.number, reason=reason)
    record(sessions.standing(agent.project).pk, changed, Actor.of(user))
    schedule.announce(topic(agent.pk))
    return version


def edit(user: User, agent: Agent, text: str, base: int) -> Version:
    """Saves a maintainer's text, unless `base`, the version that they saw, is no longer in force."""
    with write_lock.held_by(user, agent.project, MemberRole.MAINTAINER):
        text = typed(text, "text", limit=LIMIT)
        if in_force(agent).number != base:
            raise edits.Stale
        return write(user, agent, text, "Written by hand.")


def roll_back(user: User, agent: Agent, number: int) -> Version:
    """Makes an old version's text a new version, so that no history is lost."""
    with write_lock.held_by(user, agent.project, MemberRole.MAINTAINER):
        texts = {0: "", **dict(agent.versions.values_list("number", "text"))}
        if number not in texts:
            raise Refusal(f"{agent} has the versions 0 to {max(texts)}.", "version")
        reason = f"{Version.ROLLED_BACK} {f'version {number}' if number else 'the built-in instructions alone'}."
        return write(user, agent, texts[number], reason)


def for_run(role: roles.Role) -> dict[str, str]:
    version = in_force(role.run.agent)
    return {f"instructions:{version.pk}": render("instructions.md", text=version.text)} if version.text else {}
