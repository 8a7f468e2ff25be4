"""Passages that are added to a run's system prompt. They are fixed when a run begins, so requests share a prefix."""

from collections.abc import Callable

from apps.agents.models import Guidance, Run
from apps.agents.roles import Role
from apps.core.text import storable

Guide = Callable[[Role], dict[str, str]]
"""Gives a new run's passages, each under a key. It is called inside a transaction."""


def store(role: Role, guide: Guide) -> None:
    with role.lease.atomic():
        role.run.guidance.all().delete()
        passages = guide(role).items()
        Guidance.objects.bulk_create(Guidance(run=role.run, key=key, text=storable(text)) for key, text in passages)


def of(run: Run) -> list[str]:
    return list(run.guidance.order_by("pk").values_list("text", flat=True))


def withdraw(key: str) -> None:
    """Takes a passage from every run that was given it, from its next request on."""
    Guidance.objects.filter(key=key).delete()
