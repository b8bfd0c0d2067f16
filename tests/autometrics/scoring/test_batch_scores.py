import pytest

from autometrics.cache import Cache
from autometrics.metrics import find_metrics
from autometrics.options import Options
from autometrics.reading.batches.reading import open_batch
from autometrics.toolkit import Toolkit
from tests.factories import tone
from tests.recognisers import ScriptedRecogniser
from tests.scores import scored_as_dict

# The scripted recogniser tells the clips apart by their length in seconds.
HEARD = {1: "One too.", 2: "a b c d e f g h", 3: "你好世間"}


@pytest.fixture
def recogniser(monkeypatch):
    return ScriptedRecogniser(monkeypatch, lambda sound: HEARD[round(sound.seconds)])


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "batch"
    (folder / "alpha").mkdir(parents=True)
    (folder / "meta.lst").write_text("short|One, two!\nlong|A b c d e f g h\n")
    (folder / "alpha/short.wav").write_bytes(tone(seconds=1).to_wav())
    (folder / "alpha/long.wav").write_bytes(tone(seconds=2).to_wav())
    return folder


def score(folder, metrics=("cer", "wer"), asr=""):
    with open_batch(folder) as batch:
        return scored_as_dict(
            batch, find_metrics(metrics), Toolkit(Cache(folder.parent / "cache"), Options(asr=asr))
        )


def test_the_mean_weighs_items_alike_and_the_pooled_rate_by_length(folder, recogniser):
    alpha = score(folder)["systems"]["alpha"]
    assert (alpha["wer"]["mean"], alpha["wer"]["pooled"], alpha["wer"]["low"]) == (25, 10, 0)
    assert alpha["cer"]["pooled"] == pytest.approx(100 / 14)
    assert alpha["wer"]["totals"]["substitutions"] == 1


def test_a_bad_file_fails_alone_and_a_missing_one_is_counted(folder, recogniser):
    (folder / "beta").mkdir()
    (folder / "beta/short.wav").write_text("not audio")
    result = score(folder)
    counts = {
        name: [by["wer"][key] for key in ("n", "missing", "failed")] for name, by in result["systems"].items()
    }
    assert counts == {"alpha": [2, 0, 0], "beta": [0, 1, 1]}
    assert result["items"][-1]["wer"] is None
    assert "damaged" in result["items"][-1]["errors"]["wer"]


def test_a_clip_that_breaks_the_model_fails_alone_and_is_tried_again_next_time(folder, recogniser):
    recogniser.hear = lambda sound: {1: "one two"}[round(sound.seconds)]
    assert score(folder)["systems"]["alpha"]["wer"]["failed"] == 1
    recogniser.hear = lambda sound: "a b c d e f g h"
    assert score(folder)["systems"]["alpha"]["wer"]["pooled"] == 0


def test_transcripts_are_reused_across_runs_metrics_and_corrected_texts(folder, recogniser):
    first = score(folder, ["wer"])
    assert score(folder, ["wer"]) == first
    (folder / "meta.lst").write_text("short|One too\nlong|A b c d e f g h\n")
    assert score(folder)["systems"]["alpha"]["wer"]["mean"] == 0
    assert recogniser.calls == 2


def test_new_audio_or_another_model_is_transcribed_afresh(folder, recogniser):
    score(folder)
    (folder / "alpha/short.wav").write_bytes(tone(300, seconds=1).to_wav())
    score(folder)
    assert recogniser.calls == 3
    assert score(folder, asr="other")["recipes"]["wer"]["en"]["model"] == "other"
    assert recogniser.calls == 5


def test_languages_are_never_averaged_together(folder, recogniser):
    (folder / "meta.lst").unlink()
    (folder / "items.csv").write_text("id,text,language\nshort,one two,en\nlong,你好 世间！啊,zh\n")
    (folder / "alpha/long.wav").write_bytes(tone(seconds=3).to_wav())
    wer = score(folder)["systems"]["alpha"]["wer"]
    assert (wer["mean"], wer["pooled"], wer["n"]) == (None, None, 2)
    assert {language: figures["mean"] for language, figures in wer["languages"].items()} == {
        "en": 50,
        "zh": 20,
    }


def test_a_text_of_punctuation_alone_fails_with_its_reason(folder, recogniser):
    (folder / "meta.lst").write_text("short|...\nlong|A b\n")
    result = score(folder)
    assert "no text" in result["items"][1]["errors"]["wer"]
    assert result["systems"]["alpha"]["wer"]["totals"]["runaway"] == 1


@pytest.mark.parametrize(
    ("environment", "option", "model"),
    [("", "", "openai/whisper-large-v3"), ("from-env", "", "from-env"), ("from-env", "chosen", "chosen")],
)
def test_a_chosen_model_beats_the_environment_which_beats_the_default(
    folder, recogniser, monkeypatch, environment, option, model
):
    monkeypatch.setenv("EARWITNESS_ASR", environment)
    assert score(folder, asr=option)["recipes"]["cer"]["en"]["model"] == model
