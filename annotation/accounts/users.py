"""Accounts made from the command line. Import it once Django is started."""

from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.crypto import get_random_string

from annotation.models import ApiToken, Invitation, ReadOnlyLink
from autometrics.errors import InputError

FIRST_ADMIN = "admin"


def new_password() -> str:
    """Easy to read out and type: no characters that look alike."""
    return "-".join(get_random_string(4, "abcdefghjkmnpqrstuvwxyz23456789") for _ in range(4))


@transaction.atomic
def create_first_admin() -> bool:
    """Make an admin if the installation has none, and say whether it did."""
    if User.objects.filter(is_superuser=True).exists() or User.objects.filter(username=FIRST_ADMIN).exists():
        return False
    password = new_password()
    _password_file().touch(mode=0o600)
    _password_file().write_text(password)
    User.objects.create_superuser(FIRST_ADMIN, password=password)
    return True


def first_password() -> str | None:
    """The password made for the first admin, until it is changed."""
    admin = User.objects.filter(username=FIRST_ADMIN).first()
    if admin is None or not _password_file().exists():
        return None
    password = _password_file().read_text()
    return password if admin.check_password(password) else None


@transaction.atomic
def save_user(*, name: str, password: str, superuser: bool | None) -> bool:
    """Add the user or reset their password; true if they are new. `superuser=None` keeps their rights."""
    name = User.normalize_username(name)
    user = find_user(name) or User(username=name)
    is_new = user.pk is None
    if is_new and (alike := User.objects.filter(username__iexact=name).first()):
        raise InputError(f"There is already a user '{alike}'. Spell it that way, or choose another name.")
    if superuser is not None:
        user.is_superuser = superuser
    user.set_password(password)
    try:
        user.full_clean()
        validate_password(password, user)
    except ValidationError as error:
        raise InputError(f"Cannot save the user '{name}'. {' '.join(error.messages)}") from error
    user.save()
    if name == FIRST_ADMIN:
        _password_file().unlink(missing_ok=True)
    return is_new


def find_user(name: str) -> User | None:
    return User.objects.filter(username=User.normalize_username(name)).first()


@transaction.atomic
def change_rights(name: str, *, superuser: bool | None, enabled: bool | None) -> User:
    """None keeps that right as it is. The account itself stays, as the logs name it."""
    if (user := find_user(name)) is None:
        raise InputError(f"There is no user '{name}'. `earwitness users` lists them.")
    user.is_superuser = user.is_superuser if superuser is None else superuser
    user.is_active = user.is_active if enabled is None else enabled
    user.save(update_fields=["is_superuser", "is_active"])
    if not user.is_active:
        # Otherwise they could come back by a link of their own making, or a leaked token could.
        Invitation.objects.filter(invited_by=user).delete()
        ReadOnlyLink.objects.filter(made_by=user).delete()
        ApiToken.objects.filter(user=user).delete()
    return user


def standing(user: User) -> str:
    if not user.is_active:
        return "disabled"
    return "a superuser" if user.is_superuser else "an ordinary user"


def _password_file() -> Path:
    return settings.HOME / "first-password"
