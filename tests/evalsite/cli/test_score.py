import json

import numpy as np
import pytest
import soundfile

from tests.factories import tone


@pytest.fixture
def batch(tmp_path):
    folder = tmp_path / "batch"
    (folder / "[bold]alpha").mkdir(parents=True)
    (folder / "meta.lst").write_text("one|Hello there.\n")
    (folder / "[bold]alpha/one.wav").write_bytes(tone().to_wav())
    return folder


@pytest.mark.models
@pytest.mark.realdata
def test_mandarin_matches_the_expected_rates_and_a_repeat_loads_no_model(earwitness, real_data, tmp_path):
    source, batch = real_data / "tts-zh", tmp_path / "batch"
    (batch / "human").mkdir(parents=True)
    for file in [source / "meta.lst", *(source / "human").iterdir()]:
        (batch / file.relative_to(source)).write_bytes(file.read_bytes())
    expected = json.loads((source / "whisper-base.expected.json").read_text())["systems"]["human"]

    first = earwitness("score", batch, "--asr", "openai/whisper-base", "--json")
    assert first.returncode == 0, first.stderr
    cer = json.loads(first.stdout)["systems"]["human"]["cer"]
    assert (cer["mean"], cer["pooled"]) == pytest.approx((expected["mean"], expected["pooled"]), abs=1e-3)

    again = earwitness(
        "score", batch, "--json", EARWITNESS_ASR="openai/whisper-base", PYTHONPROFILEIMPORTTIME="1"
    )
    assert again.stdout == first.stdout
    imported = {line.rpartition("|")[2].strip() for line in again.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"torch", "transformers", "django"}


def test_a_model_that_is_not_there_prints_the_counts_and_the_cure_and_exits_1(earwitness, batch):
    result = earwitness("score", batch, "--asr", batch / "absent", "--json")
    assert result.returncode == 1
    wer = json.loads(result.stdout)["systems"]["[bold]alpha"]["wer"]
    assert (wer["mean"], wer["n"], wer["failed"]) == (None, 0, 1)
    assert result.stderr.count("no such folder. Supply a") == 1


def test_the_table_shows_a_systems_name_as_written(earwitness, batch):
    assert "[bold]alpha" in earwitness("score", batch, "--asr", batch / "absent").stdout


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("one|Hello.\n", ["--metrics", "wer,bleu"], "no metric 'bleu'"),
        ("one|Hello.\n", ["--language", "??"], "not a language"),
        ("one|Hello.\ntwo\n", [], "meta.lst, line 2"),
        ("other|Hello.\n", [], "no audio for any item"),
    ],
)
def test_bad_input_exits_2_with_its_cause(earwitness, batch, table, options, message):
    (batch / "meta.lst").write_text(table)
    result = earwitness("score", batch, "--json", *options)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_channels_in_opposite_phase_are_scored_as_one_with_a_warning(earwitness, batch):
    samples = tone(seconds=1).samples
    soundfile.write(batch / "[bold]alpha/one.wav", np.stack([samples, -samples], axis=1), 16000)
    (batch / "mono").mkdir()
    soundfile.write(batch / "mono/one.wav", samples, 16000)
    result = earwitness("score", batch, "--metrics", "loudness", "--json")
    stereo, mono = (item["loudness"] for item in json.loads(result.stdout)["items"])
    assert stereo == pytest.approx(mono, abs=0.01)
    assert result.stderr.count("opposite phase") == 1


@pytest.mark.parametrize("encoding", ["ascii", "latin-1"])
def test_json_is_whole_in_a_locale_that_lacks_its_characters(earwitness, batch, encoding):
    (batch / "[bold]alpha").rename(batch / "Zoë 模型 🙂")
    result = earwitness("score", batch, "--metrics", "duration", "--json", PYTHONIOENCODING=encoding)
    assert list(json.loads(result.stdout)["systems"]) == ["Zoë 模型 🙂"]
