import csv
import io
import json

import pytest
from django.urls import reverse

import earwitness
from annotation.audio_store import store_sound
from annotation.models import Output, Score
from annotation.reports.current import source_of
from annotation.reports.failures import faults_of
from annotation.results.gate import Check
from annotation.results.joining import results_of
from annotation.results.observations import Measure, Scored, Source
from annotation.results.sources import from_json
from annotation.scoring.worker import score_study
from autometrics.samples import Measurement
from tests.batch_files import write_files
from tests.factories import make_study, tone
from tests.recognisers import ScriptedRecogniser

pytestmark = pytest.mark.django_db
TEXT = "We <b>walked</b> along the quiet river."
HEARD = {
    0.5: "We walked along the quiet giver.",
    0.6: "We walked along",
    0.7: "We talked along the quiet giver.",
}


@pytest.fixture
def study(monkeypatch):
    """`ours` is cut off once in four, at 8 kHz, and says one word badly. Nobody's "river" is heard."""
    study = make_study(systems=("human", "ours"), items=4)
    study.items.update(text=TEXT)
    ours = Output.objects.filter(system__name="ours")
    ours.filter(item__key="utt0").update(audio=store_sound(tone(seconds=0.6, rate=8000)))
    ours.filter(item__key="utt1").update(audio=store_sound(tone(seconds=0.7)))
    faded = lambda sound: {"seconds": sound.seconds, "sample_rate": sound.rate, "gap": 0, "last_level": -40}  # noqa: E731
    monkeypatch.setattr("autometrics.metrics.word_times.waveform_facts", faded)
    ScriptedRecogniser(monkeypatch, lambda sound: HEARD[round(sound.seconds, 1)])
    score_study(study.pk)
    return study


def page_of_ours(study):
    return reverse("system", args=[study.slug, study.systems.get(name="ours").pk])


def test_the_worst_failure_comes_first_and_is_named(admin_client, study):
    for score in Score.objects.filter(output__system__name="ours").exclude(output__item__key="utt0"):
        score.details["gap"] = 2
        score.save()
    page = admin_client.get(page_of_ours(study))
    lines = page.context["parts"][0]["faults"][0]["sections"][0].lines
    assert [(line.key, line.own.percent) for line in lines[:2]] == [("long_silence", 75), ("cut_off", 25)]
    assert "silence or a long gap</strong>, in 75% of items, against 0% for human." in page.text


def test_the_export_has_each_rate_with_its_interval_and_sets_shared_misses_apart(admin_client, study):
    response = admin_client.get(
        reverse("evidence_file", args=[study.slug, "failures.csv"]), {"system": "ours"}
    )
    rows = list(csv.DictReader(io.StringIO(b"".join(response.streaming_content).decode("utf-8-sig"))))
    lines = {(row["section"], row["line"]): row for row in rows}
    cut = lines["failure", "cut_off"]
    # Wilson's interval for 1 of 4.
    assert [float(cut[name]) for name in ("percent", "low", "high")] == pytest.approx(
        [25, 4.56, 69.94], abs=0.01
    )
    assert (cut["items"], cut["baseline"], cut["baseline_percent"]) == ("utt0", "human", "0.0")
    assert (lines["shared", "river"]["count"], lines["token", "walked"]["items"]) == ("4", "utt1")
    assert ("token", "river") not in lines


def test_items_with_no_transcript_are_counted_apart_and_said_to_be(admin_client, study):
    page, file = (
        page_of_ours(study),
        reverse("evidence_file", args=[study.slug, "failures.json"]),
    )
    assert "leave out" not in admin_client.get(page).text
    Score.objects.filter(output__system__name="ours", output__item__key="utt3").delete()
    assert "leave out 1 of the items" in admin_client.get(page).text
    lines = json.loads(admin_client.get(file).getvalue())["lines"]
    cut = [line for line in lines if line["line"] == "cut_off"]
    assert [
        (row["system"], row["baseline"], row["items"], row["of"], row["items_left_out"]) for row in cut
    ] == [
        ("ours", "human", ["utt0"], 3, 1),
        ("human", "ours", [], 4, 0),
    ]


def test_scores_with_no_facts_of_the_waveform_still_serve_and_say_so(admin_client, study):
    for score in Score.objects.all():
        score.details = {"transcript": score.details["transcript"]}
        score.save()
    page = admin_client.get(page_of_ours(study)).text
    assert all(part in page for part in ("25.0%", "4 clips were made without a look", "down to 8 kHz"))


@pytest.mark.browser
def test_a_line_opens_its_clips_beside_the_baselines(admin_page, study):
    admin_page.goto(page_of_ours(study))
    admin_page.get_by_role("link", name="Cut off").click()
    clips = admin_page.get_by_role("region", name="Clips")
    assert clips.locator("thead a").all_inner_texts() == ["ours", "human"]
    assert clips.locator("del").all_inner_texts() == ["the quiet river", "river"]
    assert admin_page.request.get(clips.locator(".play").first.get_attribute("data-audio")).ok
    admin_page.set_viewport_size({"width": 360, "height": 740})
    assert admin_page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_failures_rate_serves_the_gate_and_the_table(study):
    results = results_of(source_of(study))
    [column] = [each for each in results.results if each.is_called("cut_off")]
    assert {name: entry.mean for name, entry in column.estimates.items()} == {"human": 0, "ours": 25}
    gap = column.between("ours", "human")
    assert (gap.estimate.value, Check("", column, 0, gap, []).method) == (25, "paired score interval")


def test_a_scored_batch_gives_the_same_rates_and_warns_of_a_low_sample_rate(monkeypatch, tmp_path):
    monkeypatch.setenv("EARWITNESS_HOME", str(tmp_path / "home"))
    ScriptedRecogniser(monkeypatch, lambda sound: HEARD[round(sound.seconds, 1)].replace("giver", "river"))
    clips = {"ours/u1.wav": tone(seconds=0.6, rate=8000), "ours/u2.wav": tone()}
    files = {"meta.lst": f"u1|{TEXT}\nu2|{TEXT}\n"} | {name: clip.to_wav() for name, clip in clips.items()}
    scores = earwitness.score(write_files(tmp_path / "batch", files)).to_dict()
    assert "down to 8 kHz" in scores["problems"][0]
    results = results_of(from_json(json.dumps(scores), "")).results
    [column] = [each for each in results if each.is_called("cut_off")]
    assert column.values["ours"] == {"u1": 100, "u2": 0}


def test_the_page_and_the_table_give_one_rate_with_takes_and_old_scores(study):
    """`ours` gets a second, whole take of the item that it cut off, and no score knows its clip's length."""
    first = Output.objects.get(system__name="ours", item__key="utt0")
    long_one = store_sound(tone(seconds=3))
    Output.objects.filter(system__name="ours", item__key="utt2").update(audio=long_one)
    second = Output.objects.create(system=first.system, item=first.item, audio=store_sound(tone()), take="2")
    for score in first.scores.all():
        Score.objects.create(output=second, recipe=score.recipe, value=0, details={"transcript": TEXT})
    for score in Score.objects.all():
        score.details = {"transcript": score.details["transcript"]}
        score.save()
    lines = faults_of(study, "", [first.system])["en"]["ours"].rates["failure"]
    assert (lines["cut_off"].percent, lines["cut_off"].items) == (12.5, ["utt0"])
    assert (lines["odd_duration"].percent, lines["odd_duration"].items) == (25, ["utt2"])
    columns = {
        each.measure.key: each for each in results_of(source_of(study)).results if each.measure.is_failure
    }
    assert columns.keys() == lines.keys() - {"cut_off", "long_silence"}
    for key, column in columns.items():
        own = column.estimates["ours"]
        assert (own.mean, own.low, own.high) == (lines[key].percent, lines[key].low, lines[key].high)


def test_a_clip_whose_voice_was_not_scored_does_not_count_as_steady():
    windows = [{"start": 5 * n, "end": 5 * n + 5, "value": 0.8 - 0.5 * (n > 2)} for n in range(6)]
    voices = {"drifts": Measurement(0.5, {"windows": windows}), "short": Measurement(0.8), "unscored": None}

    def scored(key, outcomes):
        by_system = {system: {"u": {"": one}} for system, one in outcomes.items()}
        measure = Measure(key=key, label=key, language="en")
        return Scored(measure=measure, outcomes=by_system, texts={"u": TEXT}, size=1)

    rates = scored("wer", dict.fromkeys(voices, Measurement(0, {"transcript": TEXT})))
    results = results_of(Source([rates, scored("ss_worst", voices)])).results
    [drift] = [each for each in results if each.is_called("voice_drift")]
    assert drift.values == {"drifts": {"u": 100}, "short": {"u": 0}, "unscored": {}}
