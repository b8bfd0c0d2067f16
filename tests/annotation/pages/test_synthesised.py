"""A study made from a folder of `earwitness synth`, in which some outputs failed."""

import json

import pytest
from django.urls import reverse

import earwitness
from annotation.backups.archive import portable_rows
from annotation.imports.importing import import_folder
from annotation.models import Output
from annotation.studies.lifecycle import create_study
from tests.annotation.listening.helpers import make_open_test, rate
from tests.factories import tone
from tests.jobs import run_pending
from tests.recognisers import ScriptedRecogniser

TEXTS = {"en": "This is sentence number {}.", "zh": "这是第{}句话。"}


@pytest.fixture
def spoken(db, tmp_path, monkeypatch):
    ScriptedRecogniser(monkeypatch)

    def model(step):
        def speak(text, seed):
            if step == 3 or (step == 2 and "1" in text):
                raise RuntimeError("Out of <b>memory</b> at http://gpu.example/v1")
            return tone(200 + hash((step, text, seed)) % 900).to_wav()

        return speak

    for language, text in TEXTS.items():
        rows = (
            json.dumps({"id": f"u{n}", "text": text.format(n), "instruction": "Softly."}) for n in range(4)
        )
        (listed := tmp_path / f"{language}.jsonl").write_text("\n".join(rows))
        for step in (1, 2, 3):
            earwitness.synth(
                listed, tmp_path / "out", model(step), run="big", step=step, test_set=language, takes=2
            )
    study = create_study(name="Spoken", language="en")
    import_folder(study=study, path=tmp_path / "out")
    run_pending()
    return study


def test_every_page_takes_failed_outputs_and_raters_never_get_one(spoken, admin_client):
    test = make_open_test(spoken, kind="mos", systems=list(spoken.systems.exclude(step=3)))
    rate(test)
    assert test.clips.exists()
    assert not test.clips.filter(output__isnull=False, output__audio=None).exists()
    failed = Output.objects.filter(system__step=2, audio=None).first()
    names = [
        "study",
        "report",
        "listen",
        "curves",
        "paper_table",
        "compare",
        "breakdown",
        "scoring_panel",
        "samples",
    ]
    urls = [reverse(name, args=[spoken.slug]) for name in names]
    urls += [reverse("system", args=[spoken.slug, system.pk]) for system in spoken.systems.all()]
    assert {admin_client.get(url, {"set": name}).status_code for url in urls for name in TEXTS} == {200}
    item_page = admin_client.get(reverse("item", args=[spoken.slug, failed.item_id])).text
    assert item_page.count("Out of &lt;b&gt;memory") == 4  # two systems, two takes
    assert "12 of 16" in admin_client.get(reverse("study", args=[spoken.slug])).text


def test_an_archive_keeps_the_times_and_the_failures_but_no_address(spoken):
    rows = [row["synthesis"] for row in portable_rows(Output.objects.all())]
    assert (sum("rtf" in row for row in rows), sum("error" in row for row in rows)) == (28, 20)
    assert "gpu.example" not in str(rows)


def test_shards_count_each_failure_once(spoken, tmp_path):
    shards = [earwitness.score(tmp_path / "out", "rtf", shard=f"{n}/2").to_dict() for n in (1, 2)]
    assert sum(shard["systems"]["big-2"]["rtf"]["failed"] for shard in shards) == 4
