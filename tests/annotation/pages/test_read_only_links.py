"""What a link opens. tests/evalsite/test_routes.py tries it on every route."""

import html
import re
from urllib.parse import urljoin

import pytest
from django.test import Client
from django.urls import reverse

from annotation.accounts.members import make_read_only_link, remove_member
from annotation.listening.raters.exclusion import exclude_rater
from annotation.models import Rater
from tests.evalsite.test_blinding import text_of
from tests.factories import make_study

pytestmark = pytest.mark.django_db


def visitor_of(admin_client, study, days=2):
    made = admin_client.post(reverse("make_read_only_link", args=[study.slug]), {"days": days})
    visitor = Client()
    assert visitor.get(made.context["link"], follow=True).request["PATH_INFO"].startswith("/studies/")
    return visitor, made.context["link"]


def test_every_page_that_a_visitor_is_offered_opens_and_says_nothing_about_a_rater(
    admin_client, admin_user, two_sets
):
    Rater.objects.update(label="Mei Chen")
    for rater in Rater.objects.filter(number=1):
        exclude_rater(rater, user=admin_user, reason="She is the sister of our boss")
    visitor, _ = visitor_of(admin_client, two_sets)
    waiting, seen = [two_sets.get_absolute_url()], {}
    while waiting:
        url = waiting.pop()
        # One address of each shape is enough, and a picture's other formats hold the words of its SVG.
        shape = re.sub(r"=[^&]*|\b[0-9a-f]+(?=/|$)", "", url)
        if shape not in seen and not re.search(r"\.(png|pdf)", url):
            response = visitor.get(url)
            assert response.status_code == 200, url
            seen[shape] = text_of(response)
            links = re.findall(r'(?:href|src|data-audio|data-refresh)="([^"#]+)', seen[shape])
            waiting += [
                u for u in (urljoin(url, html.unescape(x)) for x in links) if u.startswith("/studies/")
            ]
    assert all(any(part in shape for shape in seen) for part in ("/audio/", "/listen/", "/systems/"))
    assert any("we excluded 1." in text for text in seen.values())
    for secret, page in {
        "Mei Chen": two_sets.tests.last().get_absolute_url(),
        "I am Mei": reverse("item", args=[two_sets.slug, two_sets.items.last().pk]),
        "sister of": reverse("report", args=[two_sets.slug]),
    }.items():
        assert secret in admin_client.get(page).text
        assert [shape for shape, text in seen.items() if secret in text] == []


def test_a_link_ends_when_it_expires_or_is_revoked(admin_client, clock):
    study = make_study(seconds=0.05)
    (brief, link), (lasting, _) = visitor_of(admin_client, study, 1), visitor_of(admin_client, study, 3)
    address = study.get_absolute_url()
    clock.advance(25 * 3600)
    assert [client.get(address).status_code for client in (brief, lasting)] == [302, 200]
    assert "expired or was revoked" in Client().get(link).text
    admin_client.post(reverse("revoke_read_only_link", args=[study.slug, study.read_only_links.last().pk]))
    assert lasting.get(address).status_code == 302


def test_a_link_opens_one_study_and_ends_with_its_makers_role(admin_user, django_user_model, client):
    study, other = make_study(admin=admin_user), make_study("Other")
    maker = study.memberships.create(user=django_user_model.objects.create_user("maker"), role="admin")
    client.get(reverse("read_only_link", args=[make_read_only_link(study, label="", days=1, by=maker.user)]))
    assert [client.get(each.get_absolute_url()).status_code for each in (study, other)] == [200, 302]
    remove_member(maker, by=admin_user)
    assert client.get(study.get_absolute_url()).status_code == 302
