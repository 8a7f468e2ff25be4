"""Who gets in through the identity provider: someone who connected their account, or who holds an invitation.

An email address proves nothing here, since Brabo does not verify its members' and many providers do not either.
"""

import hashlib
import logging
from typing import Any

from allauth.account.adapter import get_adapter as account_adapter
from allauth.account.utils import get_next_redirect_url
from allauth.core import ratelimit
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialApp, SocialLogin
from allauth.socialaccount.providers.base import AuthProcess
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from django.conf import settings
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from requests import RequestException

from apps.accounts.models import SSO_PROVIDER
from apps.core.locks import release_connection
from apps.core.refusals import Conflict, Forbidden, Refusal
from apps.members import members

log = logging.getLogger(__name__)


class Provider(OpenIDConnectProvider):  # type: ignore[misc]
    def extract_uid(self, data: dict[str, Any]) -> str:
        """Hashes issuer and subject: a subject is unique only at its issuer, and BRABO_OIDC_URL may change."""
        return hashlib.sha256(f"{self.server_url} {super().extract_uid(data)}".encode()).hexdigest()


class Adapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def get_provider(self, request: HttpRequest, provider: str, client_id: str | None = None) -> Provider:
        return Provider(
            request, app=SocialApp(provider=Provider.id, provider_id=SSO_PROVIDER, **(settings.BRABO_OIDC or {}))
        )

    def get_requests_session(self) -> Any:
        release_connection()
        return super().get_requests_session()

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        if sociallogin.is_existing and not sociallogin.user.is_active:
            raise Forbidden("This account is switched off.")
        if sociallogin.is_existing or sociallogin.state["process"] == AuthProcess.CONNECT:
            return
        if not (invitation_id := sociallogin.state.get("data")):
            raise Forbidden(
                "Brabo does not know this account. Ask an owner for an invitation. If you are a member, "
                "sign in with your password and connect it under Settings → Account."
            )
        user, accounts = sociallogin.user, account_adapter(request)
        user.first_name, user.last_name = user.get_full_name()[:150], ""
        user.username = accounts.generate_unique_username([user.username, user.email, user.first_name, "member"])
        with transaction.atomic():
            members.accept(user, invitation_id)
            sociallogin.save(request, connect=True)
        sociallogin.state["next"] = reverse("home")

    def get_connect_redirect_url(self, request: HttpRequest, socialaccount: Any) -> str:
        return reverse("account-settings")

    def on_authentication_error(self, request: HttpRequest, provider: Provider, **details: Any) -> None:
        if error := details["exception"]:
            log.warning("Single sign-on failed: %s", error)
            raise Refusal("The identity provider's answer could not be used. logs/web.log in the data folder says why.")
        raise Refusal("The sign-in was cancelled or refused, or it began in another browser. Start it again.")


def start(request: HttpRequest) -> HttpResponse:
    """Sends the browser to the provider. The invitation stays in the session, and never travels there."""
    if not ratelimit.consume(request, action="single_sign_on"):
        raise Refusal("There have been too many attempts. Wait a minute, then try again.")
    connects = request.user.is_authenticated and request.POST.get("process") == AuthProcess.CONNECT
    invitation = members.invitation_of(secret) if (secret := request.POST.get("invitation")) else None
    if secret and not invitation:
        raise Conflict(members.SPENT)
    try:
        response: HttpResponse = (
            Adapter(request)
            .get_provider(request, SSO_PROVIDER)
            .redirect(
                request,
                AuthProcess.CONNECT if connects else AuthProcess.LOGIN,
                next_url=get_next_redirect_url(request),
                data=invitation and invitation.pk,
            )
        )
    except (RequestException, KeyError) as error:
        log.warning("The identity provider's configuration could not be read: %r", error)
        raise Refusal("The identity provider does not answer as one. Try again, or check BRABO_OIDC_URL.") from None
    return response
