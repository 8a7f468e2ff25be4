"""Ways in, given to whoever can read the data folder. Unless Django is loaded, a call loads only its accounts."""

from datetime import timedelta

from brabo import boot, connections
from brabo.home import Home

LINK_LIFETIME = timedelta(days=1)


def api_token(name: str) -> str:
    return _issue("api", name, None)


def editor_token(name: str) -> str:
    return _issue("editor", name, None)


def sign_in_path(username: str = "") -> str:
    """The path of a new sign-in link, for the first owner unless someone else is named."""
    return f"/sign-in/{_issue('sign_in', '', LINK_LIFETIME, username)}/"


def _issue(purpose: str, name: str, lifetime: timedelta | None, username: str = "") -> str:
    connections.check_database(Home.current())
    boot.load_django(pooled=False, settings="brabo.account_settings")
    from django.db import ProgrammingError

    from apps.accounts import access, tokens
    from apps.accounts.models import Token
    from apps.core.failures import InfraFailure

    try:
        user = access.named(username) if username else access.first_owner()
        return tokens.issue(user, Token.Purpose(purpose), name=name, lifetime=lifetime)
    except ProgrammingError as error:
        raise InfraFailure("The database is not set up yet. Run `brabo up`, and wait until it is ready.") from error
