import pytest
from django.core.files.storage import default_storage
from django.urls import reverse

from annotation.listening.counted_ratings import rater_tally
from annotation.listening.coverage import Coverage
from annotation.listening.setup.lifecycle import create_test
from annotation.models import Audio, ListeningTest, Membership, Output, Rater, Rating
from tests.annotation.listening.helpers import first_trial, listen, make_open_test, send
from tests.factories import make_study
from tests.jobs import run_pending

pytestmark = pytest.mark.django_db


def form(study, **changes):
    systems = list(study.systems.values_list("pk", flat=True))
    data = {"name": "Round 1", "systems": systems, "mode": "all", "target": 15, "sitting_minutes": 20}
    return data | {"seed": 1, "kind": "cmos", "design": "full"} | changes


def act(client, test, action):
    return client.post(reverse("test_action", args=[test.study.slug, test.pk, action]), follow=True)


def chosen_keys(client, study, **changes):
    client.post(reverse("new_test", args=[study.slug]), form(study, **changes))
    return sorted(study.tests.latest("pk").items.values_list("key", flat=True))


def test_items_are_chosen_by_list_tag_or_seeded_sample(admin_client):
    study = make_study(items=12, seconds=0.05)
    study.items.filter(key__in=["utt3", "utt4"]).update(tags=["sad"])
    assert chosen_keys(admin_client, study, mode="list", keys="utt1, utt2\r\nutt1") == ["utt1", "utt2"]
    assert chosen_keys(admin_client, study, mode="tag", tag="sad") == ["utt3", "utt4"]
    samples = [chosen_keys(admin_client, study, mode="sample", size=4, seed=seed) for seed in (1, 1, 2)]
    assert len(samples[0]) == 4
    assert samples[0] == samples[1] != samples[2]


def test_an_unknown_item_id_is_named(admin_client):
    study = make_study()
    response = admin_client.post(
        reverse("new_test", args=[study.slug]), form(study, mode="list", keys="utt9")
    )
    assert "utt9" in response.context["form"].non_field_errors()[0]
    assert not ListeningTest.objects.exists()


def test_the_form_estimates_raters_and_minutes(admin_client):
    study = make_study(items=6, seconds=0.05)
    Audio.objects.update(seconds=5)
    load = admin_client.post(reverse("test_estimate", args=[study.slug]), form(study)).context["load"]
    # 6 trials and 4 checks, each with 10 s of audio and 11 s to answer, after 90 s of introduction.
    assert (load.sittings, load.minutes_per_sitting) == (1, 5)


def test_a_preview_stores_no_ratings(admin_client, clock):
    test = create_test(study=make_study(), name="Draft")
    act(admin_client, test, "preview")
    rater = Rater.objects.get()
    for step in ({"consent": "on"}, {"language": "en"}, {"start": ""}):
        admin_client.post(rater.get_absolute_url(), step)
    trial, answered = first_trial(admin_client, rater), 0
    while trial:
        listen(admin_client, clock, trial)
        trial, answered = send(admin_client, trial).json()["next"], answered + 1
    # The volume step, three practice trials, three scored ones, and an attention, a gold and a repeat trial.
    assert (answered, Rating.objects.count(), rater_tally(test).kept) == (10, 0, 0)


def test_a_worker_renders_the_audio_before_the_test_opens(admin_client, client):
    test = create_test(study=make_study(), name="Draft")
    link = reverse("join", args=[test.open_link_token])
    act(admin_client, test, "preview")
    act(admin_client, test, "open")
    assert b"not open yet" in client.get(link).content
    run_pending()
    assert test.clips.filter(variant="plain").count() == 6
    assert b"agree to take part" in client.get(link).content
    act(admin_client, test, "close")
    assert b"is closed" in client.post(link, {"consent": "on"}).content
    assert not Rater.objects.exists()


def test_lost_audio_is_named_and_the_test_returns_to_draft(admin_client):
    test = create_test(study=make_study(), name="Draft")
    for sha256 in Output.objects.values_list("audio", flat=True):
        default_storage.delete(f"audio/{sha256[:2]}/{sha256}")
    act(admin_client, test, "open")
    run_pending()
    assert b"alpha on utt0 cannot be read" in admin_client.get(test.get_absolute_url()).content
    assert act(admin_client, test, "draft").context["test"].status == "draft"


def test_an_open_test_is_frozen(admin_client):
    study = make_study()
    late = Output.objects.last()
    Output.objects.filter(pk=late.pk).delete()
    test = make_open_test(study)
    late.save()
    admin_client.post(reverse("edit_test", args=[study.slug, test.pk]), form(study, target=3))
    act(admin_client, test, "delete")
    test.refresh_from_db()
    assert (test.target, Coverage(test).clips) == (15, 5)


def test_personal_links_are_made_by_name_or_number(admin_client):
    test = make_open_test(make_study())
    for names in ("=Ada\n\n李雷", "2"):
        admin_client.post(reverse("test_links", args=[test.study.slug, test.pk]), {"names": names})
    table = admin_client.get(reverse("test_links_csv", args=[test.study.slug, test.pk])).content.decode()
    assert [line.split(",")[:2] for line in table.splitlines()[1:]] == [
        ["R001", "'=Ada"],
        ["R002", "李雷"],
        ["R003", ""],
        ["R004", ""],
    ]


def test_the_open_link_brings_a_rater_back_to_their_own_link(client):
    test = make_open_test(make_study())
    link = reverse("join", args=[test.open_link_token])
    client.get(link)
    assert not Rater.objects.exists()
    own = client.post(link, {"consent": "on"}).url
    assert client.get(link).url == own == Rater.objects.get().get_absolute_url()


def test_a_first_language_cannot_be_changed(client):
    test = make_open_test(make_study())
    own = client.post(reverse("join", args=[test.open_link_token]), {"consent": "on"}).url
    client.post(own, {"language": "fr"})
    client.post(own, {"language": "en"})
    assert Rater.objects.get().first_language == "fr"


def test_a_researcher_sees_progress_but_no_links_and_cannot_act(client, django_user_model):
    test = make_open_test(make_study())
    user = django_user_model.objects.create_user("researcher")
    client.force_login(user)
    assert client.get(test.get_absolute_url()).status_code == 404
    Membership.objects.create(study=test.study, user=user, role="researcher")
    page = client.get(test.get_absolute_url()).content.decode()
    assert "Progress" in page
    assert test.open_link_token not in page
    assert act(client, test, "close").status_code == 403
