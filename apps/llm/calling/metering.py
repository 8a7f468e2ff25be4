"""Every call leaves a row. It is written before the request goes, so that not even a crash makes a call free."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from apps.accounts.models import Workspace
from apps.core.failures import Failure
from apps.core.locks import release_connection, session_lock
from apps.core.models import Job
from apps.llm.models import Call, Meter, Model
from apps.llm.spending import budgets, ledger, prices
from apps.llm.spending.budgets import Allowance
from apps.llm.wire.exchange import Transfer
from apps.llm.wire.reply import Usage
from apps.timeline.models import Session
from apps.timeline.record import record

Outcome = Call.Outcome
FIGURES = [
    "input_tokens",
    "cached_tokens",
    "cache_write_tokens",
    "output_tokens",
    "reasoning_tokens",
    "cost",
    "estimated",
]


def run(call: Call, exchange: Transfer, allowances: list[Allowance], poll: Callable[[], None]) -> None:
    """Runs the exchange with no database connection held, and meters it however it ends."""
    call.model = exchange.model.label
    _price(call, exchange.model, Usage(input=exchange.input_estimate, estimated=True))
    call.save()
    release_connection()
    call.outcome = Outcome.INTERRUPTED
    try:
        exchange.run(poll)
        call.outcome = Outcome.ANSWERED
    except Failure as failure:
        call.outcome, call.error = Outcome.FAILED, str(failure)
        raise
    finally:
        turned_away = call.outcome == Outcome.FAILED and not exchange.reply.began
        _price(call, exchange.model, Usage() if turned_away else exchange.metered())
        _settle(call, allowances)


def _price(call: Call, model: Model, usage: Usage) -> None:
    cost = prices.cost_of(model, usage)
    call.cost, call.estimated = cost.micros, cost.estimated
    call.input_tokens, call.cached_tokens, call.cache_write_tokens = usage.input, usage.cached, usage.cache_write
    call.output_tokens, call.reasoning_tokens = usage.output, usage.reasoning


def _transaction(call: Call) -> AbstractContextManager[None]:
    """A transaction for a call's rows. It needs no lease: the money is spent even if the job was stopped."""
    return session_lock(call.session_id) if call.session_id else transaction.atomic()


def _settle(call: Call, allowances: list[Allowance]) -> None:
    call.ended_at = timezone.now()
    ending = {name: getattr(call, name) for name in (*FIGURES, "outcome", "error", "ended_at")}
    running = Call.objects.filter(pk=call.pk, outcome=Outcome.RUNNING)
    same_zone = Workspace.objects.filter(pk=call.workspace_id, time_zone=call.workspace.time_zone)
    with _transaction(call):
        if not running.filter(Exists(same_zone)).update(**ending):
            if not running.update(**ending):
                return
            # The time zone changed meanwhile, so the day and the month may have other meters.
            call.workspace.refresh_from_db(fields=["time_zone"])
            allowances = budgets.allowances(call)
        for warning in budgets.charge(allowances, call):
            if (session := Session.objects.filter(pk=call.session_id or 0).first()) and session.is_open:
                record(session.pk, warning)


def settle_abandoned() -> None:
    """Counts each call whose worker died at the estimate that it started with."""
    running = Call.objects.filter(outcome=Outcome.RUNNING)
    if not running.exists():
        return
    holder = Job.objects.leased().filter(Q(fence=OuterRef("fence")) | Q(ended_at__isnull=False), pk=OuterRef("job_id"))
    recent_test = Q(job_id=None, started_at__gt=timezone.now() - timedelta(hours=1))
    for call in running.filter(~Exists(holder), ~recent_test):
        call.outcome = Outcome.INTERRUPTED
        _settle(call, budgets.allowances(call))


@transaction.atomic
def change_time_zone(workspace: Workspace, zone: str) -> None:
    """Counts the day and the month afresh, as they begin in that zone. What cards added to their limits goes along."""
    workspace.refresh_from_db(fields=["time_zone"])
    if zone == workspace.time_zone:
        return
    now, projects = timezone.now(), list(workspace.projects.order_by("pk"))

    def periods() -> list[Allowance]:
        return [*map(budgets.today, projects), budgets.this_month(workspace)]

    before, workspace.time_zone = periods(), zone
    workspace.save(update_fields=["time_zone"])
    day = budgets.midnight(workspace, now)
    spans = [*((project.pk, day) for project in projects), (None, day.replace(day=1))]
    for old, new, (project_id, since) in zip(before, periods(), spans, strict=True):
        # Locked before the sum is taken, so that a call which ends meanwhile counts once.
        meter, _ = Meter.objects.select_for_update().get_or_create(key=new.key)
        spent = ledger.spent(workspace_id=workspace.pk, project_id=project_id, since=since)
        meter.used, meter.raised, meter.estimated = spent.charge, old.raised, spent.estimated or spent.unpriced
        meter.save()
        Meter.objects.filter(key=old.key).exclude(key=new.key).delete()
