import pytest
from django.contrib.auth import authenticate
from django.contrib.auth.models import User

from annotation.accounts.members import invite
from annotation.accounts.users import change_rights, create_first_admin, first_password, save_user
from annotation.api.tokens import make_token
from annotation.models import Invitation
from autometrics.errors import InputError
from tests.factories import make_study


def test_the_first_admin_is_made_once_and_their_password_is_forgotten_when_reset(db, settings, tmp_path):
    settings.HOME = tmp_path
    assert (create_first_admin(), create_first_admin()) == (True, False)
    assert authenticate(username="admin", password=first_password()).is_superuser
    save_user(name="admin", password="a quiet booth", superuser=None)
    assert authenticate(username="admin", password="a quiet booth").is_superuser
    assert first_password() is None
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "password", "cause"),
    [("mei", "short", "too short"), ("mei li", "a quiet booth", "valid username")],
)
def test_a_bad_name_or_password_is_refused(db, name, password, cause):
    with pytest.raises(InputError, match=cause):
        save_user(name=name, password=password, superuser=None)
    assert not User.objects.exists()


def test_the_command_adds_a_user_and_then_resets_their_password(earwitness):
    added, reset = (earwitness("user", "mei").stdout.splitlines() for _ in range(2))
    assert (added[0], reset[0]) == ("Added mei.", "Reset the password of mei.")
    assert added[1] != reset[1]


def test_changing_rights_keeps_the_password_and_the_list_shows_them(earwitness):
    assert "Password: " in earwitness("user", "mei", "--no-superuser").stdout
    assert earwitness("user", "mei", "--superuser").stdout == "mei is now a superuser.\n"
    assert earwitness("users").stdout == "mei: a superuser\n"
    for mistyped in (["Mei"], ["mai", "--disable"]):
        assert earwitness("user", *mistyped).returncode == 2


def test_a_disabled_user_loses_their_login_tokens_and_invitations(client, admin_user):
    invite(make_study(systems=[]), colleague="Bo", role="admin", by=admin_user)
    bearer = {"Authorization": f"Bearer {make_token(admin_user, 'job')}"}
    client.force_login(admin_user)

    def statuses():
        return client.get("/").status_code, client.get("/api/v1/studies/", headers=bearer).status_code

    assert statuses() == (200, 200)
    change_rights("admin", superuser=None, enabled=False)
    assert statuses() == (302, 401)
    assert not Invitation.objects.exists()
    change_rights("admin", superuser=None, enabled=True)
    assert authenticate(username="admin", password="password").is_superuser
    assert statuses()[1] == 401
