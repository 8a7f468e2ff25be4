"""Issuing and checking API tokens and one-time sign-in links."""

import hashlib
import secrets
from datetime import timedelta

from django.utils import timezone

from apps.accounts.models import Membership, Token, User


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def new_secret() -> str:
    return "brabo_" + secrets.token_urlsafe(32)


def issue(
    user: User,
    purpose: Token.Purpose,
    *,
    name: str = "",
    lifetime: timedelta | None = None,
    membership: Membership | None = None,
) -> str:
    secret = new_secret()
    expires_at = timezone.now() + lifetime if lifetime else None
    Token.objects.create(
        user=user, purpose=purpose, name=name, digest=digest(secret), expires_at=expires_at, membership=membership
    )
    return secret


def find(secret: str, *purposes: Token.Purpose) -> Token | None:
    """The token, if it is in force for one of these purposes."""
    for token in Token.objects.select_related("user", "membership").filter(digest=digest(secret)):
        has_expired = token.expires_at and token.expires_at <= timezone.now()
        if token.purpose in purposes and token.user.is_active and not has_expired:
            return token
    return None


def redeem(secret: str) -> User | None:
    """Uses up a sign-in link. Of two requests at once, only one deletes the row."""
    token = find(secret, Token.Purpose.SIGN_IN)
    return token.user if token and token.delete()[0] else None
