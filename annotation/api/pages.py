"""The API's two web pages: a user's tokens, and the reference."""

from typing import cast

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from annotation.api.tokens import make_token
from annotation.models import ApiToken

# Swagger UI's style sheet holds its icons as data: addresses.
_REFERENCE_POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)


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
