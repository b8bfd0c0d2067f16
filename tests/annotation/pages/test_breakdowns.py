import pytest
from django.urls import reverse

from annotation.listening.kinds.base import KINDS
from annotation.listening.setup.lifecycle import close_test
from annotation.models import Membership, Output
from annotation.scoring.worker import score_study
from tests.annotation.listening.helpers import make_open_test, rate
from tests.annotation.reports.helpers import store_error_rates
from tests.factories import make_study
from tests.recognisers import ScriptedRecogniser

pytestmark = pytest.mark.django_db


def opinion(output, question):
    return {"alpha": 5, "beta": 3}[output.system.name] - 2 * (output.item.key == "utt0")


def rated_study(monkeypatch, kind="cmos"):
    """People dislike item 0, which is the only one that the recogniser hears without an error."""
    study = make_study(items=3, seconds=0.1, prompts=True)
    study.items.filter(key="utt0").update(tags=["mood=sad"], speaker="<Ann>")
    study.items.exclude(key="utt0").update(tags=["mood=glad"])
    test = make_open_test(
        study,
        kind=kind,
        reference_system=study.systems.first() if kind in ("mushra", "dmos", "xab") else None,
    )
    rate(test, opinion)
    rate(test, lambda output, question: 1, careless=True)
    ScriptedRecogniser(monkeypatch)
    score_study(study.pk)
    return study


def get(client, name, study, *arguments, **query):
    return client.get(reverse(name, args=[study.slug, *arguments]), query)


def test_results_break_down_by_a_tag(admin_client, monkeypatch):
    human, _, wer = get(admin_client, "breakdown", rated_study(monkeypatch), by="mood").context["tables"]
    assert [[cell.text for cell in row] for row in human.rows] == [
        ["glad", "5.00", "3.00"],
        ["sad", "3.00", "1.00"],
    ]
    assert [row[1].text for row in wer.rows] == ["33.3", "0.0"]


def test_every_breakdown_has_its_systems_in_one_order(admin_client):
    study = make_study(items=2, seconds=0.05)
    rate(make_open_test(study, kind="mos"), lambda output, question: 5 if output.system.name == "beta" else 1)
    store_error_rates(study, "wer", {"alpha": [0, 10], "beta": [20, 40]})
    tables = get(admin_client, "breakdown", study).context["tables"]
    assert [table.columns[1:] for table in tables] == [["alpha", "beta"]] * 2
    assert [cell.text for cell in tables[0].rows[0][1:]] == ["1.00", "5.00"]


@pytest.mark.parametrize("kind", KINDS)
def test_every_page_serves_every_kind(admin_client, monkeypatch, kind):
    study = rated_study(monkeypatch, kind)
    assert "alpha" in get(admin_client, "breakdown", study).context["tables"][0].columns[1]
    assert "Sorted by Listening score" in get(admin_client, "listen", study, sort="rating").text
    assert get(admin_client, "item", study, study.items.first().pk).context["clips"][1].ratings
    assert "typical listening tests" in get(admin_client, "plan", study).text


def test_a_researcher_cannot_tie_clips_to_systems_until_the_test_closes(
    client, django_user_model, monkeypatch
):
    study = rated_study(monkeypatch)
    user = django_user_model.objects.create_user("reader")
    Membership.objects.create(study=study, user=user, role="researcher")
    client.force_login(user)
    output = Output.objects.first()
    pages = [
        ("breakdown",),
        ("item", output.item_id),
        ("item_audio", output.item_id, output.audio_id),
    ]
    assert {get(client, name, study, *rest).status_code for name, *rest in pages} == {403}
    close_test(study.tests.get())
    assert {get(client, name, study, *rest).status_code for name, *rest in pages} == {200}


def test_audio_is_served_only_through_its_own_item(admin_client):
    study, other = make_study(), make_study("Other", systems=["secret"])
    secret = Output.objects.filter(system__study=other).first()
    assert get(admin_client, "item_audio", study, study.items.first().pk, secret.audio_id).status_code == 404
    assert (
        get(admin_client, "item_audio", other, secret.item_id, secret.audio_id)["Content-Type"] == "audio/wav"
    )
