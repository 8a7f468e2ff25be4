"""The answers that can become precedents: a person's on a card, and those assumed while nobody was there."""

import re
from dataclasses import dataclass
from datetime import datetime

from django.db.models import QuerySet

from apps.actions.models import Action
from apps.agents.kinds import Question
from apps.agents.models import Assumption
from apps.core.refusals import Refusal
from apps.projects.models import Project
from apps.timeline.models import Session

RECENT = 30


@dataclass(frozen=True)
class Answer:
    source: str
    session: Session
    question: str
    answer: str
    assumed: bool
    created_at: datetime


def on_card(card: Action) -> list[Answer]:
    assert isinstance(card.proposal, Question)
    pairs = enumerate(zip(card.proposal.questions, card.answer or [], strict=False))
    return [
        Answer(f"question-{card.pk}-{at}", card.session, query.question, answer, False, card.created_at)
        for at, (query, answer) in pairs
    ]


def _assumed(one: Assumption) -> Answer:
    return Answer(f"assumption-{one.pk}", one.run.session, one.question, one.answer, True, one.created_at)


def _cards(project: Project) -> QuerySet[Action]:
    answered = project.actions.filter(kind=Question.kind, answer__0__isnull=False)
    return answered.select_related("session").order_by("-pk")


def _assumptions(project: Project) -> QuerySet[Assumption]:
    return Assumption.objects.filter(run__agent__project=project).select_related("run__session").order_by("-pk")


def recent(project: Project) -> list[Answer]:
    """The latest answers that were never kept, newest first."""
    given = [answer for card in _cards(project)[:RECENT] for answer in on_card(card)]
    kept = set(project.precedents.values_list("source", flat=True))
    found = [answer for answer in [*given, *map(_assumed, _assumptions(project)[:RECENT])] if answer.source not in kept]
    return sorted(found, key=lambda answer: answer.created_at, reverse=True)[:RECENT]


def find(project: Project, source: str) -> Answer:
    pk = int(number[0]) if (number := re.search(r"[0-9]{1,18}", source)) else 0
    given = [answer for card in _cards(project).filter(pk=pk) for answer in on_card(card)]
    for answer in [*given, *map(_assumed, _assumptions(project).filter(pk=pk))]:
        if answer.source == source:
            return answer
    raise Refusal("This project has no such answer. Take its `source` from the list of answers.", "source")
