"""Times from `earwitness synth` in each view of the results."""

import json
from pathlib import Path

import numpy as np
import pytest

import earwitness
from annotation.api.tokens import make_token
from annotation.imports.importing import import_folder
from annotation.imports.score_files import import_score_file
from annotation.models import Score
from annotation.results.joining import results_of
from annotation.results.observations import Measure, Scored, Source
from annotation.results.wording.metric_tables import with_metrics
from annotation.scoring.control import configure_scoring
from annotation.scoring.progress import ScoringProgress
from annotation.stats.intervals import percentile_difference
from annotation.studies.lifecycle import create_study
from autometrics.samples import Measurement
from tests.annotation.results.files import gate_of, run
from tests.batch_files import write_files
from tests.factories import tone
from tests.jobs import run_pending

ITEMS = 101
# The later step is quicker on the whole, but slow on a sixth of the items.
SECONDS = {1: [0.3 + n / 1000 for n in range(ITEMS)], 2: [0.1 if n < 84 else 0.9 for n in range(ITEMS)]}


@pytest.fixture
def batch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EARWITNESS_HOME", str(tmp_path / "home"))
    files = {
        "items.jsonl": "\n".join(json.dumps({"id": f"u{n}", "text": "Hello there."}) for n in range(ITEMS))
    }
    for step, times in SECONDS.items():
        place = {"system": f"big-{step}", "run": "big", "step": step, "set": "", "seed": 0, "audio": "a.wav"}
        lines = [
            json.dumps(
                place
                | {
                    "id": n,
                    "item": f"u{n}",
                    "timing": {"ttfa": time, "rtf": 1, "stalls": 0, "concurrency": 1},
                }
            )
            for n, time in enumerate(times)
        ]
        files |= {f"big-{step}/synth.jsonl": "\n".join(lines), f"big-{step}/a.wav": tone().to_wav()}
    return write_files(tmp_path / "speech", files)


def test_the_percentiles_are_in_the_scores_the_table_and_the_gate(batch):
    scores = earwitness.score(batch, "ttfa,stalls", out="scores.json")
    assert [scores.flat("big-1")[f"ttfa{end}"] for end in ("", "_p50", "_p95")] == pytest.approx(
        [0.35, 0.35, 0.395]
    )
    assert "p50 0.100, p95 0.900" in run("table scores.json").stdout
    assert "(p50 0.100, p95 0.900)" in repr(earwitness.table(scores))
    assert "p95" in repr(scores)
    assert "stalls_p95" not in scores.flat("big-1")
    for name in ("t.tex", "t.md"):
        run(f"table scores.json --out {name}")
        assert "(p50 0.100, p95 0.900)" in Path(name).read_text()
    margins = {"ttfa": 0.05, "ttfa_p50": 0.05, "ttfa_p95": 0.05}
    gate = earwitness.compare(scores, new="big-2", against="big-1", margin=margins)
    checks = gate.to_dict()["checks"]
    assert {each["metric"]: each["verdict"] for each in checks} == {
        "ttfa": "pass",
        "ttfa_p50": "pass",
        "ttfa_p95": "fail",
    }
    assert "Time to first audio (s) ↓, p95" in repr(gate)
    assert checks[2]["estimate"] == pytest.approx(0.9 - 0.395)


@pytest.mark.django_db
def test_a_system_that_was_not_timed_is_passed_over(batch):
    write_files(batch, {f"human/u{n}.wav": tone(300).to_wav() for n in range(ITEMS)})
    scores = earwitness.score(batch, "ttfa,duration")
    assert scores.complete
    study = create_study(name="Timed", language="en")
    configure_scoring(study, metrics=["ttfa", "duration"])
    import_folder(study=study, path=batch)
    run_pending()
    progress = ScoringProgress(study)
    assert (progress.total, progress.pending, progress.failed) == (5 * ITEMS, 0, 0)
    for source in scores, study.slug:
        table = earwitness.table(source).to_dict()
        cells = {row["system"]: row["cells"] for row in table["rows"]}
        assert [cells[name]["ttfa"]["n"] for name in ("human", "big-1")] == [0, ITEMS]
        assert cells["human"]["duration"]["n"] == ITEMS
        assert not [each for each in table["caveats"] if each["blocks"]]
        gate = earwitness.compare(source, new="human", against="big-1", margin={"ttfa": 1})
        assert gate.verdict == "inconclusive"


def test_python_prints_nothing_when_it_writes_a_file(batch, capsys):
    earwitness.table(earwitness.score(batch, "ttfa", out="scores.json"), out="table.md")
    assert Path("table.md").exists() and not "".join(capsys.readouterr())


def test_a_metric_with_no_percentiles_takes_no_margin_on_one(batch):
    with pytest.raises(earwitness.Error, match="no percentiles"):
        earwitness.compare(
            earwitness.score(batch, "clipping"), new="big-2", against="big-1", margin={"clipping_p95": 1}
        )


@pytest.mark.django_db
def test_the_percentiles_are_in_a_studys_report_curves_and_api(batch, client, admin_user):
    study = create_study(name="Timed", language="en")
    configure_scoring(study, metrics=["ttfa"])
    import_folder(study=study, path=batch)
    run_pending()
    for command in ("report timed", "report timed --curves"):
        assert "0.395" in run(command).stdout
    client.force_login(admin_user)
    page = client.get("/studies/timed/compare/?new=big-2&against=big-1&margin:ttfa_p95=0.05")
    assert 'name="margin:ttfa_p95" value="0.05"' in page.text and page.context["gate"].verdict == "fail"
    assert json.loads(run("report timed --curves --json").stdout)["curves"][0]["checkpoints"][1]["p95"] == 0.9
    rows = client.get(
        "/api/v1/studies/timed/scoring/results/",
        headers={"Authorization": f"Bearer {make_token(admin_user, 't')}"},
    ).json()["results"]
    assert {row["system"]: row["p50"] for row in rows} == pytest.approx({"big-1": 0.35, "big-2": 0.1})


@pytest.mark.django_db
def test_imported_times_stay_with_their_own_system_where_the_audio_is_the_same(batch, tmp_path):
    study = create_study(name="Timed", language="en")
    import_folder(study=study, path=batch)
    earwitness.score(batch, "ttfa", out="scores.json")
    import_score_file(study, tmp_path / "scores.json")
    stored = Score.objects.values_list("output__system__step", "output__item__key", "value")
    assert sorted(stored) == sorted(
        (step, f"u{n}", time) for step in SECONDS for n, time in enumerate(SECONDS[step])
    )


def test_a_percentiles_interval_needs_enough_items_and_covers_the_truth():
    random = np.random.default_rng(0)
    assert percentile_difference(range(85), range(85), percentile=95).ends == (None, None)
    truth = (2 - 1) * np.log(20)  # the 95th percentile of an exponential is its scale times log 20
    ends = [
        percentile_difference(*random.exponential([[2], [1]], (2, 86)), percentile=95).ends
        for _ in range(200)
    ]
    assert sum(low <= truth <= high for low, high in ends) >= 190


def test_more_takes_of_the_same_items_do_not_narrow_a_percentiles_interval():
    def ends(items, takes):
        return percentile_difference([[n] * takes for n in range(items)], [[0]] * 99, percentile=95).ends

    assert ends(20, takes=5) == (None, None)
    assert ends(200, takes=5) == ends(200, takes=1) != (None, None)


def test_a_slow_take_is_not_hidden_in_its_items_mean():
    def timed(*takes):
        return {str(item): {str(n): Measurement(each) for n, each in enumerate(takes)} for item in range(90)}

    outcomes, texts = {"new": timed(0.1, 0.1, 1), "old": timed(0.4, 0.4, 0.4)}, dict.fromkeys(timed(), "")
    measure = Measure(key="ttfa", label="Time", unit="s", lower_is_better=True)
    results = results_of(Source([Scored(measure=measure, outcomes=outcomes, texts=texts, size=90)]))
    assert results.results[0].estimates["new"].p95 == 1
    [check] = gate_of(results, "new", "old", ["ttfa_p95=0.2"]).checks
    assert (check.verdict, check.figures[0]) == ("fail", pytest.approx(0.6))


def test_a_note_on_several_sets_reads_as_a_sentence():
    measure = Measure(key="ttfa", label="Time", unit="s", lower_is_better=True)
    outcomes, texts = {"ours": {item: {"": Measurement(0.1)} for item in "ab"}}, dict.fromkeys("ab", "")
    sets = [
        Scored(measure=measure, test_set=name, outcomes=outcomes, texts=texts, size=2)
        for name in ("en", "zh")
    ]
    notes = with_metrics(None, results_of(Source(sets)).results, {}).notes
    assert notes[0] == "Time in en and Time in zh: lower is better; 2 items."
