"""What happens at 100% of a budget: every run under it waits on one `spend` card."""

from django.db.models import F
from django.utils import timezone

from apps.actions import lifecycle
from apps.actions.models import Action
from apps.core.failures import PolicyFailure
from apps.core.leases import Lease, Wait
from apps.core.locks import locked, session_lock
from apps.llm.kinds import Spend
from apps.llm.models import Budget, Call, Hold, Meter, Model, Shared
from apps.llm.money import DOLLAR, dollars
from apps.llm.providers import choice
from apps.llm.spending import budgets, prices
from apps.llm.spending.budgets import Allowance
from apps.projects.models import Agent
from apps.timeline.models import Session

Status = Action.Status
LARGEST_STEP = 25 * DOLLAR
_NEEDLESS = Action.objects.pending().filter(kind=Spend.kind, holds=None)


def admit(lease: Lease, hold: Hold, call: Call, session: Session, agent: Agent | None, model: Model) -> list[Allowance]:
    """Returns the call's allowances once each has room. Until then the job waits, or fails on a denial."""
    while True:
        found = budgets.allowances(call)
        spent = next((allowance for allowance in found if allowance.is_used_up), None)
        if not spent:
            if hold.card_id:
                _take_up(lease, hold)
                hold.card = None
                hold.save()
            return found
        if choice.topic(call.workspace_id) not in lease.job.topics:
            lease.watch(choice.topic(call.workspace_id))
            continue
        _heed_denial(hold, spent, call)
        proposal = _proposal(spent, model)
        with lease.atomic(), locked(f"budget:{spent.key}"):
            if not budgets.with_readings([spent])[0].is_used_up:
                continue
            cards = Action.objects.filter(kind=Spend.kind, subject=spent.key)
            hold.card = cards.filter(status__in=[Status.PENDING, Status.APPROVED]).first() or lifecycle.propose(
                lease,
                session,
                proposal,
                subject=spent.key,
                agent=agent,
                task_id=call.task_id,
                attempt=cards.count() + 1,
            )
            hold.save()
        lease.watch(hold.card.topic)
        hold.card.refresh_from_db()
        if hold.card.status == Status.PENDING:
            renewal = (spent.renews_at - timezone.now()).total_seconds() if spent.renews_at else None
            raise Wait(f"a decision: {hold.card.sentence}", seconds=renewal)
        _take_up(lease, hold)


def _proposal(spent: Allowance, model: Model) -> Spend:
    """Asks for as much again, and in any case for more than the calls in flight overshot by."""
    limit = spent.limit or 0
    amount = min(spent.base or DOLLAR, LARGEST_STEP)
    amount *= (spent.used - limit) // amount + 1
    unpriced = "" if prices.list_prices(model) else model.label
    return Spend(
        scope=spent.scope.value,
        period=spent.period,
        used=spent.used,
        limit=limit,
        amount=amount,
        unpriced_model=unpriced,
    )


def _heed_denial(hold: Hold, spent: Allowance, call: Call) -> None:
    """Stops a run whose card was denied. The hold goes with it, so that Retry asks anew."""
    card = hold.card
    if card and card.status == Status.DENIED and card.subject == spent.key:
        hold.delete()
        raise PolicyFailure(
            f"The {spent.scope.label} of {dollars(spent.limit or 0)} is used up, and was not raised. "
            f"{card.denial.rstrip('.')}. {_cure(spent, call)}, or retry to be asked again."
        )


def _cure(spent: Allowance, call: Call) -> str:
    """Names the place where the limit that applies is set."""
    if spent.scope == Shared.SHIFT:
        return "End the unattended work"
    own = Budget.objects.filter(project=call.project_id or 0).values_list(spent.scope.value, flat=True).first()
    return f"Raise it in {'Settings → Budgets' if own is None else 'the project’s Settings → Models and budgets'}"


def _take_up(lease: Lease, hold: Hold) -> None:
    """Executes the card if it was approved and no other run has."""
    card = hold.card
    if card and card.status == Status.APPROVED:
        with lease.atomic(), locked(f"budget:{card.subject}"):
            if lifecycle.begin(lease, card):
                Meter.objects.get_or_create(key=card.subject)
                Meter.objects.filter(key=card.subject).update(raised=F("raised") + card.payload["amount"])
                lifecycle.finish(card)


def withdraw_needless_cards() -> None:
    """Withdraws the cards that no run waits for: it was stopped, a new day began, or the limit was raised."""
    if Hold.objects.exists():
        Hold.objects.filter(job__ended_at__isnull=False).delete()
    for card in _NEEDLESS.only("session", "subject"):
        with session_lock(card.session_id), locked(f"budget:{card.subject}"):
            lifecycle.void(_NEEDLESS.filter(pk=card.pk), "no run waits for it any more")
