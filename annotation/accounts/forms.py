from datetime import timedelta
from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm, UserCreationForm
from django.contrib.auth.models import User

from annotation import throttle
from annotation.models import Membership

THROTTLED = "throttled"
_LOGIN_MINUTES = 15
_PASSWORD_HELP = "At least 8 characters, and not a common password."


class LoginForm(AuthenticationForm):
    def clean(self) -> dict[str, Any]:
        if self.errors or self.request is None:
            return self.cleaned_data
        limits = {
            f"login from {throttle.client_address(self.request)}": settings.LOGINS_PER_ADDRESS,
            f"login as {self.cleaned_data['username']}": settings.LOGINS_PER_ACCOUNT,
        }
        counted = []
        for name, limit in limits.items():
            if throttle.allow(name, limit=limit, window=timedelta(minutes=_LOGIN_MINUTES)):
                counted.append(name)
            else:
                break
        # A wrong password raises here, and so is the only attempt that stays counted.
        cleaned = super().clean() if len(counted) == len(limits) else None
        for name in counted:
            throttle.refund(name)
        if cleaned is None:
            message = f"Too many failed logins. Try again in {_LOGIN_MINUTES} minutes."
            raise forms.ValidationError(message, THROTTLED)
        return cleaned


class AccountForm(UserCreationForm[User]):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["password1"].help_text = _PASSWORD_HELP


class PasswordForm(PasswordChangeForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["new_password1"].help_text = _PASSWORD_HELP


class _RoleForm(forms.Form):
    role = forms.ChoiceField(choices=Membership.Role.choices, initial=Membership.Role.RESEARCHER)


class MemberForm(_RoleForm):
    username = forms.CharField(max_length=150)
    field_order = ["username"]


class InvitationForm(_RoleForm):
    colleague = forms.CharField(label="Their name", max_length=150)
    field_order = ["colleague"]
