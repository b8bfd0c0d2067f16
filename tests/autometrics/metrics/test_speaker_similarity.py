import json
import os
import shutil

import pytest

from autometrics import weights as models
from autometrics.audio.sound import decode
from autometrics.errors import ModelError
from autometrics.metrics.voices import SpeakerSimilarity
from autometrics.options import Options
from autometrics.samples import AudioFile
from autometrics.toolkit import Toolkit
from tests.factories import tone
from tests.voices import speaker_model

pytestmark = pytest.mark.slow

torch = pytest.importorskip("torch")


def described(speaker, cache):
    return SpeakerSimilarity().recipe("en", Toolkit(cache, Options(speaker=str(speaker)))).description


@pytest.fixture
def clips(real_data):
    return real_data / "speaker-checkpoint"


@pytest.fixture
def checkpoint(clips):
    return clips / "tiny_wavlm_ecapa.pth"


@pytest.fixture(scope="module")
def xvector(tmp_path_factory):
    from transformers import Wav2Vec2FeatureExtractor, WavLMConfig, WavLMForXVector

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "conv_dim": [16] * 7, "tdnn_dim": [16] * 5}
    config = WavLMConfig(num_hidden_layers=1, num_attention_heads=2, initializer_range=0.5, **sizes)
    folder = tmp_path_factory.mktemp("xvector")
    WavLMForXVector(config).save_pretrained(folder)
    Wav2Vec2FeatureExtractor(do_normalize=True).save_pretrained(folder)
    return folder


@pytest.mark.realdata
def test_the_checkpoint_gives_what_seed_tts_eval_gives(score, cache, clips, checkpoint):
    expected = json.loads((clips / "expected.json").read_text())
    assert len(expected["cosine"]) == 6
    for pair, value in expected["cosine"].items():
        found = score("ss", *(clips / name for name in pair.split("|")), speaker=checkpoint)
        assert found.value == pytest.approx(value, abs=1e-4)
    model = speaker_model(str(checkpoint), cache)
    for name, vector in expected["embedding"].items():
        assert model.voice_of(AudioFile(clips / name)) == pytest.approx(vector, abs=1e-4)
    assert "not comparable with papers" in described(checkpoint, cache)


def test_an_xvector_model_embeds_as_transformers_does_and_is_marked(xvector, cache, tmp_path, monkeypatch):
    from transformers import AutoFeatureExtractor, WavLMForXVector

    clip = tmp_path / "clip.wav"
    clip.write_bytes(tone(amplitude=0.01).to_wav())
    features = AutoFeatureExtractor.from_pretrained(xvector)(
        decode(clip).samples, sampling_rate=16000, return_tensors="pt"
    )
    expected = WavLMForXVector.from_pretrained(xvector)(**features).embeddings[0].tolist()
    monkeypatch.setenv("EARWITNESS_SPEAKER", str(xvector))
    model = speaker_model("", cache)
    assert model.voice_of(AudioFile(clip)) == pytest.approx(expected, abs=1e-4 * max(expected))
    assert "on another scale" in described("", cache)


def test_a_prompt_is_embedded_once_and_a_known_clip_needs_no_model(score, xvector, monkeypatch):
    calls, hold = [], models.hold_model
    monkeypatch.setattr(models, "hold_model", lambda *arguments: calls.append(1) or hold(*arguments))
    for hertz in (200, 300, 400):
        score("ss", tone(hertz), tone(150), speaker=xvector)
    assert len(calls) == 4


@pytest.mark.realdata
@pytest.mark.parametrize(("model", "shortest"), [("checkpoint", 0.05), ("xvector", 0.35)])
def test_short_long_and_silent_clips_get_a_value_or_a_reason(score, request, clips, model, shortest):
    speaker, voice = request.getfixturevalue(model), clips / "a.wav"
    assert -1 <= score("ss", tone(seconds=shortest), voice, speaker=speaker).value < 1
    assert score("ss", tone(amplitude=0), voice, speaker=speaker).details["silent"]
    assert "audio lasts 0.010 s" in score("ss", tone(seconds=0.01), voice, speaker=speaker).reason
    assert len(score("ss", tone(seconds=91), voice, speaker=speaker).details["windows"]) == 9
    assert "prompt audio is silent" in score("ss", voice, tone(amplitude=0), speaker=speaker).reason
    assert "prompt_audio or prompt_embedding" in score("ss", voice, speaker=speaker).reason


@pytest.mark.realdata
def test_a_stored_embedding_works_only_with_its_own_weights(
    score, cache, clips, checkpoint, xvector, tmp_path
):
    expected = json.loads((clips / "expected.json").read_text())
    revision = speaker_model(str(checkpoint), cache).weights.revision
    stored = {"model": "mine.pth", "revision": revision, "vector": expected["embedding"]["b.wav"]}
    renamed = shutil.copy(checkpoint, tmp_path / "renamed.pth")
    found = score("ss", clips / "a.wav", speaker=renamed, prompt_embedding=stored)
    assert found.value == pytest.approx(expected["cosine"]["a.wav|b.wav"], abs=1e-4)
    assert "is from mine.pth" in score("ss", clips / "a.wav", speaker=xvector, prompt_embedding=stored).reason
    cut = stored | {"vector": [1.0]}
    assert "gives 256" in score("ss", clips / "a.wav", speaker=renamed, prompt_embedding=cut).reason


@pytest.mark.realdata
@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"linear.bias": None}, "lack linear.bias"),
        ({"conv.weight": None}, "not a WavLM . ECAPA checkpoint"),
        ({"extra.weight": torch.ones(1)}, "include extra.weight"),
        ({"linear.bias": torch.ones(1)}, "wrong shape"),
    ],
)
def test_a_checkpoint_in_another_layout_is_refused(score, checkpoint, tmp_path, changes, reason):
    tensors = torch.load(checkpoint)["model"] | changes
    torch.save({"model": {key: one for key, one in tensors.items() if one is not None}}, tmp_path / "m.pth")
    with pytest.raises(ModelError, match=reason):
        score("ss", tone(), tone(), speaker=tmp_path / "m.pth")


def test_a_checkpoint_cannot_run_code(score, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    torch.save({"model": MakesFolder()}, tmp_path / "m.pth")
    with pytest.raises(ModelError, match="plain tensors"):
        score("ss", tone(), tone(), speaker=tmp_path / "m.pth")
    assert not (tmp_path / "made").exists()


def test_a_missing_checkpoint_says_how_to_supply_one(cache):
    with pytest.raises(ModelError, match=r"no such file.*--speaker"):
        speaker_model("absent.pth", cache)
