"""The starting model, from BRABO_MODEL and the variables beside it."""

import os
from dataclasses import dataclass

from django.utils.crypto import salted_hmac

from apps.core.refusals import Refusal
from apps.llm.models import Provider, Seed
from apps.llm.providers import connections
from apps.llm.vendors import VENDORS

VARIABLES = {"url": "BRABO_MODEL_URL", "key": "BRABO_MODEL_KEY", "effort": "BRABO_MODEL_EFFORT"}


@dataclass(frozen=True)
class StartingModel:
    connection: connections.Connection
    name: str
    effort: str


def read_environment() -> StartingModel | None:
    label, url, key, effort = (os.environ.get(name, "").strip() for name in ("BRABO_MODEL", *VARIABLES.values()))
    if effort and not label:
        raise Refusal("BRABO_MODEL_EFFORT goes with BRABO_MODEL. Set both, or choose the effort in Settings → Models.")
    return read(label, url, key, effort, "BRABO_MODEL") if label or url or key else None


def read(label: str, url: str, key: str, effort: str, source: str) -> StartingModel:
    """Reads a model's label. `source` is the variable or the option that it came from."""
    kind, colon, name = label.partition(":")
    if not colon:
        raise Refusal(f"{source} must be provider:name, where the provider is one of: {', '.join(VENDORS)}.")
    try:
        connection = connections.read(kind, url, key)
        return StartingModel(connection, connections.read_model_name(name, kind), connections.read_effort(effort))
    except Refusal as refusal:
        raise naming_its_variable(refusal, source) from None


def naming_its_variable(refusal: Refusal, source: str) -> Refusal:
    return Refusal(f"{VARIABLES.get(refusal.field, source)}: {refusal}")


def seed_from_environment(workspace_id: int) -> None:
    """Applies the variables when they have changed, so that otherwise a choice made in Settings survives."""
    if not (found := read_environment()):
        return
    connection, name, effort = found.connection, found.name, found.effort
    # A blank effort adds nothing, so that a digest that was stored without one still matches.
    values = "\n".join([connection.kind, connection.url, connection.key, name, effort]).rstrip("\n")
    digest = salted_hmac("brabo.starting-model", values, algorithm="sha256").hexdigest()
    with connections.changing(workspace_id):
        seed = Seed.of(workspace_id)
        if seed.digest != digest:
            same = Provider.objects.filter(workspace_id=workspace_id, kind=connection.kind, url=connection.url).first()
            moved = seed.provider if seed.provider and seed.provider.kind == connection.kind else None
            seed.provider = connections.connect(workspace_id, connection, name, same or moved, effort=effort).provider
            seed.digest = digest
            seed.save()
