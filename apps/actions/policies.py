"""Reading and changing a project's policy, and its agents' overrides."""

from apps.accounts import access
from apps.accounts.models import MemberRole, User
from apps.actions import rules
from apps.actions.events import PolicyChanged
from apps.actions.models import Action, Override, Policy
from apps.actions.policy import Settings
from apps.actions.proposals import Autonomy
from apps.core.locks import project_lock
from apps.core.refusals import Refusal
from apps.core.text import one_line, storable
from apps.projects import agent_roles
from apps.projects.models import Agent, Project
from apps.timeline import sessions
from apps.timeline.vocabulary import Actor

ROLE_NEEDED = MemberRole.MAINTAINER


def in_force(project_id: int | None, agent: Agent | None = None) -> Settings:
    return _settings(Policy.of(project_id), agent, Override.of(agent.pk) if agent else Override())


def as_loaded_with(action: Action) -> Settings:
    """The settings in force for an action. It takes no query for one of `Action.objects.for_cards()`."""
    policy, override = getattr(action.project, "policy", None), getattr(action.agent, "override", None)
    return _settings(policy or Policy(), action.agent, override or Override())


def _settings(policy: Policy, agent: Agent | None, override: Override) -> Settings:
    autonomy = Autonomy(override.autonomy or policy.autonomy)
    role_rules = agent_roles.named(agent.role if agent else "").rules
    return Settings(autonomy, override.permissions, policy.permissions, policy.given_commands, role_rules)


def give_command(project_id: int, purpose: str, command: str | None) -> None:
    """Stores a command that a person set, which then never asks. Blank takes it back. Hold the project's lock."""
    policy = Policy.of(project_id)
    policy.given_commands = {key: text for key, text in {**policy.given_commands, purpose: command}.items() if text}
    policy.save()


def configure(user: User, project: Project, *, autonomy: str | None = None, permissions: object = None) -> Policy:
    """Changes a project's policy. What is None stays, and `permissions` replaces all three lists."""
    with project_lock(project.pk):
        policy = Policy.of(project.pk)
        _change(user, project, policy, None if autonomy is None else _preset(autonomy), permissions)
    return policy


def override(user: User, agent: Agent, *, autonomy: str | None = None, permissions: object = None) -> Override:
    """As `configure`, for one agent. A blank `autonomy` goes back to the project's."""
    with project_lock(agent.project_id):
        stored = Override.of(agent.pk)
        _change(user, agent.project, stored, autonomy and _preset(autonomy), permissions, agent.name)
    return stored


def _preset(name: str) -> str:
    if (preset := name.strip().lower()) not in Autonomy.values:
        choices = ", ".join(Autonomy.values)
        raise Refusal(f"“{storable(one_line(name))}” is not a preset. Use one of {choices}.", "autonomy")
    return preset


def _lines(permissions: rules.Permissions) -> dict[str, None]:
    return dict.fromkeys(f"{effect} {rule}" for effect, texts in rules.listed(permissions).items() for rule in texts)


def _change(
    user: User, project: Project, row: Policy | Override, autonomy: str | None, permissions: object, agent: str = ""
) -> None:
    access.require(user, project.workspace_id, ROLE_NEEDED)
    before = _lines(row.permissions)
    if permissions is not None:
        row.permissions = rules.validated(permissions)
    after = _lines(row.permissions)
    changed = PolicyChanged(
        agent=agent,
        autonomy=None if autonomy == row.autonomy else autonomy,
        added=[line for line in after if line not in before],
        removed=[line for line in before if line not in after],
    )
    if autonomy is not None:
        row.autonomy = autonomy
    row.save()
    if changed != PolicyChanged(agent=agent):
        sessions.note(project, changed, Actor.of(user))
