"""The decision load: how much people are asked, and how they answer."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import median

from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from apps.accounts.models import User
from apps.actions.models import Action
from apps.actions.proposals import KINDS, Proposal
from apps.onboarding.kinds import SetUpStep
from apps.oversight.findings import Finding, Workspaces
from apps.oversight.wording import duration

HOUR = timedelta(hours=1)
MOST_AN_HOUR = 40
HASTY, HASTY_RUN, HASTE_SHOWN = timedelta(seconds=5), 5, timedelta(minutes=10)
ONE_GESTURE = timedelta(seconds=0.5)
"""Merges that are approved in bulk follow each other within this."""


@dataclass(frozen=True)
class Decision:
    at: datetime
    person: int
    seconds: float
    approved: bool
    followed: tuple[bool, ...]
    """For each recommendation on its card, whether it was taken."""


@dataclass(frozen=True)
class Load:
    decisions: list[Decision]

    @property
    def busiest_hour(self) -> int:
        """The most that fell within any sixty minutes."""
        most = first = 0
        for last, decision in enumerate(self.decisions):
            while decision.at - self.decisions[first].at >= HOUR:
                first += 1
            most = max(most, last - first + 1)
        return most

    @property
    def seconds_to_decide(self) -> float | None:
        return median(one.seconds for one in self.decisions) if self.decisions else None

    @property
    def share_approved(self) -> float | None:
        return _share([one.approved for one in self.decisions])

    @property
    def recommendations(self) -> list[bool]:
        return [taken for one in self.decisions for taken in one.followed]

    @property
    def share_followed(self) -> float | None:
        return _share(self.recommendations)


def _share(marks: list[bool]) -> float | None:
    return sum(marks) / len(marks) if marks else None


def _decided(since: datetime) -> QuerySet[Action]:
    """People's decisions on cards, which leaves out a plan's set-up steps and a merge decided with its push."""
    steps = [name for name, kind in KINDS.items() if issubclass(kind, SetUpStep)]
    by_people = Action.objects.filter(decided_by__isnull=False, decided_at__gte=since)
    return (
        by_people.exclude(kind__in=steps).exclude(payload__contains={"when_checks_pass": True}).order_by("decided_at")
    )


def load(workspaces: Workspaces, since: datetime) -> Load:
    decided = _decided(since).filter(workspace__in=workspaces)
    asking = [name for name, kind in KINDS.items() if kind.read_answer is not Proposal.read_answer]
    followed = {action.pk: _followed(action) for action in decided.filter(kind__in=asking)}
    rows = decided.values_list("pk", "decided_at", "decided_by", "created_at", "status")
    return Load(
        [
            Decision(at, by, max((at - asked).total_seconds(), 0), status != Action.Status.DENIED, followed.get(pk, ()))
            for pk, at, by, asked, status in rows
            if at
        ]
    )


def _followed(action: Action) -> tuple[bool, ...]:
    """Whether each recommendation was taken. A card recommends the answers that it takes when it is given none."""
    recommended = (action.proposal.read_answer([]) if action.proposal else None) or []
    given = dict(enumerate(action.answer or []))
    return tuple(given.get(at) == answer for at, answer in enumerate(recommended))


def _last_hour(workspaces: Workspaces) -> Counter[int]:
    decided = _decided(timezone.now() - HOUR).filter(workspace__in=workspaces)
    return Counter(decided.values_list("decided_by", flat=True))


def overloaded(workspaces: Workspaces) -> Iterator[Finding]:
    for user_id, count in _last_hour(workspaces).items():
        if count > MOST_AN_HOUR:
            said = f"{User.objects.get(pk=user_id).display_name} made {count} decisions in the last hour."
            cure = "A batch, “Always allow”, a precedent or a wider autonomy preset would ask less."
            yield Finding(f"load:{user_id}", f"{said} {cure}", reverse("health"))


def hasty_approvals(user_id: int) -> int:
    """The length of the run of very fast approvals that this person is in, or 0. A denial or a pause ends it."""
    now, run, before = timezone.now(), 0, None
    rows = _decided(now - HOUR).filter(decided_by=user_id).values_list("decided_at", "created_at", "status")
    for at, asked, status in rows:
        assert at
        if status == Action.Status.DENIED or at - max(asked, before or asked) >= HASTY:
            run = 0
        elif not before or at - before >= ONE_GESTURE:
            run += 1
        before = at
    return run if run >= HASTY_RUN and before and now - before < HASTE_SHOWN else 0


def haste(workspaces: Workspaces) -> Iterator[str]:
    for user in User.objects.filter(pk__in=_last_hour(workspaces)).order_by("pk"):
        if run := hasty_approvals(user.pk):
            yield f"{user.display_name} approved {run} cards in a row, each in under {duration(HASTY)}."
