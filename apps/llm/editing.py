"""What a person does to providers and their models. Pages and API both come here."""

import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal

from django.db import transaction

from apps.accounts import access
from apps.accounts.models import MemberRole, User, Workspace
from apps.core.failures import Failure
from apps.core.locks import release_connection
from apps.core.refusals import Conflict, Refusal
from apps.llm import money
from apps.llm.calling import trial_call
from apps.llm.models import Model, Provider
from apps.llm.providers import connections, listings, outages
from apps.llm.providers.connections import Connection
from apps.llm.wire import listing
from apps.llm.wire.faults import BrokenTLS

TYPED_FIGURES = (
    *("input_price", "cached_price", "output_price"),
    *("context_tokens", "output_tokens", "uses_tools", "sees_images"),
)


def _unsaved(workspace_id: int, connection: Connection) -> Provider:
    return Provider(workspace_id=workspace_id, name=connection.kind, kind=connection.kind, url=connection.url)


def _key(provider: Provider) -> str:
    try:
        return provider.key
    except Failure as failure:
        raise Refusal(str(failure), "key") from None


def _listing(provider: Provider, key: str) -> list[Model]:
    release_connection()
    try:
        return listing.fetch(provider, key)
    except Failure as failure:
        raise trial_call.refusal(failure, provider) from None


def _store(
    workspace_id: int, connection: Connection, provider: Provider | None, guard: Callable[[], None] = lambda: None
) -> Provider:
    """A rejected key or broken TLS is refused. A server that is down, or that has no listing, is still stored."""
    tried = _unsaved(workspace_id, connection)
    release_connection()
    try:
        listed = listing.fetch(tried, connection.key)
    except Failure as failure:
        refusal = trial_call.refusal(failure, tried)
        if refusal.field == "key" or isinstance(failure, BrokenTLS):
            raise refusal from None
        listed = None
    with connections.changing(workspace_id):
        guard()
        provider = connections.store(workspace_id, connection, provider)
    if listed is not None:
        listings.keep(provider, listed)
    return provider


def add(user: User, workspace: Workspace, *, kind: str, url: str = "", key: str = "") -> Provider:
    access.require(user, workspace.pk, MemberRole.OWNER)
    connection = connections.read(kind, url, key)
    if same := workspace.providers.filter(kind=connection.kind, url=connection.url).first():
        raise Conflict(f"That provider is already here, as {same}. Open it to replace its key.", "kind")
    return _store(workspace.pk, connection, None)


def change(
    user: User, provider: Provider, *, url: str = "", key: str = "", guard: Callable[[], None] = lambda: None
) -> Provider:
    """What is blank stays. A stored key is never sent to another address. `guard` may refuse, under the lock."""
    access.require(user, provider.workspace_id, MemberRole.OWNER)
    url, key = connections.read_url(provider.kind, url.strip() or provider.url), connections.read_key(key)
    if provider.credential and not key and url != provider.url:
        raise Refusal("The stored key goes only to the address that it was given for. Enter the key again.", "key")
    return _store(provider.workspace_id, connections.read(provider.kind, url, key or _key(provider)), provider, guard)


def remove(user: User, provider: Provider) -> None:
    """Whatever used its models goes back to the next model that applies, or waits for one."""
    access.require(user, provider.workspace_id, MemberRole.OWNER)
    with connections.changing(provider.workspace_id):
        outages.lift(provider)
        provider.delete()
        if provider.credential:
            provider.credential.delete()


def refresh(user: User, provider: Provider) -> int:
    access.require(user, provider.workspace_id, MemberRole.MAINTAINER)
    listed = _listing(provider, _key(provider))
    listings.keep(provider, listed)
    return len(listed)


def add_model(user: User, provider: Provider, name: str) -> Model:
    access.require(user, provider.workspace_id, MemberRole.MAINTAINER)
    return provider.offered.get_or_create(name=connections.read_model_name(name, provider.name))[0]


def _tokens(text: str, field: str) -> int | None:
    if not (text := re.sub(r"[\s,_]", "", text.lower())):
        return None
    if typed := re.fullmatch(r"(\d{1,9}(?:\.\d{1,3}(?=[km]))?)([km]?)", text):
        tokens = int(Decimal(typed[1]) * {"": 1, "k": 1000, "m": 1_000_000}[typed[2]])
        if 1000 <= tokens <= 100_000_000:
            return tokens
    size = field.removesuffix("_tokens")
    raise Refusal(f"Type the {size} size in tokens, from 1k to 100M, such as 128000 or 128k.", field)


def describe(user: User, model: Model, **figures: str) -> None:
    """Sets those of the model's figures that are given, as typed. Blank is unknown."""
    access.require(user, model.provider.workspace_id, MemberRole.MAINTAINER)
    for name, text in figures.items():
        before = getattr(model, name)
        if name.endswith("_price"):
            setattr(model, name, money.read(text, name))
        elif name.endswith("_tokens"):
            setattr(model, name, before if before and text == str(before) else _tokens(text, name))
        else:
            setattr(model, name, {"true": True, "false": False}.get(text.lower()))
        if (value := getattr(model, name)) != before:
            model.edited = sorted({*model.edited} - {name} if value is None else {*model.edited, name})
    if (model.input_price is None) != (model.output_price is None):
        missing = "input_price" if model.input_price is None else "output_price"
        raise Refusal("Give both the input and the output price, or neither.", missing)
    model.save()


def test(user: User, model: Model) -> trial_call.Trial:
    access.require(user, model.provider.workspace_id, MemberRole.MAINTAINER)
    return _learn(model, trial_call.run(model, _key(model.provider)))


def _learn(model: Model, trial: trial_call.Trial) -> trial_call.Trial:
    with transaction.atomic():
        outages.lift(model.provider)
        if trial.called_tool:
            Model.objects.filter(pk=model.pk).update(uses_tools=True)
    return trial


def browse(user: User, workspace: Workspace, *, kind: str, url: str, key: str) -> list[Model]:
    """The models behind a connection that is not stored."""
    access.require(user, workspace.pk, MemberRole.OWNER)
    connection = connections.read(kind, url, key)
    return _listing(_unsaved(workspace.pk, connection), connection.key)


def try_out(
    user: User, workspace: Workspace, *, kind: str, url: str, key: str, model: str, effort: str = ""
) -> trial_call.Trial:
    """Tests a connection that is not stored."""
    access.require(user, workspace.pk, MemberRole.OWNER)
    connection = connections.read(kind, url, key)
    name, effort = connections.read_model_name(model, connection.kind), connections.read_effort(effort)
    tried, listed = Model(provider=_unsaved(workspace.pk, connection), name=name), []
    with suppress(Refusal):
        listed = _listing(tried.provider, connection.key)
    if source := listings.match(name, listed):
        tried = source
        tried.name = name
    try:
        return trial_call.run(tried, connection.key, effort)
    except Refusal as refusal:
        if refusal.field == "model" and listed and not source:
            raise Refusal(listings.complaint(tried, listed), "model") from None
        raise


def connect(
    user: User, workspace: Workspace, *, kind: str, url: str, key: str, model: str, effort: str = ""
) -> trial_call.Trial:
    """Makes a model the workspace's, once it has answered."""
    trial = try_out(user, workspace, kind=kind, url=url, key=key, model=model, effort=effort)
    connection = connections.read(kind, url, key)
    connected = connections.connect(workspace.pk, connection, trial.model, effort=connections.read_effort(effort))
    with suppress(Refusal):
        listings.keep(connected.provider, _listing(connected.provider, connection.key))
    return _learn(connected, trial)
