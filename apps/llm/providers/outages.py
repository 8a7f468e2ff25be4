"""A provider in trouble is paused for every run. Each run falls back or waits, and in the end gives up."""

from datetime import timedelta
from typing import NoReturn

from django.db import transaction
from django.utils import timezone

from apps.core import schedule
from apps.core.failures import InfraFailure
from apps.core.leases import Lease, Wait
from apps.llm.events import FallbackUsed, ProviderPaused, ProviderResumed
from apps.llm.models import Hold, Model, Provider
from apps.llm.providers import choice
from apps.llm.wire.faults import Outage
from apps.timeline.models import Session
from apps.timeline.record import record

LONGEST_BACK_OFF = 120
PATIENCE = timedelta(hours=2)
MOST_BROKEN_REPLIES = 8
"""These are paid for, unlike a request that is turned away."""


def pause(provider: Provider, outage: Outage) -> None:
    """Pauses a provider, longer with each strike. Calls that were in flight together count as one."""
    with transaction.atomic():
        provider.refresh_from_db(from_queryset=Provider.objects.select_for_update(no_key=True))
        provider.strikes += not provider.pause_left
        back_off = min(2 ** min(provider.strikes - 1, 10), LONGEST_BACK_OFF)
        seconds = max(provider.pause_left or back_off, min(outage.retry_after or 0, PATIENCE.total_seconds()))
        provider.paused_until, provider.pause_reason = timezone.now() + timedelta(seconds=seconds), str(outage)
        provider.save(update_fields=["strikes", "paused_until", "pause_reason"])


def lift(provider: Provider) -> None:
    """Ends a pause, once a person has mended the provider or shown that it works."""
    Provider.objects.filter(pk=provider.pk).update(strikes=0, paused_until=None, pause_reason="")
    schedule.announce(choice.topic(provider.workspace_id))


def note_broken_reply(hold: Hold, provider: Provider) -> None:
    hold.broken_replies += 1
    if hold.broken_replies >= MOST_BROKEN_REPLIES:
        _give_up(hold, provider, f"{MOST_BROKEN_REPLIES} replies in a row broke off")
    hold.save()


def usable(lease: Lease, hold: Hold, session: Session, model: Model, *, may_fall_back: bool) -> Model:
    """The model itself, or the fallback while its provider is paused. With neither, the job waits."""
    provider = model.provider
    if not provider.pause_left:
        return model
    spare = None if model.is_scripted else choice.fallback(session.workspace_id)
    trouble = {"provider": provider.name, "reason": provider.pause_reason}
    if spare and may_fall_back and not spare.provider.pause_left:
        _tell(lease, hold, session, FallbackUsed(**trouble, fallback=spare.label))
        return spare
    seconds = min(provider.pause_left, max(spare.provider.pause_left, 1)) if spare else provider.pause_left
    _count_wait(hold, provider, seconds)
    _tell(lease, hold, session, ProviderPaused(**trouble))
    lease.watch(choice.topic(session.workspace_id))
    raise Wait(f"{provider}, which {provider.pause_reason}", seconds=seconds)


def _count_wait(hold: Hold, provider: Provider, seconds: float) -> None:
    """Adds to the time that a job has waited. One that was woken early does not count a stretch twice."""
    now = timezone.now()
    counted_until, hold.waits_until = max(hold.waits_until or now, now), now + timedelta(seconds=seconds)
    hold.waited_seconds += (hold.waits_until - counted_until).total_seconds()
    if hold.waited_seconds > PATIENCE.total_seconds():
        _give_up(hold, provider, "the wait would pass two hours")
    hold.save()


def _tell(lease: Lease, hold: Hold, session: Session, event: ProviderPaused | FallbackUsed) -> None:
    """Records the event once for an outage, not for each attempt."""
    if (news := f"{event.type}:{event.provider}") not in hold.news:
        hold.news.append(news)
        with lease.atomic():
            record(session.pk, event)
            hold.save()


def _give_up(hold: Hold, provider: Provider, why: str) -> NoReturn:
    Hold.objects.filter(pk=hold.pk).delete()
    raise InfraFailure(
        f"{provider} {provider.pause_reason}, and Brabo gave up because {why}. "
        "Retry when it works again, or choose another model in Settings → Models."
    )


def answered(lease: Lease, hold: Hold, session: Session, model: Model, *, fell_back: bool) -> None:
    provider = model.provider
    if provider.strikes:
        Provider.objects.filter(pk=provider.pk, paused_until__lte=timezone.now()).update(strikes=0, pause_reason="")
    if hold._state.adding:
        return
    with lease.atomic():
        if fell_back:
            Hold.objects.filter(pk=hold.pk).update(waited_seconds=0, waits_until=None, broken_replies=0)
            return
        if any(news.endswith(f":{provider.name}") for news in hold.news):
            record(session.pk, ProviderResumed(provider=provider.name))
        hold.delete()
