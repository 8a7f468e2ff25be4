"""What an agent's role means for policy and for the choice of its model. The app that owns a role declares it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

DECLARED: dict[str, "AgentRole"] = {}


class Area(StrEnum):
    """A group of roles for which a person can choose one model."""

    PLANNING = "planning"
    DEVELOPMENT = "development"
    REVIEW = "review"
    OVERSIGHT = "oversight"
    POSTMORTEMS = "postmortems"


@dataclass(frozen=True)
class RoleRules:
    """The policy that is built in for every agent of one role."""

    denied: Mapping[str, Sequence[tuple[str, str]]] = field(default_factory=dict)
    """Rules' names and patterns, by the advice that the agent gets. They apply only beyond doubt."""
    unasked: Mapping[str, str] = field(default_factory=dict)
    """The kinds that run under every preset, each with the reason. People's rules and the ceilings still apply."""


@dataclass(frozen=True)
class AgentRole:
    area: Area | None = None
    rules: RoleRules = field(default_factory=RoleRules)


def declare(name: str, role: AgentRole) -> None:
    """Declares a role whose agents have no `Role` class. Such a class declares its own."""
    DECLARED[name] = role


def named(name: str) -> AgentRole:
    return DECLARED.get(name, AgentRole())
