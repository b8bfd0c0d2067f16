"""API tokens: their page, whom a request's token stands for, and the reference in which to try one."""

import secrets
from datetime import timedelta
from typing import cast

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from annotation.models import ApiToken
from annotation.models.tokens import digest_of

# A job that polls should not take the database's write lock with every request.
_NOTE_USE_EVERY = timedelta(minutes=1)
# Swagger UI's style sheet holds its icons as data: addresses.
_REFERENCE_POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)


def make_token(user: User, name: str) -> str:
    """The secret, which cannot be read again."""
    secret = f"ew_{secrets.token_hex(20)}"
    ApiToken.objects.create(user=user, name=name, digest=digest_of(secret), ending=secret[-4:])
    return secret


class BearerAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, ApiToken]:
        found = ApiToken.objects.filter(digest=digest_of(key), user__is_active=True)
        token, now = found.select_related("user").first(), timezone.now()
        if token is None:
            raise AuthenticationFailed("This token is unknown or revoked. Make one on the API tokens page.")
        if token.used_at is None or now - token.used_at > _NOTE_USE_EVERY:
            ApiToken.objects.filter(pk=token.pk).update(used_at=now)
        return token.user, token


class _NameForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="What will use it, such as the training cluster.")


class _RevokeForm(forms.Form):
    revoke = forms.IntegerField()


@never_cache
@login_required
def tokens(request: HttpRequest) -> HttpResponse:
    user, revoking = cast(User, request.user), _RevokeForm(request.POST)
    owned = ApiToken.objects.filter(user=user)
    if revoking.is_valid():
        if owned.filter(pk=revoking.cleaned_data["revoke"]).delete()[0]:
            messages.success(request, "The token is revoked.")
        return redirect("api_tokens")
    form, secret = _NameForm(request.POST or None), ""
    if form.is_valid():
        # Shown in this reply: after a redirect it would have had to be stored.
        form, secret = _NameForm(), make_token(user, form.cleaned_data["name"])
    context = {"form": form, "secret": secret, "tokens": owned}
    return render(request, "api/tokens.html", context)


@require_GET
def reference(request: HttpRequest) -> HttpResponse:
    response = render(request, "api/reference.html")
    response["Content-Security-Policy"] = _REFERENCE_POLICY
    return response
