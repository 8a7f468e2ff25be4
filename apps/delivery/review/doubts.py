"""Tells the agent of each doubt once, so that it can do better before QA and the person see the work."""

from dataclasses import dataclass
from datetime import datetime

from apps.core.text import one_line
from apps.delivery.checks import evidence, lead
from apps.delivery.checks.interface import Check, Item, Objection, Result
from apps.delivery.events import ChangesRequested, TaskRetried
from apps.delivery.models import Round, Task
from apps.delivery.state import feedback
from apps.repos.mirror import Mirror


@dataclass(frozen=True)
class Doubt:
    """What one check doubts, of which the agent has not heard."""

    check: Check
    result: Result
    items: list[Item]


def untold(task: Task, round: Round) -> list[Doubt]:
    """The doubts that the agent can act on, and that no earlier round took to it or to the person."""
    if not task.kind.has_agent:
        return []
    known = {doubt for earlier in _earlier(round) for doubt in lead.told_doubts(earlier)}
    found = [
        Doubt(check, result, [item for item in result.for_the_agent if (check.name, item.identity) not in known])
        for check, result in evidence.results(round)
    ]
    return [one for one in found if one.items]


def _earlier(round: Round) -> list[Round]:
    return list(round.change.rounds.filter(number__lt=round.number).exclude(outcome="")) if round.number > 1 else []


def deserve_a_turn(task: Task, round: Round) -> bool:
    """Whether doubts alone may send this round back. Two such turns never follow each other, so they cannot loop.

    What a person pushed is not the agent's to answer for.
    """
    handed_in = ((task.run and task.run.result) or {}).get("tree")
    return handed_in == Mirror.of(task.project_id).tree(round.commit) and not _answered(round)


def _answered(round: Round) -> Round | None:
    """The round before, if it went back only for doubts."""
    return next((one for one in _earlier(round)[-1:] if one.outcome == Round.Outcome.DOUBTED), None)


def alone(doubts: list[Doubt]) -> Objection:
    said = " ".join(f"{one.check.title}: {one_line(one.result.summary, 300)}" for one in doubts)
    return Objection(
        f"It may answer doubts, at no cost of a round. {said}", feedback.word("doubts", doubts=doubts, alone=True)
    )


def along_with(objection: Objection, doubts: list[Doubt]) -> Objection:
    if not doubts:
        return objection
    return Objection(objection.line, f"{objection.feedback}\n\n{feedback.word('doubts', doubts=doubts, alone=False)}")


def began(task: Task, round: Round) -> datetime:
    """When the checks of this round began, or a person last had them begin again.

    An answer to doubts goes on from the round that raised them, so an unchanged tree repeats no run, however it ended.
    """
    asked = task.session.events.filter(type__in=[TaskRetried.type, ChangesRequested.type]).order_by("seq").last()
    opened = (_answered(round) or round).created_at
    return max(opened, asked.created_at) if asked else opened
