"""A study with two test sets that share their ids, and a system with takes, from scores to exports."""

import csv
import io
import json

import pytest

from annotation.audio_store import store_sound
from annotation.models import Item, Output, System
from annotation.reports.formats.exports import EXPORT_NAMES, export
from annotation.reports.wording.document import study_document
from annotation.scoring.results import metric_results
from annotation.scoring.score_tables import import_score_table
from annotation.studies.lifecycle import create_study
from autometrics.errors import InputError
from tests.factories import tone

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
    document = study_document(scored, None)
    for name in "tables.tex", "tables.md", "report.html", "means.svg":
        assert name in EXPORT_NAMES
        assert all(f"quality, {each}" in export(document, name)[0].decode() for each in ("en", "zh"))
    summary = json.loads(export(document, "summary.json")[0])
    assert [(each["set"], len(each["systems"])) for each in summary["metrics"]] == [("en", 3), ("zh", 2)]
    rows = csv.DictReader(io.StringIO(export(document, "summary.csv")[0].decode("utf-8-sig")))
    assert [(row["set"], row["estimate"]) for row in rows if row["row"] == "sd_between_takes"] == [
        ("en", "1.0"),
        ("zh", "1.0"),
    ]
