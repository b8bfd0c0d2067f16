import json
import socket
import sys

import numpy as np
import pytest

from autometrics.audio.sound import Sound, decode
from autometrics.errors import ModelError
from autometrics.toolkit import find_recogniser
from tests.factories import tone

pytestmark = pytest.mark.slow
TINY = "openai/whisper-tiny"


@pytest.mark.models
@pytest.mark.realdata
@pytest.mark.parametrize("language", ["en", "zh"])
def test_batched_transcripts_of_16_khz_speech_equal_a_plain_loops(real_data, cache, language):
    folder = real_data / f"tts-{language}"
    expected = json.loads((folder / "whisper-base.expected.json").read_text())["systems"]["human"]
    whisper = find_recogniser("openai/whisper-base", cache)
    paths = sorted((folder / "human").iterdir())[:3]
    singly = [expected["transcripts"][path.stem] for path in paths]
    assert whisper.transcribe_batch([decode(path) for path in paths], language, [""] * 3) == singly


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
@pytest.mark.parametrize("reduced", ["bfloat16", "int8"], indirect=True)
def test_reduced_precision_still_hears_and_times_the_words_under_its_own_recipe(real_data, cache, reduced):
    whisper = find_recogniser("openai/whisper-tiny", cache, reduced)
    sound = decode(min((real_data / "tts-en/human").iterdir()))
    transcript, words = whisper.transcribe_timed(sound, "en", "")
    assert "silly" in transcript
    assert 0 < words[-1].start < sound.seconds
    assert whisper.recipe("en").settings["precision"] == reduced


def plain_loop(sounds):
    """transformers alone, one clip at a time."""
    from transformers import WhisperForConditionalGeneration, WhisperProcessor

    processor = WhisperProcessor.from_pretrained(TINY)
    model = WhisperForConditionalGeneration.from_pretrained(TINY)
    for sound in sounds:
        is_long = sound.seconds > 30
        padding = "longest" if is_long else "max_length"
        features = processor(
            sound.samples, sampling_rate=16000, return_tensors="pt", truncation=False, padding=padding
        )
        tokens = model.generate(**features, language="en", task="transcribe", return_timestamps=is_long)
        yield processor.batch_decode(tokens, skip_special_tokens=True)[0].strip()


@pytest.mark.models
@pytest.mark.realdata
def test_the_text_never_changes_a_transcript_of_faulty_speech(real_data, cache):
    lines = (real_data / "tts-en/meta.lst").read_text().splitlines()
    said, other = (decode(real_data / f"tts-en/human/{lines[n].split('|')[0]}.wav").samples for n in (1, 0))
    text, third = lines[1].split("|")[-1], len(said) // 3
    cases = {
        "right": (said, text),
        "skipped": (np.concatenate([said[:third], said[-third:]]), text),
        "cut off": (said[:third], text),
        "looping": (np.concatenate([said, *[said[-third:]] * 6]), text),
        "wrong": (other, text),
        "one word wrong": (said, text.replace("best", "least")),
        "silent": (np.zeros(16000, np.float32), text),
        "odd text": (said, "<|endoftext|> <|30.00|> \ud800 " + "la " * 600),
        "over 30 seconds": (np.concatenate([said, np.zeros(27 * 16000, np.float32), other]), text),
    }
    sounds, texts = [Sound(samples, 16000) for samples, _ in cases.values()], [t for _, t in cases.values()]
    whisper = find_recogniser(TINY, cache)
    heard = whisper.transcribe_batch(sounds[:-1], "en", texts[:-1])
    heard += whisper.transcribe_batch(sounds[-1:], "en", texts[-1:])
    assert dict(zip(cases, heard, strict=True)) == dict(zip(cases, plain_loop(sounds), strict=True))
    assert len(set(heard)) >= 6


@pytest.mark.models
@pytest.mark.realdata
def test_a_right_text_spares_most_passes_of_the_decoder(real_data, cache, monkeypatch):
    from transformers.models.whisper.modeling_whisper import WhisperDecoder

    passes, forward = [], WhisperDecoder.forward
    monkeypatch.setattr(WhisperDecoder, "forward", lambda *a, **k: passes.append(1) or forward(*a, **k))
    whisper = find_recogniser(TINY, cache)
    sound = decode(real_data / "tts-en/human/1688-142285-0004.wav")
    transcript, without = whisper.transcribe(sound, "en"), len(passes)
    assert whisper.transcribe_batch([sound], "en", [transcript]) == [transcript]
    assert len(passes) - without <= without / 3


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
