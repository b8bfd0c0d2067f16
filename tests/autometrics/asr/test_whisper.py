import json
import socket
import sys

import numpy as np
import pytest

from autometrics.asr import find_recogniser
from autometrics.audio.sound import Sound, decode
from autometrics.weights import ModelError
from tests.factories import tone

pytestmark = pytest.mark.slow


@pytest.mark.models
@pytest.mark.realdata
@pytest.mark.parametrize("language", ["en", "zh"])
def test_batched_transcripts_of_16_khz_speech_equal_a_plain_loops(real_data, cache, language):
    folder = real_data / f"tts-{language}"
    expected = json.loads((folder / "whisper-base.expected.json").read_text())["systems"]["human"]
    whisper = find_recogniser("openai/whisper-base", cache)
    paths = sorted((folder / "human").iterdir())[:3]
    singly = [expected["transcripts"][path.stem] for path in paths]
    assert whisper.transcribe_batch([decode(path) for path in paths], language) == singly


@pytest.mark.models
@pytest.mark.realdata
def test_audio_over_30_seconds_is_transcribed_to_its_end(real_data, cache):
    last, *others = sorted((real_data / "tts-en/human").iterdir())
    opening = np.concatenate([decode(path).samples for path in others])[: 35 * 16000]
    sound = Sound(np.concatenate([opening, np.zeros(8000, np.float32), decode(last).samples]), 16000)
    transcript = find_recogniser("openai/whisper-base", cache).transcribe(sound, "en")
    assert sound.seconds > 35
    assert "so silly" in transcript[-30:]


@pytest.mark.models
@pytest.mark.realdata
def test_reduced_precision_still_hears_the_words_under_its_own_recipe(real_data, cache):
    whisper = find_recogniser("openai/whisper-tiny", cache, "bfloat16")
    assert "silly" in whisper.transcribe(decode(min((real_data / "tts-en/human").iterdir())), "en")
    assert whisper.recipe("en").settings["precision"] == "bfloat16"


@pytest.mark.models
def test_a_language_that_whisper_lacks_is_refused(cache):
    with pytest.raises(ModelError, match="does not transcribe Zulu"):
        find_recogniser("openai/whisper-base", cache).transcribe(tone(), "zu")


@pytest.mark.parametrize(
    ("config", "cause"), [(None, "no config.json"), ("{", "Expecting"), ('{"model_type": "bert"}', "'bert'")]
)
def test_a_folder_that_is_not_a_whisper_is_refused_with_the_cure(tmp_path, cache, config, cause):
    if config:
        (tmp_path / "config.json").write_text(config)
    with pytest.raises(ModelError, match=f"{cause}.*--asr"):
        find_recogniser(str(tmp_path), cache)


def test_damaged_weights_fail_as_a_model_and_not_as_a_clip(tmp_path, cache):
    (tmp_path / "config.json").write_text('{"model_type": "whisper"}')
    (tmp_path / "model.safetensors").write_text("cut short")
    with pytest.raises(ModelError, match="cannot be used"):
        find_recogniser(str(tmp_path), cache).transcribe(tone(), "en")


def test_without_torch_the_message_says_how_to_add_the_extra(cache, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ModelError, match=r'pip install "\.\[metrics\]"'):
        find_recogniser("openai/whisper-base", cache)


@pytest.fixture
def unreachable_hub():
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unanswered.getsockname()[1]}"


@pytest.fixture
def batch(tmp_path):
    (tmp_path / "batch/alpha").mkdir(parents=True)
    (tmp_path / "batch/meta.lst").write_text("one|Hello.\n")
    (tmp_path / "batch/alpha/one.wav").write_bytes(tone(amplitude=0).to_wav())
    return tmp_path / "batch"


def test_with_no_network_a_new_model_fails_without_retrying(earwitness, batch, unreachable_hub, tmp_path):
    result = earwitness("score", batch, HF_ENDPOINT=unreachable_hub, HF_HUB_CACHE=str(tmp_path / "hub"))
    assert result.returncode == 1
    assert "openai/whisper-large-v3 cannot be used" in result.stderr
    assert "Retrying" not in result.stderr


@pytest.mark.models
def test_a_model_downloads_once_and_then_needs_no_network(earwitness, batch, unreachable_hub, tmp_path):
    command = ["score", batch, "--asr", "openai/whisper-tiny", "--json"]
    hub = {"HF_HUB_CACHE": str(tmp_path / "hub")}
    online = earwitness(*command, **hub)
    offline = earwitness(
        *command, **hub, HF_ENDPOINT=unreachable_hub, EARWITNESS_HOME=str(tmp_path / "other")
    )
    assert (online.returncode, offline.returncode) == (0, 0), online.stderr + offline.stderr
    assert offline.stdout == online.stdout
