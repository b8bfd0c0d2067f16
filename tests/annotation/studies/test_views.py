from django.urls import reverse

from annotation.models import Study
from tests.factories import make_study


def test_a_study_takes_its_language_by_name_and_names_a_bad_one(admin_client):
    refused = admin_client.post(reverse("new_study"), {"name": "声音", "language": "12345"})
    assert "is not a language" in refused.text
    page = admin_client.post(reverse("new_study"), {"name": "声音", "language": "Mandarin"}, follow=True)
    assert (page.status_code, Study.objects.get().language) == (200, "zh")


def test_a_system_is_renamed_and_retired_but_never_to_anothers_name(admin_client):
    study = make_study()
    url = reverse("edit_system", args=[study.slug, study.systems.get(name="alpha").pk])
    assert "has that name" in admin_client.post(url, {"name": "beta"}).text
    admin_client.post(url, {"name": "old", "retired": "on"})
    assert list(study.systems.values_list("name", "retired")) == [("beta", False), ("old", True)]


def test_namesakes_are_told_apart_until_one_is_renamed(admin_client):
    for _ in range(2):
        admin_client.post("/new-study/", {"name": "Voices", "language": "en"})
    assert "<code>voices-2</code>" in admin_client.get("/").text
    renamed = admin_client.post(
        "/studies/voices-2/settings/", {"name": "Winter", "language": "zh"}, follow=True
    )
    assert renamed.request["PATH_INFO"] == "/studies/voices-2/settings/"
    assert (renamed.context["study"].name, renamed.context["study"].language) == ("Winter", "en")
    assert "<code>" not in admin_client.get("/").text
    assert "Voices → Winter" in admin_client.get("/studies/voices-2/log/").text


def test_a_studys_page_links_to_its_metrics_from_the_start_and_then_to_its_items(admin_client):
    empty, full = make_study("Empty", systems=(), items=0), make_study()
    assert reverse("scoring_settings", args=[empty.slug]) in admin_client.get(empty.get_absolute_url()).text
    assert reverse("listen", args=[full.slug]) in admin_client.get(full.get_absolute_url()).text
