import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.urls import reverse

from annotation.listening.setup.lifecycle import create_test
from annotation.models import Batch, Invitation
from tests.annotation.listening.helpers import make_open_test, rate
from tests.factories import make_study

pytestmark = pytest.mark.django_db

PASSWORD = "quiet-river-stone"


@pytest.fixture
def study(client):
    ana = User.objects.create_user("ana", password=PASSWORD)
    User.objects.create_user("ben", password=PASSWORD)
    client.force_login(ana)
    return make_study(items=2, admin=ana)


def post(client, study, route, *arguments, **data):
    return client.post(reverse(route, args=[study.slug, *arguments]), data, follow=True)


def change(client, study, username, **data):
    return post(client, study, "member", study.memberships.get(user__username=username).pk, **data)


def roles(study):
    return dict(study.memberships.values_list("user__username", "role"))


def invite(client, study, colleague="Mei"):
    return post(client, study, "invite", **{"invite-colleague": colleague, "invite-role": "admin"}).context[
        "link"
    ]


def sign_up(link, username, password="another-long-one"):
    return Client().post(
        link, {"username": username, "password1": password, "password2": password}, follow=True
    )


def test_an_admin_adds_promotes_and_removes_a_member(client, study):
    post(client, study, "members", username="ben", role="researcher")
    assert roles(study) == {"ana": "admin", "ben": "researcher"}
    change(client, study, "ben", role="admin")
    assert roles(study) == {"ana": "admin", "ben": "admin"}
    assert change(client, study, "ana", remove="").status_code == 200
    assert roles(study) == {"ben": "admin"}


@pytest.mark.parametrize("data", [{"remove": ""}, {"role": "researcher"}])
def test_the_last_admin_stays(client, study, data):
    assert "only admin" in change(client, study, "ana", **data).text
    assert roles(study) == {"ana": "admin"}


@pytest.mark.parametrize(("username", "error"), [("ana", "already a member"), ("zoe", "There is no account")])
def test_adding_names_what_is_wrong(client, study, username, error):
    assert error in post(client, study, "members", username=username, role="researcher").text
    assert roles(study) == {"ana": "admin"}


def test_an_invitation_makes_one_account_and_is_not_stored(client, study):
    link = invite(client, study)
    assert link.split("/")[-2] not in str(Invitation.objects.values().get())
    assert "too common" in sign_up(link, "mei", "password123").text
    assert sign_up(link, "mei").context["study"] == study
    assert Client().login(username="mei", password="another-long-one")
    assert sign_up(link, "eve").status_code == 404
    assert roles(study) == {"ana": "admin", "mei": "admin"}


@pytest.mark.parametrize("username", ["ben", "BEN"])
def test_an_invitation_never_opens_an_existing_account(client, study, username):
    assert "already exists" in sign_up(invite(client, study, "ben"), username).text
    assert User.objects.get(username="ben").check_password(PASSWORD)
    assert roles(study) == {"ana": "admin"}


def test_an_invitation_ends_with_time_cancelling_or_its_senders_rights(client, study, clock):
    expired = invite(client, study, "Late")
    clock.advance(7 * 24 * 3600 + 1)
    cancelled, orphaned = invite(client, study, "Mistake"), invite(client, study)
    post(client, study, "cancel_invitation", study.invitations.get(colleague="Mistake").pk)
    assert [Client().get(link).status_code for link in (expired, cancelled, orphaned)] == [404, 404, 200]
    post(client, study, "members", username="ben", role="admin")
    change(client, study, "ana", role="researcher")
    assert Client().get(orphaned).status_code == 404


def test_changing_a_password_needs_the_old_one_and_logs_other_browsers_out(client, study):
    other = Client()
    other.login(username="ana", password=PASSWORD)
    new = {"new_password1": "another-long-one", "new_password2": "another-long-one"}
    assert client.post("/password/", {"old_password": "guess", **new}).context["form"].errors
    client.post("/password/", {"old_password": PASSWORD, **new})
    assert (client.get("/").status_code, other.get("/").status_code) == (200, 302)
    assert other.login(username="ana", password="another-long-one")


def test_the_log_says_who_changed_what(client, study):
    test, draft = make_open_test(study), create_test(study=study, name="Draft")
    rate(test)
    batch = Batch.objects.create(study=study, name="voices.zip", status="ready")
    post(client, study, "members", username="ben", role="researcher")
    post(client, study, "edit_system", study.systems.get(name="alpha").pk, name="<b>gamma")
    post(client, study, "batch_confirm", batch.pk)
    post(client, study, "scoring_action", "pause")
    post(client, study, "rater_decision", test.pk, 1, "exclude", reason="Built a system")
    post(client, study, "test_action", test.pk, "close")
    post(client, study, "test_action", draft.pk, "delete")
    response = client.get(reverse("study_log", args=[study.slug]))
    assert [(e.username, e.action, e.subject, e.reason) for e in response.context["page"]] == [
        ("ana", "deleted", f"test/{draft.pk} (Draft)", ""),
        ("ana", "closed", f"test/{test.pk} (First test)", ""),
        ("ana", "excluded", f"test/{test.pk}/rater/R001", "Built a system"),
        ("ana", "paused", "scoring", ""),
        ("ana", "started import", f"batch/{batch.pk} (voices.zip)", ""),
        ("ana", "edited", "system/<b>gamma", "name: alpha → <b>gamma"),
        ("ana", "added researcher", "member/ben", ""),
    ]
    assert "&lt;b&gt;gamma" in response.text
