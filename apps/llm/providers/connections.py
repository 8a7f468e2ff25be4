"""Reading a provider's address, key and model name as people really type them, and storing them."""

import re
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from itertools import count
from urllib.parse import urlsplit

from pydantic import HttpUrl, TypeAdapter

from apps.accounts.models import Credential
from apps.core import schedule
from apps.core.locks import locked
from apps.core.refusals import Refusal
from apps.core.text import pasted
from apps.llm.models import Assignment, Effort, Model, Provider
from apps.llm.providers import choice, outages
from apps.llm.vendors import VENDORS

_WEB_ADDRESS = TypeAdapter(HttpUrl)
_ROUTE = re.compile(r"/(chat/completions|completions|responses|messages|models|api/chat|api/generate)$")
_LOCAL = re.compile(r"(localhost|[\d.]+|\[.*\]|[^./]+|[^/]+\.(local|internal))(:\d+)?(/|$)")


@dataclass(frozen=True)
class Connection:
    kind: str
    url: str
    key: str = field(repr=False)


def read_kind(text: str) -> str:
    if (kind := pasted(text, "kind", limit=100).lower()) not in VENDORS:
        raise Refusal(f"Brabo does not know that provider. Use one of: {', '.join(VENDORS)}.", "kind")
    return kind


def _is_web_address(text: str) -> bool:
    try:
        _WEB_ADDRESS.validate_python(text)
        has_host = bool((urlsplit(text).hostname or "").encode("idna"))
    except ValueError:
        return False
    return has_host and bool(re.fullmatch("[!-~]+", text))


def read_url(kind: str, text: str) -> str:
    vendor = VENDORS[kind]
    text = pasted(text, "url", limit=500) or vendor.url
    if not text:
        raise Refusal("The address is blank. Type the server's, such as http://127.0.0.1:8080/v1.", "url")
    if "://" not in text:
        text = f"{'http' if _LOCAL.match(text) else 'https'}://{text}"
    if not _is_web_address(text):
        raise Refusal("The address is not a web address. Type one such as http://127.0.0.1:8080/v1.", "url")
    parts = urlsplit(text)
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise Refusal("The address holds a password or a query. Leave that out, and give the key as the key.", "url")
    path = _ROUTE.sub("", parts.path.rstrip("/"))
    url = f"{parts.scheme}://{parts.netloc.lower()}{path}"
    if vendor.url.startswith(url + "/"):
        return vendor.url
    return f"{url}/v1" if not path or (vendor.protocol == "anthropic" and not path.endswith("/v1")) else url


def read_key(text: str) -> str:
    key = pasted(text, "key", limit=4000).removeprefix("Bearer ").strip()
    if not re.fullmatch("[!-~]*", key):
        raise Refusal("The key holds a space, a line break or a special character. Copy it again, whole.", "key")
    return key


def read_model_name(text: str, provider: str) -> str:
    """Reads a model's name, given alone or as its whole label."""
    name = pasted(text, "model", limit=200).removeprefix(f"{provider}:").strip()
    if not name or not name.isprintable():
        raise Refusal("Type the model's name on one line, as the provider spells it.", "model")
    return name


def read_effort(text: str, field: str = "effort") -> str:
    """Reads a typed effort. Blank is the default."""
    effort = pasted(text, "effort", limit=100).lower()
    if effort not in ("", "default", *Effort.values):
        raise Refusal(f"The effort must be one of: {', '.join(Effort.values)}. Leave it blank for the default.", field)
    return "" if effort == "default" else effort


def read(kind: str, url: str, key: str) -> Connection:
    kind = read_kind(kind)
    connection, vendor = Connection(kind, read_url(kind, url), read_key(key)), VENDORS[kind]
    if vendor.needs_key and connection.url == vendor.url and not connection.key:
        raise Refusal(f"{vendor.title} needs an API key. Create one in your account there, and paste it.", "key")
    return connection


def changing(workspace_id: int) -> AbstractContextManager[None]:
    """A transaction in which nobody else changes the workspace's models or budgets."""
    return locked(f"model-settings:{workspace_id}")


def store(workspace_id: int, connection: Connection, provider: Provider | None = None) -> Provider:
    """Changes the given provider, or else the one at that address, or else adds one."""
    with changing(workspace_id):
        known = Provider.objects.filter(workspace_id=workspace_id)
        provider = provider or known.filter(kind=connection.kind, url=connection.url).first()
        if not provider:
            taken = set(known.values_list("name", flat=True))
            names = (connection.kind if n == 1 else f"{connection.kind}-{n}" for n in count(1))
            name = next(name for name in names if name not in taken)
            provider = Provider(workspace_id=workspace_id, kind=connection.kind, name=name)
        old, provider.url, provider.listed_at = provider.credential, connection.url, None
        provider.credential = Credential.store(workspace_id, provider.name, connection.key) if connection.key else None
        provider.save()
        if old:
            old.delete()
        outages.lift(provider)
        return provider


def assign(workspace_id: int, target: str, model: Model | None, effort: str = "") -> None:
    with changing(workspace_id):
        if model:
            chosen = {"model": model, "effort": effort}
            Assignment.objects.update_or_create(workspace_id=workspace_id, target=target, defaults=chosen)
        else:
            Assignment.objects.filter(workspace_id=workspace_id, target=target).delete()
        schedule.announce(choice.topic(workspace_id))


def connect(
    workspace_id: int, connection: Connection, name: str, provider: Provider | None = None, *, effort: str = ""
) -> Model:
    """Makes the model the workspace's."""
    with changing(workspace_id):
        model = store(workspace_id, connection, provider).offered.get_or_create(name=name)[0]
        assign(workspace_id, choice.WORKSPACE, model, effort)
        return model
