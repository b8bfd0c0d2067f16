import pytest

import earwitness
from annotation.models import CachedResult
from annotation.reports.current import build_report
from annotation.scoring.control import configure_scoring
from annotation.scoring.progress import ScoringProgress
from tests.batch_files import write_files
from tests.factories import tone
from tests.jobs import run_pending
from tests.recognisers import ScriptedRecogniser
from tests.reports import metric_results

SAID, HEARD = "他在银行买书。", "她再银形卖书"


@pytest.fixture
def recogniser(monkeypatch, tmp_path):
    monkeypatch.setenv("EARWITNESS_HOME", str(tmp_path / "home"))
    return ScriptedRecogniser(monkeypatch, lambda sound: HEARD)


def test_a_batch_gets_the_rate_for_its_mandarin_from_the_transcripts_of_cer(recogniser, tmp_path):
    files = {"items.csv": f"id,text,language\nu1,{SAID},zh\nu2,Hello,en\n"}
    files |= {f"a/u{n}.wav": tone(seconds=n).to_wav() for n in (1, 2)}
    scores = earwitness.score(write_files(tmp_path / "batch", files), "cer,pinyin")
    figures = scores.to_dict()
    assert [row["pinyin"] for row in figures["items"]] == [pytest.approx(100 * 2 / 6), None]
    assert figures["items"][0]["cer"] == pytest.approx(100 * 4 / 6)
    totals = figures["systems"]["a"]["pinyin"]["totals"]
    assert [totals[name] for name in ("homophone", "tone", "syllable", "substitutions")] == [2, 1, 1, 2]
    assert (scores.complete, recogniser.calls) == (True, 2)


def test_a_batch_with_no_mandarin_is_refused(recogniser, tmp_path):
    batch = write_files(tmp_path / "batch", {"meta.lst": "u1|Hi", "a/u1.wav": tone().to_wav()})
    with pytest.raises(earwitness.Error, match="'pinyin' is for Mandarin"):
        earwitness.score(batch, "pinyin")


def test_a_study_adds_the_rate_from_its_stored_transcripts(recogniser, study):
    study.items.exclude(key="utt0").update(language="zh", text=SAID)
    configure_scoring(study, metrics=["cer"])
    run_pending()
    CachedResult.objects.all().delete()
    calls = recogniser.calls
    configure_scoring(study, metrics=["cer", "pinyin"])
    run_pending()
    [result] = [each for each in metric_results(study) if each.key == "pinyin"]
    assert (result.language, {round(value, 2) for value in result.values.values()}) == ("zh", {33.33})
    progress = ScoringProgress(study)
    assert (progress.pending, progress.failed, progress.problems, recogniser.calls) == (0, 0, [], calls)
    assert "Wrong tones" in build_report(study, None).sections["metric"]()[-1].columns
