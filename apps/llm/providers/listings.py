"""Keeping what providers list about their models, and finding the chosen models that they do not list."""

import difflib
import logging
import re
import time
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from apps.core import schedule
from apps.core.failures import Failure
from apps.core.leases import Lease, Wait
from apps.llm.models import Call, Model, Provider
from apps.llm.providers import connections
from apps.llm.wire import listing
from apps.llm.wire.faults import Outage

log = logging.getLogger(__name__)

JOB = "list_models"
START_SECONDS = 2
RETRY_SECONDS = 300
FRESH = timedelta(days=1)
_VERSION = re.compile(r"(-\d{8}|-\d{4}-\d\d-\d\d|-\d{3,4})$")
_NEWEST = re.compile(r"(-latest|-0)$")


def match(name: str, listed: list[Model]) -> Model | None:
    """The listed model that a name stands for. Providers take aliases and dated names that they do not list."""
    by_name, name = {model.name.lower(): model for model in listed}, name.lower().removeprefix("models/")
    if len(listed) == 1 and listed[0].answers_to_any_name:
        return listed[0]
    if listed and listed[0].provider.kind == "openrouter" and name not in by_name:
        name = name.partition(":")[0]  # A variant, such as `:nitro`.
    dated = sorted((other for other in by_name if _VERSION.sub("", other) == _NEWEST.sub("", name)), reverse=True)
    names = (name, f"{name}:latest", f"{name}-latest", *dated, _VERSION.sub("", name))
    return next((by_name[one] for one in names if one in by_name), None)


def keep(provider: Provider, listed: list[Model]) -> None:
    """Stores a listing. A figure that a person set stays, and so does one that the listing is silent on."""
    with connections.changing(provider.workspace_id):
        rows = {model.name: model for model in provider.offered.all()}
        sources = {model.name: model for model in listed}
        for name in sources:
            rows.setdefault(name, Model(provider=provider, name=name))
        for name, row in rows.items():
            source = sources.get(name) or match(name, listed)
            row.listed = source is not None
            for figure in listing.FIGURES if source else ():
                if figure not in row.edited and (value := getattr(source, figure)) is not None:
                    setattr(row, figure, value)
        Model.objects.bulk_create(
            rows.values(),
            update_conflicts=True,
            unique_fields=["provider", "name"],
            update_fields=[*listing.FIGURES, "listed"],
        )
        provider.listed_at = timezone.now()
        Provider.objects.filter(pk=provider.pk).update(listed_at=provider.listed_at)


def complaint(model: Model, listed: list[Model]) -> str:
    """Says that the provider does not list the model, or is blank if it does. An empty list shows nothing."""
    if match(model.name, listed) or not (listed or model.provider.kind == "ollama"):
        return ""
    names = [one.name for one in listed]
    near = difflib.get_close_matches(model.name, names, 3, 0.4) or sorted(names)[:3]
    nearest = f" The nearest names are: {', '.join(near)}." if near else ""
    return f"{model.provider} lists no chat model named {model.name}.{nearest}"


def unlisted(provider: Provider, listed: list[Model]) -> list[str]:
    """A sentence for each model in use that is not listed. One that has lately answered evidently exists."""
    answered = Call.objects.filter(
        workspace_id=provider.workspace_id, outcome=Call.Outcome.ANSWERED, started_at__gt=timezone.now() - FRESH
    )
    return [
        f"{said} Choose another in Settings → Models, or with BRABO_MODEL."
        for model in provider.offered.exclude(assignments=None).order_by("name")
        if (said := complaint(model, listed)) and not answered.filter(model=model.label).exists()
    ]


def providers_in_use() -> QuerySet[Provider]:
    return Provider.objects.connected().filter(offered__assignments__isnull=False).distinct().order_by("pk")


def _take(provider: Provider, listed: list[Model]) -> list[str]:
    keep(provider, listed)
    return unlisted(provider, listed)


def refresh_at_start() -> list[str]:
    """Fetches the listings that are stale, and gives what to warn of. A worker takes over those that are slow."""
    warnings, deadline = [], time.monotonic() + START_SECONDS
    for provider in providers_in_use():
        is_fresh = provider.listed_at and provider.listed_at > timezone.now() - FRESH
        if is_fresh and not provider.offered.filter(listed=False).exclude(assignments=None).exists():
            continue
        try:
            warnings += _take(provider, listing.fetch(provider, provider.key, max(deadline - time.monotonic(), 0)))
        except Outage:
            schedule.start(JOB, provider.pk, None)
        except Failure as failure:
            log.info("%s gave no list of models: %s", provider, failure)
    return warnings


def refresh_later(lease: Lease) -> None:
    """The job that fetches one provider's listing, once it answers."""
    if not (provider := providers_in_use().filter(pk=lease.subject).first()):
        return
    try:
        for warning in _take(provider, lease.result_of(listing.ask(provider, provider.key))):
            log.warning("%s", warning)
    except Outage:
        raise Wait("", seconds=RETRY_SECONDS) from None
    except Failure as failure:
        log.info("%s gave no list of models: %s", provider, failure)
