"""What reports, exports and the table say of choices, ABX, the second anchor and excerpts."""

import json

import pytest
from django.urls import reverse

import earwitness
from annotation.listening.setup.lifecycle import close_test
from annotation.reports.current import build_report, source_of
from annotation.reports.listening import read_findings
from annotation.reports.raw import raw_csv
from annotation.results.figures import findings_as_dict
from annotation.results.joining import results_of
from annotation.results.writers.text import markdown
from autometrics.errors import InputError
from tests.annotation.listening.helpers import make_open_test, rate
from tests.annotation.listening.kinds.test_choices_and_questions import acted_study
from tests.annotation.listening.test_excerpts import long_study
from tests.annotation.results.files import gate_of
from tests.factories import make_study

pytestmark = pytest.mark.django_db


def finished(study, score, **fields):
    test = make_open_test(study, target=3, **fields)
    for _ in range(3):
        rate(test, score)
    close_test(test)
    return test


def figures_of(test):
    return json.loads(json.dumps(findings_as_dict(read_findings(test)[""])))


def exported(test, folder):
    (folder / "ratings.csv").write_text("".join(raw_csv(test)), newline="")
    return earwitness.analyze(folder / "ratings.csv")


def page(client, test, name, *more):
    return client.get(reverse(name, args=[test.study.slug, *more])).getvalue().decode()


def test_a_choice_gives_accuracy_and_a_confusion_matrix_from_the_study_and_its_export(admin_client, tmp_path):
    def beta_never_sounds_sad(output, question):
        return 1 if (output.system.name, output.item.key) == ("beta", "utt0") else 5

    test = finished(acted_study(), beta_never_sounds_sad, kind="choice", answer_tag="emotion")
    figures, happy = figures_of(test), {"happy": 6, "sad": 0}
    means = {name: each["mean"] for name, each in figures["measures"]["choice"]["systems"].items()}
    assert means == pytest.approx({"alpha": 1, "beta": 2 / 3}) and figures["scale"]["name"] == "Accuracy"
    assert figures["confusion"] == {
        "alpha": {"happy": happy, "sad": {"happy": 0, "sad": 3}},
        "beta": {"happy": happy, "sad": {"happy": 3, "sad": 0}},
    }
    assert exported(test, tmp_path).to_dict()["test"]["confusion"] == figures["confusion"]
    assert "Confusion matrix" in page(admin_client, test, "report")
    assert "Confusion matrix" in page(admin_client, test, "report_file", "report.html")
    assert "answers that matched the item's emotion" in page(admin_client, test, "report_file", "methods.txt")


def test_a_margin_for_accuracy_can_be_a_percentage():
    test = finished(acted_study(), lambda output, question: 5, kind="choice", answer_tag="emotion")
    results = results_of(source_of(test.study))
    for margin in ("accuracy=10%", "choice=0.1"):
        assert [each.margin for each in gate_of(results, "beta", "alpha", [margin]).checks] == [0.1]
    with pytest.raises(InputError, match="Did you mean 10%"):
        gate_of(results, "beta", "alpha", ["accuracy=10"])


def test_the_fooling_rate_stands_beside_the_recordings_in_the_table(admin_client):
    study = make_study(systems=("human", "ours"), items=4, seconds=0.1)
    test = finished(study, lambda o, q: 5 * (o.system.name == "human" or o.item.key == "utt0"), kind="choice")
    assert figures_of(test)["confusion"]["ours"] == {"": {"Person": 3, "Machine": 9}}
    table = page(admin_client, test, "paper_table")
    assert "Fooling rate" in table and "0.25" in table


def test_abx_says_who_can_be_told_from_the_baseline_and_calls_no_system_better(admin_client, tmp_path):
    def score(output, question):
        return 5 * (output.system.name == "coarse" or output.item_id % 2)

    study = make_study(systems=("coarse", "fine", "original"), items=10, seconds=0.1)
    test = finished(study, score, kind="abx", baseline=study.systems.get(name="original"))
    for figures in (figures_of(test), exported(test, tmp_path).to_dict()["test"]):
        shares = figures["measures"]["right"]["against_baseline"]
        assert {name: (each["estimate"], each["reliable"]) for name, each in shares.items()} == {
            "coarse": (1, True),
            "fine": (0.5, False),
        }
    for name in ("report", "study"):
        said = page(admin_client, test, name)
        assert "can reliably tell coarse from original: 100%" in said and "reliably better" not in said
        assert "do not show that raters can tell fine from original: 50%" in said


def test_abx_has_no_ties_and_is_never_called_a_preference():
    study = make_study(systems=("codec", "original"), items=4, seconds=0.1)
    test = finished(study, lambda output, question: 5 * (output.item.key != "utt0"), kind="abx")
    report = build_report(study, test)
    main = report.tables["main"]
    assert main.columns[4:7] == ["Right", "Wrong", "Raters"]
    assert [cell.text for cell in main.rows[0][4:7]] == ["75%", "25%", "3"]
    bins = {each["name"]: each["value"] for each in report.charts["distributions"].specify()["params"]}
    assert bins["columns"] == ["Wrong", "Right"]
    said = markdown(report)
    assert "Telling two systems apart needs 6 items" in said and "preference" not in said


def test_each_anchor_has_its_own_row(tmp_path):
    study = make_study(items=2, seconds=0.1)
    test = finished(
        study, lambda o, q: 90, kind="mushra", reference_system=study.systems.first(), mid_anchor=True
    )
    for figures in (figures_of(test), exported(test, tmp_path).to_dict()["test"]):
        means = {name: each["mean"] for name, each in figures["measures"]["quality"]["systems"].items()}
        assert means == {"alpha": 90, "beta": 90, "3.5 kHz low-pass": 0, "7 kHz low-pass": 0}


def test_a_report_says_how_excerpts_were_cut_and_counts_their_items_once(admin_client):
    study = long_study({"a": [3.5] * 15, "b": [3.5] * 15}, items=2)
    test = finished(study, lambda output, question: 2 + output.pk % 3, training=True)
    system = figures_of(test)["measures"]["cmos"]["systems"]["a"]
    assert (system["items"], system["n"]) == (2, 18)
    assert "No word times from a recogniser" in page(admin_client, test, "report_file", "methods.txt")
    assert "excerpt_start" in next(raw_csv(test))
