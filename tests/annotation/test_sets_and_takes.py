"""A study with two test sets that share their ids, and a system with takes, from scores to exports."""

import csv
import io
import json
from collections import Counter

import pytest
from django.urls import reverse

from annotation.audio_store import store_sound
from annotation.backups.archive import export_study, import_study
from annotation.imports.score_tables import import_score_table
from annotation.listening.setup import forms
from annotation.listening.setup.lifecycle import create_test, open_test
from annotation.listening.simulation import simulate_rater
from annotation.models import Item, ListeningTest, Output, System
from annotation.pages.downloads import REPORT_FILES
from annotation.ratings_files.reading import analyze_file
from annotation.reports.current import build_report
from annotation.reports.listening import findings_by_set
from annotation.reports.raw import raw_csv
from annotation.scoring.progress import ScoringProgress
from annotation.studies.lifecycle import create_study
from annotation.studies.sets import sets_played
from autometrics.errors import InputError
from autometrics.options import RatingsOptions
from tests.factories import tone
from tests.reports import exported, metric_results

IDS = [f"{number:05}" for number in range(6)]
TAKES = {
    ("ours", "en"): "123",
    ("ours", "zh"): "123",
    ("base", "en"): [""],
    ("base", "zh"): [""],
    ("solo", "en"): [""],
}


@pytest.fixture
def study(db):
    study = create_study(name="Paper", language="en")
    for name in "en", "zh":
        for item in IDS:
            Item.objects.create(study=study, key=f"{name}/{item}", test_set=name, text="Text.", language=name)
    for (system, name), takes in TAKES.items():
        made = System.objects.get_or_create(study=study, name=system)[0]
        for item in study.items.filter(test_set=name):
            for take in takes:
                audio = store_sound(tone(200 + Output.objects.count() * 5, seconds=0.3))
                file = f"{system}/{name}/seed{take}/{item.id_in_set}.wav"
                Output.objects.create(system=made, item=item, take=take, audio=audio, file_name=file)
    return study


def upload(study, folder, rows):
    (folder / "scores.csv").write_text("\n".join(rows))
    return import_score_table(study, folder / "scores.csv", name="scores.csv", tool="t", better="higher")


@pytest.fixture
def scored(study, tmp_path):
    """A value is its item's number, plus its take's, plus 100 in Mandarin."""
    rows = [
        f"{system},{name},{item},{take},{int(item) + int(take or 0) + 100 * (name == 'zh')}"
        for (system, name), takes in TAKES.items()
        for item in IDS
        for take in takes
    ]
    assert upload(study, tmp_path, ["system,set,item,take,quality", *rows]).columns == ["quality"]
    return study


def test_each_set_has_its_own_figures_with_takes_averaged_and_no_row_for_a_system_that_lacks_it(scored):
    labels = dict(scored.systems.values_list("pk", "name"))
    figures = {
        (result.test_set, labels[pk]): (each.mean, each.n, each.missing, each.takes and each.takes.sd)
        for result in metric_results(scored)
        for pk, each in result.systems.items()
    }
    assert figures == {
        ("en", "ours"): (4.5, 6, 0, 1),
        ("en", "base"): (2.5, 6, 0, None),
        ("en", "solo"): (2.5, 6, 0, None),
        ("zh", "ours"): (104.5, 6, 0, 1),
        ("zh", "base"): (102.5, 6, 0, None),
    }


def test_sets_in_one_language_are_not_pooled_either(study, tmp_path):
    study.items.update(language="en")
    upload(
        study, tmp_path, ["file,quality", "/exp/base/en/seed/00001.wav,1", "/exp/base/zh/seed/00001.wav,5"]
    )
    assert [(each.test_set, [*each.values.values()]) for each in metric_results(study)] == [
        ("en", [1]),
        ("zh", [5]),
    ]


@pytest.mark.parametrize(("row", "column"), [("base,,00001,1", "set"), ("ours,en,00001,1", "take")])
def test_a_score_that_fits_several_outputs_is_refused(study, tmp_path, row, column):
    with pytest.raises(InputError, match=f"line 2: fits several outputs. Say which in a '{column}' column"):
        upload(study, tmp_path, ["system,set,item,quality", row])


def test_every_export_of_the_metrics_names_the_sets(scored):
    document = build_report(scored, None)
    for name in "tables.tex", "tables.md", "report.html", "means.svg":
        assert name in REPORT_FILES
        assert all(f"quality, {each}" in exported(document, name).decode() for each in ("en", "zh"))
    summary = json.loads(exported(document, "summary.json"))
    assert [(each["set"], len(each["systems"])) for each in summary["metrics"]] == [("en", 3), ("zh", 2)]
    rows = csv.DictReader(io.StringIO(exported(document, "summary.csv").decode("utf-8-sig")))
    assert [(row["set"], row["estimate"]) for row in rows if row["row"] == "sd_between_takes"] == [
        ("en", "1.0"),
        ("zh", "1.0"),
    ]


def draft(study, **fields):
    test = ListeningTest(study=study)
    form = forms.TestForm(defaults_of(forms.TestForm(instance=test)) | fields, instance=test)
    assert form.is_valid(), form.errors
    return form.save_draft()


def test_a_test_takes_its_raters_language_from_its_sets_and_follows_a_change_of_them(study):
    test = draft(study, kind="mos")
    assert (sets_played(test), test.raters_language) == (["en"], "en")
    form = forms.TestForm(defaults_of(forms.TestForm(instance=test)) | {"sets": ["zh"]}, instance=test)
    assert form.is_valid()
    form.save_draft().refresh_from_db()
    assert (sets_played(test), test.raters_language, test.questions[0]["heading"]) == (["zh"], "zh", "自然度")
    assert [system.name for system in test.systems.all()] == ["base", "ours"]
    assert draft(study, sets=["zh"], language="English").raters_language == "en"


def test_a_test_needs_a_set_where_the_study_has_any(study):
    test = draft(study)
    form = forms.TestForm(defaults_of(forms.TestForm(instance=test)) | {"sets": []}, instance=test)
    assert form.errors == {"sets": ["Choose at least one test set."]}


def test_a_sample_is_even_over_sets_and_an_id_names_its_item_in_each(study):
    sampled = draft(study, sets=["en", "zh"], mode="sample", size=6)
    assert Counter(sampled.items.values_list("test_set", flat=True)) == {"en": 3, "zh": 3}
    listed = draft(study, sets=["en", "zh"], mode="list", keys="00001\nzh/00002")
    assert sorted(listed.items.values_list("key", flat=True)) == ["en/00001", "zh/00001", "zh/00002"]


def test_takes_do_not_pass_for_a_second_system_in_a_comparison(study):
    with pytest.raises(InputError, match="at least two"):
        create_test(study=study, name="Pairs", kind="preference", systems=[study.systems.get(name="ours")])


@pytest.fixture
def rated(scored):
    """Raters give 4 in English and 2 in Mandarin, and one more to an odd item of ours."""
    test = create_test(study=scored, name="Both", kind="mos", target=2, gold_checks=False, training=False)
    open_test(test, wait=True)
    for _ in range(2):
        simulate_rater(
            test,
            lambda output, _: (
                {"en": 4, "zh": 2}[output.item.test_set]
                + (output.system.name == "ours") * (output.item_id % 2)
            ),
        )
    return test


def test_a_test_draws_takes_evenly_and_reports_and_exports_each_set_apart(rated, tmp_path, admin_client):
    played = rated.clips.filter(variant="plain", output__system__name="ours")
    drawn = Counter(played.values_list("item__test_set", "output__take"))
    assert drawn == {(name, take): 2 for name in ("en", "zh") for take in "123"}
    expected = {"en": {"ours": 4.5, "base": 4, "solo": 4}, "zh": {"ours": 2.5, "base": 2}}

    def means(findings):
        return {name: findings.headline.analysis.systems[name].estimate.value for name in findings.systems}

    assert {name: means(findings) for name, findings in findings_by_set(rated).items()} == expected
    path = tmp_path / "raw.csv"
    path.write_text("".join(raw_csv(rated)), newline="")
    rows = [
        row for row in csv.DictReader(io.StringIO(path.read_text("utf-8-sig"))) if row["system"] == "ours"
    ]
    assert {(row["set"], row["take"]) for row in rows} == drawn.keys()
    assert {row["item"] for row in rows} == set(IDS)
    by_set = analyze_file(path, RatingsOptions()).report.findings_by_set
    assert {name: means(each) for name, each in by_set.items()} == expected
    assert {
        name: means(analyze_file(path, RatingsOptions(test_set=name)).report.findings) for name in expected
    } == expected

    correlated = build_report(rated.study, rated, "zh").correlated
    [compared] = [found for metric, found in correlated.items() if metric.test_set == "zh"]
    heard = [
        100 + int(clip.item.id_in_set) + int(clip.output.take) for clip in played.filter(item__test_set="zh")
    ]
    is_ours = compared.system == compared.ratings.system_names.index("ours")
    assert sorted(compared.values[is_ours]) == sorted(heard)

    page = admin_client.get(reverse("report", args=[rated.study.slug]), {"set": "zh"})
    assert means(page.context["document"].findings) == expected["zh"]
    assert "set=zh" in page.context["download_query"]
    assert admin_client.get(reverse("report", args=[rated.study.slug]), {"set": "fr"}).status_code == 404
    tables = admin_client.get(reverse("breakdown", args=[rated.study.slug])).context["tables"]
    assert [table.rows[0][table.columns.index("ours")].text for table in tables[:2]] == ["4.50", "2.50"]
    rows = admin_client.get(reverse("listen", args=[rated.study.slug]), {"set": "zh"}).context["rows"]
    shown = {clip.output for _, cells in rows for _, takes in cells for clip in takes if clip.ratings}
    assert shown == {clip.output for clip in rated.clips.filter(item__test_set="zh", variant="plain")}


def test_an_archive_keeps_sets_takes_and_steps(study, tmp_path):
    study.systems.filter(name="ours").update(run="big", step=900)
    draft(study, sets=["zh"])
    export_study(study, tmp_path / "it.zip")
    copy = import_study(tmp_path / "it.zip", name="it.zip")

    def held(of):
        outputs = Output.objects.filter(system__study=of)
        facts = outputs.values_list(
            "system__name", "system__run", "system__step", "item__test_set", "item__key", "take"
        )
        return set(facts), list(of.tests.values_list("sets", "language"))

    assert copy != study
    assert held(copy) == held(study)


def test_only_a_gap_inside_a_set_is_missing(scored):
    def missing():
        return {each.language_name: each.missing for each in ScoringProgress(scored).metrics}

    assert missing() == {"English": 0, "Mandarin Chinese": 0}
    Output.objects.get(system__name="ours", item__key="zh/00001", take="2").delete()
    assert missing() == {"English": 0, "Mandarin Chinese": 1}
    ours = metric_results(scored)[1].systems[scored.systems.get(name="ours").pk]
    assert (ours.n, ours.missing) == (6, 1)


def defaults_of(form):
    return {field.name: field.value() for field in form}
