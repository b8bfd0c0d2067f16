"""API tokens: making one, and finding the user whom a request's token stands for."""

import hashlib
import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.utils import timezone
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from annotation.models import ApiToken

# A job that polls should not take the database's write lock with every request.
_NOTE_USE_EVERY = timedelta(minutes=1)


def make_token(user: User, name: str) -> str:
    """The secret, which cannot be read again."""
    secret = f"ew_{secrets.token_hex(20)}"
    ApiToken.objects.create(user=user, name=name, digest=_digest(secret), ending=secret[-4:])
    return secret


class BearerAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, ApiToken]:
        found = ApiToken.objects.filter(digest=_digest(key), user__is_active=True)
        token, now = found.select_related("user").first(), timezone.now()
        if token is None:
            raise AuthenticationFailed("This token is unknown or revoked. Make one on the API tokens page.")
        if token.used_at is None or now - token.used_at > _NOTE_USE_EVERY:
            ApiToken.objects.filter(pk=token.pk).update(used_at=now)
        return token.user, token


def _digest(secret: str) -> str:
    # 160 random bits cannot be guessed, so they need no slow or salted hash.
    return hashlib.sha256(secret.encode()).hexdigest()
