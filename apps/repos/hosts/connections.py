"""A workspace's accounts on git hosts, and the way from a project to its host."""

import re
from collections.abc import Callable

from apps.accounts import access
from apps.accounts.models import Credential, MemberRole, User
from apps.core.locks import locked
from apps.core.refusals import Refusal
from apps.core.text import ZERO_WIDTH, typed
from apps.repos.hosts import links
from apps.repos.hosts.gitea import Gitea
from apps.repos.hosts.github import GitHub
from apps.repos.hosts.gitlab import GitLab
from apps.repos.hosts.http import Rejected
from apps.repos.hosts.interface import GitHost, HostBusy, HostFailure, RemoteRepository, Server
from apps.repos.models import Connection, Repository

SERVERS: dict[str, Callable[[str, str], Server]] = {"github": GitHub, "gitlab": GitLab, "gitea": Gitea}


def connect(user: User, workspace_id: int, kind: str, url: str, token: str) -> Connection:
    """Tests the token first. For a host and an account that are connected already, it replaces the earlier one."""
    access.require(user, workspace_id, MemberRole.OWNER)
    kind = _read_kind(kind)
    url, token = links.host_url(kind, url), _read_token(token)
    login, email = _test(kind, url, token)
    with locked(f"connections:{workspace_id}"):
        identity = {"workspace_id": workspace_id, "kind": kind, "url": url, "login": login}
        connection = Connection.objects.filter(**identity).first() or Connection(**identity)
        earlier, connection.no_reply_email = connection.credential_id, email
        connection.credential = Credential.store(workspace_id, str(connection)[:200], token)
        connection.save()
        Credential.objects.filter(pk=earlier).delete()
    return connection


def server(connection: Connection) -> Server:
    return SERVERS[connection.kind](connection.url, connection.token())


def of(project_id: int) -> GitHost | None:
    """The project's host. None for a local repository or a plain git URL."""
    repository = Repository.objects.select_related("connection").filter(project_id=project_id).first()
    return server(repository.connection).host(repository.path) if repository and repository.connection else None


def locate(connection: Connection, text: str) -> RemoteRepository:
    paths = links.paths(connection, text)
    try:
        if found := next(filter(None, map(server(connection).find, paths)), None):
            return found
    except (HostFailure, HostBusy) as error:
        raise Refusal(str(error), "repository") from error
    raise Refusal(
        f"{connection.url} shows no repository {paths[-1]} to {connection.login}. "
        "Check the name, and that the account and its token have access to it.",
        "repository",
    )


def _read_kind(text: str) -> str:
    kind = text.strip().lower().replace("forgejo", "gitea")
    if kind not in Connection.Kind.values:
        raise Refusal("Choose the kind of host: github, gitlab or gitea (which is also for Forgejo).", "kind")
    return kind


def _read_token(text: str) -> str:
    token = re.sub(rf"[\s{ZERO_WIDTH}]", "", typed(text, "token", limit=1000)).strip("'\"")
    if not token:
        raise Refusal("The token is blank. Create an access token on the host, and paste it.", "token")
    if not re.fullmatch("[!-~]+", token):
        raise Refusal("The token holds characters that no token has. Copy it from the host again.", "token")
    return token


def _test(kind: str, url: str, token: str) -> tuple[str, str]:
    """The account's login and its no-reply address."""
    title = Connection.Kind(kind).label
    elsewhere = Refusal(f"No {title} answers at {url}. Type the address of its front page, or choose its kind.", "url")
    try:
        host = SERVERS[kind](url, token)
        account = host.account()
        email = "" if account.missing else host.no_reply_email()
    except Rejected as error:
        if error.status == 401:
            cure = f"It is wrong, expired or revoked ({error.said}). Copy it again, or create a new one."
            raise Refusal(f"{title} at {url} does not accept the token. {cure}", "token") from None
        raise (Refusal(str(error), "token") if error.status == 403 else elsewhere) from None
    except HostBusy as error:
        raise Refusal(f"{error} Check the address, or try again later.", "url") from None
    except HostFailure as error:
        raise Refusal(str(error), "url") from None
    except (KeyError, TypeError):
        raise elsewhere from None
    if account.missing:
        lacks = "; ".join(account.missing)
        raise Refusal(f"The token lacks these permissions: {lacks}. Create one that has them, and paste it.", "token")
    return account.login, email
