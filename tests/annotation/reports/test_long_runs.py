import pytest
from django.urls import reverse

from tests.annotation.listening.helpers import make_open_test, rate
from tests.annotation.reports.helpers import download, download_json, text_of
from tests.annotation.reports.runs import long_run, scored_study

pytestmark = pytest.mark.django_db


def pairs_of(client, study):
    [metric] = download_json(client, study, "summary.json")["metrics"]
    return metric.get("baselines"), [{pair["a"], pair["b"]} for pair in metric["differences"]]


def test_fifty_checkpoints_are_compared_with_the_baseline_alone(admin_client):
    wobble = [0.0, 0.1] * 4
    run = {f"big-{step}": [step + each * (1 + step % 3) for each in wobble] for step in range(1, 51)}
    study = scored_study({"shipped": [10.5] * 8, **run})
    baselines, pairs = pairs_of(admin_client, study)
    assert (baselines, len(pairs)) == (["shipped"], 50)
    assert all("shipped" in pair for pair in pairs)
    said = "big-1 is the best checkpoint. Against shipped, 10 of 50 are reliably better, and 40 worse."
    assert said in text_of(admin_client, study)
    assert b"Checkpoints by training step" in download(admin_client, study, "files/means.svg")


def test_with_no_baseline_the_latest_step_is_one(admin_client):
    baselines, pairs = pairs_of(admin_client, scored_study(long_run(13, items=3)))
    assert (baselines, len(pairs)) == (["big-1300"], 12)


def test_a_short_run_keeps_every_pair(admin_client):
    baselines, pairs = pairs_of(admin_client, scored_study(long_run(12, items=3)))
    assert (baselines, len(pairs)) == (None, 66)


def test_a_listening_test_of_a_long_run_compares_every_pair_as_analyze_does(admin_client):
    study = scored_study({"shipped": [5, 6], **long_run(13, items=2)})
    test = make_open_test(study, kind="mos")
    for _ in range(3):
        rate(test, lambda output, question: 5 if output.system.step == 700 else 2)
    heard = download_json(admin_client, study, "summary.json")["test"]
    assert (heard["baseline"], len(heard["measures"][heard["headline"]]["differences"])) == (None, 91)
    curve = admin_client.get(f"/studies/{study.slug}/curves/curves.json").json()["curves"][-1]
    assert curve["best"] == "big-700"
    assert [row["minus_best"] for row in curve["checkpoints"] if row["step"] != 700] == [-3] * 12


def test_a_long_run_is_folded_on_the_studys_page_and_goes_down_a_breakdown(admin_client):
    study = scored_study({"shipped": [5, 7], **long_run(13, items=2)})
    page = admin_client.get(study.get_absolute_url()).content.decode()
    shown, _, folded = page.partition("Systems and their audio")[2].partition("<details>")
    assert ("shipped" in shown, "big-900" in shown) == (True, False)
    assert (
        folded.index("13 checkpoints, up to step 1,300") < folded.index("big-900") < folded.index("big-1000")
    )
    [table] = admin_client.get(f"/studies/{study.slug}/breakdown/").context["tables"]
    assert (table.columns, len(table.rows)) == (["System", "English"], 14)
    assert [cell.text for cell in table.rows[-1]] == ["shipped", "6.0"]


@pytest.mark.parametrize(
    ("steps", "ticked"),
    [
        (2, ["big-100", "big-200", "shipped", "small-100", "small-200"]),
        (10, ["big-1000", "shipped", "small-1000"]),
    ],
)
def test_a_new_listening_test_ticks_only_the_latest_steps_of_long_runs(admin_client, steps, ticked):
    study = scored_study({"shipped": [5, 7], **long_run(steps, 2), **long_run(steps, 2, run="small")})
    form = admin_client.get(reverse("new_test", args=[study.slug])).context["form"]
    assert [box.choice_label for box in form["systems"] if box.data["selected"]] == ticked
    assert len(form["systems"].subwidgets) == 2 * steps + 1
