"""From what a person typed to a repository, through the workspace's connection to its host if there is one."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from urllib.parse import urlsplit

from apps.core.failures import InfraFailure
from apps.core.refusals import Refusal
from apps.core.text import one_line, typed
from apps.onboarding.repository_facts import Found
from apps.repos import addresses, locations
from apps.repos.hosts import connections, links
from apps.repos.hosts.interface import RemoteRepository
from apps.repos.models import Connection
from apps.repos.source import Source

_WITHOUT_SCHEME = re.compile(r"[\w-]+(\.[\w-]+)+(:\d+)?/[^/\s]+/\S+")


@contextmanager
def asking(field: str = "") -> Iterator[None]:
    """Turns a host's failure into a refusal with its message, for a person who waits for the answer."""
    try:
        yield
    except InfraFailure as failure:
        raise Refusal(str(failure), field) from failure


def url_in(text: str) -> str:
    """The text as a URL, or blank if it is none. Refuses one that holds a password."""
    text = typed(text, "repository", limit=2000).strip("'\"")
    if text.lower().startswith("file://") or os.path.lexists(os.path.expanduser(text)):  # noqa: PTH111
        return ""
    url = f"https://{text}" if _WITHOUT_SCHEME.fullmatch(text) else text
    return addresses.shown(url) if addresses.is_url(url) and addresses.meanings(url) else ""


def site_of(url: str) -> str:
    """The address of the URL's host, without any path, since a sub-path cannot be told from a GitLab group."""
    return links.base_url(Connection.Kind.GITLAB, url)


def public_kind(url: str) -> str:
    """The kind of a host that is known by its name alone, such as github.com."""
    return next((kind for kind, site in links.PUBLIC.items() if site_of(url) == site), "")


def connections_for(workspace_id: int, url: str) -> list[Connection]:
    """The connections to the URL's host, oldest first. An ssh address has its own port, so only the name counts."""

    def serves(connection: Connection) -> bool:
        theirs, ours = urlsplit(site_of(url)), urlsplit(connection.url)
        return theirs.hostname == ours.hostname and (theirs.port == ours.port or not url.lower().startswith("http"))

    return [one for one in Connection.objects.filter(workspace=workspace_id).order_by("pk") if serves(one)]


def anywhere(workspace_id: int, text: str) -> Found:
    """Finds the repository on this machine or on its host, by the first account that can push to it."""
    url = url_in(text)
    if not (candidates := connections_for(workspace_id, url) if url else []):
        return find(None, url or text)
    for connection in candidates if candidates[1:] else ():
        with suppress(Refusal):
            if (found := find(connection, url)).can_push:
                return found
    return find(candidates[0], url)


def find(connection: Connection | None, text: str) -> Found:
    if not connection:
        return Found(**asdict(locations.inspect(text)))
    with asking("repository"):
        return described(connection, connections.locate(connection, text))


def described(connection: Connection, remote: RemoteRepository) -> Found:
    # A host notices a first push only a while after git has it.
    empty = remote.empty and not branches(Source.on(connection, remote.clone_url))
    return Found(
        location=remote.clone_url,
        name=remote.path.rpartition("/")[2][:100],
        default_branch=remote.default_branch or "main",
        empty=empty,
        connection=connection.pk,
        path=remote.path,
        web_url=remote.web_url,
        can_push=remote.can_push,
        can_administer=remote.can_administer,
    )


def source_of(location: str, connection_id: int | None) -> Source:
    return Source.on(Connection.objects.filter(pk=connection_id or 0).first(), location)


def branches(source: Source) -> list[str]:
    listing = source.reach("/", "ls-remote", ["--heads"], seconds=locations.ANSWER_SECONDS)
    return re.findall(r"\trefs/heads/(.+)", listing.text)


def target(source: Source, text: str) -> str:
    """The branch that a person named for pull requests. Blank stays blank, for the default branch."""
    if not (name := typed(text, "target", limit=255)):
        return ""
    with asking("target"):
        known = branches(source)
    for candidate in (name, name.removeprefix("refs/heads/"), name.removeprefix("origin/")):
        if candidate in known:
            return candidate
    raise Refusal(f"The repository has no branch {one_line(name)}. Check its name, or push it first.", "target")
