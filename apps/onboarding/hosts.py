"""Looking after the workspace's connections to git hosts."""

from django.db import transaction

from apps.accounts import access
from apps.accounts.models import MemberRole, User
from apps.core.refusals import Conflict, Refusal
from apps.onboarding import locate
from apps.repos import names
from apps.repos.hosts import connections
from apps.repos.hosts.interface import Account
from apps.repos.models import Connection


def add(user: User, workspace_id: int, kind: str, url: str, token: str) -> Connection:
    if kind == Connection.Kind.GITEA and not url.strip():
        raise Refusal("Type the address of your Gitea or Forgejo, such as https://git.example.com.", "url")
    return connections.connect(user, workspace_id, kind, url, token)


def test(user: User, connection: Connection, field: str = "") -> Account:
    access.require(user, connection.workspace_id, MemberRole.MAINTAINER)
    with locate.asking(field):
        account = connections.server(connection).account()
    if account.missing:
        raise Refusal(f"The token lacks these permissions: {'; '.join(account.missing)}. Replace it.", field)
    return account


def replace_token(user: User, connection: Connection, token: str) -> Connection:
    """Stores the new token. If it is another account's, such as a bot's, the projects move to that account."""
    new = connections.connect(user, connection.workspace_id, connection.kind, connection.url, token)
    if new.pk != connection.pk:
        with transaction.atomic():
            connection.repositories.update(connection=new)
            remove(user, connection)
    return new


def remove(user: User, connection: Connection) -> None:
    access.require(user, connection.workspace_id, MemberRole.OWNER)
    if used := list(connection.repositories.values_list("project__name", flat=True)):
        raise Conflict(f"This connection is in use by {names.listed(used)}. Replace its token instead.")
    with transaction.atomic():
        credential = connection.credential
        connection.delete()
        credential.delete()
