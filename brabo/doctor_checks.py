"""What `brabo doctor` looks at. A check returns what it saw, or raises a finding with its cure."""

import os
import re
import secrets
import shutil
import ssl
import subprocess
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from apps.core import tls
from apps.core.failures import Failure, InfraFailure
from apps.sandbox import availability
from brabo import addresses, boot, connections
from brabo.client.terminal import tell
from brabo.home import Home
from brabo.supervisor import presence

if TYPE_CHECKING:
    import httpx2

    from apps.llm.models import Model, Provider

OLDEST_GIT = (2, 39)
LISTING_SECONDS = 5
LEAST_FREE_BYTES = 2_000_000_000
ASLEEP = "embedded; starts with `brabo up`"
NO_MODEL = (
    "No model is connected. Connect one in the browser, under Settings, or start Brabo with BRABO_MODEL"
    " (as provider:name) and, where it needs them, BRABO_MODEL_KEY and BRABO_MODEL_URL."
)


def git() -> str:
    cure = "Install git {}.{} or later.".format(*OLDEST_GIT)
    if not shutil.which("git"):
        raise InfraFailure(f"git is not on PATH. {cure}")
    said = subprocess.run(["git", "version"], capture_output=True, text=True).stdout.strip()
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < OLDEST_GIT:
        raise InfraFailure(f"{said or 'This git'} is too old. {cure}")
    return said


def sandbox() -> str:
    found = availability.probe(tell)
    if not found.ok:
        raise InfraFailure(found.problem)
    _load_django()
    from apps.sandbox.bubblewrap import try_command

    try_command(found.program)
    return f"{found.program}, {'with overlays' if found.overlays else 'without overlays, so checkouts are copied'}"


def _load_django() -> None:
    """Loads Django without leaving a secret key behind, which a backup or restore would take for the real one."""
    if not (Home.current().path / "secret-key").exists():
        os.environ.setdefault("BRABO_SECRET_KEY", secrets.token_urlsafe(48))
    boot.load_django(pooled=False)


def toolchains() -> str:
    _load_django()
    from apps.sandbox.toolchains import QUESTIONS, find

    path = os.pathsep.join(find().path)
    return "agents can use " + ", ".join(one.program for one in QUESTIONS if shutil.which(one.program, path=path))


def data_folder() -> str:
    home = Home.current()
    found = presence.find(home)
    return f"{home.path}, {f'in use by Brabo at {found.url}' if found else 'not in use'}"


def disk() -> str:
    free = shutil.disk_usage(Home.current().path).free
    if free < LEAST_FREE_BYTES:
        raise InfraFailure(f"Only {free / 1e9:.1f} GB is free. Free some space, or move BRABO_HOME to a larger disk.")
    return f"{free / 1e9:.0f} GB free"


def database() -> str:
    home = Home.current()
    if home.embeds_database and not presence.find(home):
        return ASLEEP
    with connections.database(home) as server:
        return f"PostgreSQL {server.info.server_version // 10_000}"


def redis() -> str:
    home = Home.current()
    if home.embeds_redis and not presence.find(home):
        return ASLEEP
    connections.check_redis(home)
    return "answers"


def model() -> str:
    """Asks the providers for their lists but calls no model, so it costs nothing."""
    home = Home.current()
    _load_django()
    from apps.accounts import access
    from apps.llm.models import Model, Provider
    from apps.llm.providers import choice, listings, starting_model

    if presence.find(home):
        connections.check_database(home)
        workspace = access.workspace_of(access.first_owner()).pk
        if not choice.has_model(workspace):
            raise InfraFailure(NO_MODEL)
        notes = [_check_listing(one, one.key, partial(listings.unlisted, one)) for one in listings.providers_in_use()]
        return ", ".join(sorted({one.label for one in choice.assigned(workspace).values()})) + "".join(notes)
    if found := starting_model.read_environment():
        to = found.connection
        named = Model(provider=Provider(name=to.kind, kind=to.kind, url=to.url), name=found.name)
        note = _check_listing(named.provider, to.key, lambda listed: [listings.complaint(named, listed)])
        return f"{os.environ['BRABO_MODEL']}, from BRABO_MODEL{note}"
    if home.embeds_database and not (home.path / "postgres").exists():
        raise InfraFailure(NO_MODEL)
    return "not checked while Brabo is stopped"


def _check_listing(provider: "Provider", key: str, complaints: "Callable[[list[Model]], list[str]]") -> str:
    """Checks models against the provider's list. With no list it gives a note, as some servers work without one."""
    from apps.llm.wire import listing

    try:
        listed = listing.fetch(provider, key, LISTING_SECONDS)
    except Failure as failure:
        return f"; {provider} gave no list to check the name in: {failure}"
    if said := " ".join(complaints(listed)):
        raise InfraFailure(said)
    return ""


def previews() -> str:
    """Asks for a preview that does not exist. Brabo's own answer proves the DNS name, the certificate and the proxy."""
    domain, public = addresses.preview_domain(), addresses.public()
    if not domain:
        return "off; BRABO_PREVIEW_DOMAIN switches them on"
    if domain == "localhost" or not public:
        return "under localhost, for a browser on this machine"
    if isinstance(_ask(f"{public}/healthz"), str):
        return f"under {domain}; not tried, since {public} does not answer from here"
    address = str(replace(public, host=f"doctor.{domain}"))
    answer = _ask(address)
    if isinstance(answer, str) or "Brabo-Preview" not in answer.headers:
        cause = answer if isinstance(answer, str) else f"something else answers {answer.status_code}"
        raise InfraFailure(
            f"{address} does not lead to Brabo's previews ({cause}). *.{domain} needs a DNS record and a certificate, "
            "the proxy must pass it on with its Host header, and the web server needs BRABO_PREVIEW_DOMAIN too."
        )
    return f"under {domain}"


def _ask(address: str) -> "httpx2.Response | str":
    """The answer, or why there is none."""
    import httpx2

    try:
        return httpx2.get(address, timeout=LISTING_SECONDS, trust_env=False, verify=ssl.create_default_context())
    except httpx2.TransportError as error:
        return f"it {fault[0]}" if (fault := tls.fault(error)) else tls.plain(error) or "it does not answer"


CHECKS: list[Callable[[], str]] = [git, sandbox, toolchains, data_folder, disk, database, redis, model, previews]
