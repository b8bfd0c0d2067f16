import csv
import io
import json
import pickle
import sys

import pytest
from scipy import stats
from typer import Typer
from typer.testing import CliRunner

from annotation.models import ListeningTest, ScoringSettings, System
from annotation.reports.current import current_curves
from autometrics.errors import InputError
from evalsite.cli.report import report
from tests.annotation.listening.helpers import make_open_test, rate
from tests.annotation.reports.runs import scored_study

pytestmark = pytest.mark.django_db

RATES = {
    "human": [1, 2, 1, 2, 1, 3],
    "big-900": [30, 42, 31, 39, 35, 33],
    "big-1000": [4, 6, 3, 9, 2, 6],
    "big-10000": [5, 5, 6, 8, 4, 5],
}


@pytest.fixture
def study():
    return scored_study(RATES)


def curves_of(client, study, **query):
    return client.get(f"/studies/{study.slug}/curves/curves.json", query).json()


def column(curve, name, rows="checkpoints"):
    return [row[name] for row in curve[rows]]


def test_a_curve_names_the_best_and_those_level_with_it(admin_client, study):
    [curve] = curves_of(admin_client, study)["curves"]
    assert column(curve, "step") == [900, 1000, 10000]
    assert column(curve, "mean") == [35, 5, 5.5]
    assert column(curve, "standing") == ["worse", "best", "level"]
    assert (curve["best"], curve["level_with_best"]) == ("big-1000", ["big-10000"])
    assert column(curve, "system", "baselines") == ["human"]
    gap = stats.ttest_rel(RATES["big-10000"], RATES["big-1000"]).confidence_interval()
    last = curve["checkpoints"][-1]
    assert (last["minus_best_low"], last["minus_best_high"]) == pytest.approx(gap)


def test_higher_is_better_for_similarity_and_duration_has_no_best(admin_client, study):
    for metric in ("ss", "duration"):
        scored_study(
            {name: [v / 100 for v in values] for name, values in RATES.items()}, study=study, metric=metric
        )
    found = curves_of(admin_client, study)
    assert {c["measure"]: c["best"] for c in found["curves"]} == {
        "wer": "big-1000",
        "ss": "big-900",
        "duration": None,
    }
    assert found["leading_everywhere"] == []


def test_no_checkpoint_wins_by_missing_the_hard_items(admin_client):
    easy = [2, 3, 4] * 3
    study = scored_study({"r-1": [*easy, 90], "r-2": [*(v + 1 for v in easy), None], "r-3": [0, 0]})
    [curve] = curves_of(admin_client, study)["curves"]
    assert column(curve, "standing") == ["best", "worse", "unranked"]
    assert curve["provisional"]
    assert "Not ranked" in curve["verdict"][-1]


def test_curves_are_provisional_while_a_whole_set_waits_to_be_scored(admin_client):
    study = scored_study(RATES, test_set="easy")
    ScoringSettings.objects.create(study=study, metrics=["wer"])
    assert curves_of(admin_client, study)["cautions"] == []
    scored_study({name: [None] for name in RATES}, study=study, test_set="hard")
    assert curves_of(admin_client, study)["cautions"] == ["Provisional: some outputs are not scored yet."]


def test_one_run_can_be_chosen_and_retired_or_replaced_checkpoints_drop_out(admin_client, study):
    scored_study({"small-5": [0, 1, 0, 1, 0, 1], "big-7": [9] * 6, "big-8": [8] * 6}, study=study)
    study.systems.filter(name="big-7").update(retired=True)
    study.systems.filter(name="big-8").update(name="big-900", step=900, version=2)
    assert curves_of(admin_client, study)["curves"][0]["best"] == "small-5"
    [curve] = curves_of(admin_client, study, run="big")["curves"]
    assert column(curve, "system") == ["big-900 (v2)", "big-1000", "big-10000"]
    assert admin_client.get(f"/studies/{study.slug}/curves/", {"run": "absent"}).status_code == 404


@pytest.mark.parametrize(("kind", "means", "line"), [("mos", [2, 4, 3], 5), ("preference", [0, 0, 0], 0.5)])
def test_listening_results_are_points_at_their_steps(admin_client, study, kind, means, line):
    opinions = {"human": 5, "big-900": 2, "big-1000": 4, "big-10000": 3}
    test = make_open_test(study, kind=kind)
    for _ in range(2):
        rate(test, lambda output, question: opinions[output.system.name])
    heard = curves_of(admin_client, study)["curves"][-1]
    assert (heard["test"], heard["provisional"]) == (test.pk, True)
    assert (column(heard, "mean"), column(heard, "mean", "baselines")) == (means, [line])
    assert b"Read its report" in admin_client.get(f"/studies/{study.slug}/curves/").content


def test_one_click_drafts_a_test_of_the_leaders_and_a_second_click_no_other(admin_client, study):
    for _ in range(2):
        reply = admin_client.post(f"/studies/{study.slug}/curves/draft/", {"metric": "wer"})
    test = ListeningTest.objects.get()
    assert (reply.url, test.status) == (test.get_absolute_url(), "draft")
    assert [system.name for system in test.systems.all()] == ["big-1000", "big-10000"]
    refused = admin_client.post(f"/studies/{study.slug}/curves/draft/", {"metric": "ss"}, follow=True)
    assert b"These do: wer, en." in refused.content


def test_names_stay_text_on_the_page_and_in_the_csv(admin_client, study):
    study.systems.filter(name="human").update(name='=<b style="x">1</b>')
    study.systems.exclude(run="").update(run="<script>")
    page = admin_client.get(f"/studies/{study.slug}/curves/").content.decode()
    picture = page[page.index('class="curve"') :].partition("</svg>")[0]
    assert "&lt;script&gt;" in picture
    assert not any(tag in page for tag in ("<script>", "<b "))
    written = admin_client.get(f"/studies/{study.slug}/curves/curves.csv").content.decode("utf-8-sig")
    assert next(csv.DictReader(io.StringIO(written)))["system"].startswith("'=")


def test_a_system_becomes_a_checkpoint_on_its_page(admin_client):
    study = scored_study({"first": [3, 4]})
    assert b"No system is a checkpoint" in admin_client.get(f"/studies/{study.slug}/curves/").content
    address = f"/studies/{study.slug}/systems/{System.objects.get().pk}/edit/"
    assert (
        b"needs both a run and a step" in admin_client.post(address, {"name": "first", "run": "big"}).content
    )
    saved = admin_client.post(address, {"name": "first", "run": "big", "step": 0}, follow=True)
    assert b"Run big" in saved.content
    assert curves_of(admin_client, study)["curves"][0]["best"] == "first"


def test_the_command_prints_and_writes_the_curves(admin_client, study, monkeypatch, tmp_path):
    monkeypatch.setattr(sys.modules[report.__module__], "start_django", lambda: None)
    app = Typer()
    app.command()(report)

    def run(*words):
        return CliRunner().invoke(app, ["Training", *map(str, words)], catch_exceptions=False).stdout

    assert "big-1000 is the best of 3 checkpoints, at 5.00. It cannot be told from big-10000." in run(
        "--curves"
    )
    assert json.loads(run("--curves", "--json")) == curves_of(admin_client, study)
    run("--curves", "--out", tmp_path / "curves.pdf")
    assert (tmp_path / "curves.pdf").read_bytes().startswith(b"%PDF")
    for words, cure in [(["--curves", "--run", "bog"], "Choose big"), (["--run", "big"], "Add --curves")]:
        with pytest.raises(InputError, match=cure):
            run(*words)


def test_each_set_has_its_own_curve_and_draft(admin_client):
    study = scored_study(RATES, test_set="easy")
    scored_study({"big-1000": [20, 31, 25], "big-10000": [8, 20, 12]}, study=study, test_set="hard")
    found = curves_of(admin_client, study)
    assert [(c["set"], c["best"], column(c, "mean")[-1]) for c in found["curves"]] == [
        ("easy", "big-1000", 5.5),
        ("hard", "big-10000", pytest.approx(40 / 3)),
    ]
    assert found["leading_everywhere"] == ["big-10000"]
    admin_client.post(f"/studies/{study.slug}/curves/draft/", {"metric": "wer", "test_set": "hard"})
    test = study.tests.get()
    assert (test.sets, {item.test_set for item in test.items.all()}) == (["hard"], {"hard"})


def test_the_curves_can_be_kept_between_requests(study):
    rate(make_open_test(study, kind="mos"))
    kept = pickle.loads(pickle.dumps(current_curves(study)))
    assert kept.curves[0].level_with_best == ["big-10000"]


def test_the_first_checkpoint_to_be_scored_is_not_called_the_best(admin_client):
    study = scored_study({"r-1": [40, 50, 60], "r-2": [0, None, None]})
    [curve] = curves_of(admin_client, study)["curves"]
    assert (curve["best"], curve["shortlist"]) == (None, [])
    assert curve["verdict"] == ["Too few checkpoints have enough scores to name a best."]
