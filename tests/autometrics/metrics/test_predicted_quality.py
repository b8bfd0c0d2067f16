import json
import math
import zlib

import numpy as np
import pytest

import earwitness
from autometrics import metrics
from autometrics.audio.sound import Sound, decode
from autometrics.errors import ModelError
from autometrics.metrics.acoustics import Duration
from autometrics.samples import AudioFile
from tests.batch_files import write_files
from tests.factories import tone

torch = pytest.importorskip("torch")

AXES = ("CE", "CU", "PC", "PQ")


@pytest.fixture(autouse=True)
def _own_home(monkeypatch, tmp_path):
    monkeypatch.setenv("EARWITNESS_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("EARWITNESS_UTMOS", raising=False)
    monkeypatch.setattr("autometrics.weights._held", {})


@pytest.fixture
def expected(real_data):
    return json.loads((real_data / "predicted-mos/expected.json").read_text())


@pytest.fixture
def batch(real_data, expected, tmp_path):
    """Two of the makers' clips, and the joined one, which has several windows and a short last one."""
    *names, joined = sorted(expected)
    sounds = {name: decode(next(real_data.glob(f"tts-en/human/{name}.*"))) for name in names}
    whole = Sound(np.concatenate([sounds[name].samples for name in names[:5]]), 16000)
    chosen = {names[0]: sounds[names[0]], names[-1]: sounds[names[-1]], joined: whole}
    files = {f"human/{name}.wav": sound.to_wav() for name, sound in chosen.items()}
    return write_files(tmp_path / "batch", {"meta.lst": "".join(f"{name}|Hi\n" for name in chosen), **files})


def _seeded(name, shape):
    x = np.random.RandomState(zlib.crc32(name.encode())).standard_normal(shape)
    if name.endswith("weight_g") or (len(shape) == 1 and name.endswith("weight")):
        x = 1 + 0.1 * x
    else:
        x = 0.02 * x if len(shape) == 1 else x / math.sqrt(math.prod(shape[1:]))
    return torch.tensor(x, dtype=torch.float32)


@pytest.mark.realdata
@pytest.mark.models
def test_audiobox_matches_its_makers_code_from_one_pass_of_each_clip(batch, expected, monkeypatch):
    loaded, load = [], AudioFile.load
    monkeypatch.setattr(AudioFile, "load", lambda audio: loaded.append(audio) or load(audio))
    scores = earwitness.score(batch, [f"audiobox_{axis.lower()}" for axis in AXES]).to_dict()
    assert len(loaded) == len(scores["items"]) == 3
    for row in scores["items"]:
        found = {axis: row[f"audiobox_{axis.lower()}"] for axis in AXES}
        assert found == pytest.approx({axis: expected[row["item"]][axis] for axis in AXES}, abs=1e-3)
    assert scores["metrics"]["audiobox_pc"]["lower_is_better"] is None


@pytest.mark.realdata
@pytest.mark.slow
def test_utmos_matches_its_makers_code_on_seeded_weights(batch, expected, real_data, tmp_path):
    shapes = json.loads((real_data / "predicted-mos/utmos-shapes.json").read_text())
    file = tmp_path / "seeded.pt"
    torch.save({name: _seeded(name, shape) for name, shape in shapes.items()}, file)
    scores = earwitness.score(batch, "utmos", utmos=file).to_dict()
    file.unlink()
    assert [row["utmos"] for row in scores["items"]] == pytest.approx(
        [expected[row["item"]]["utmos"] for row in scores["items"]], abs=1e-3
    )
    assert "not the published checkpoint" in scores["recipes"]["utmos"]["en"]["description"]


def test_utmos_fails_a_clip_that_is_too_short_without_fetching_anything(score):
    assert "needs 0.05 s" in score("utmos", tone(seconds=0.01)).reason


@pytest.mark.parametrize(("language", "warned"), [("en", False), ("zh", True)])
def test_utmos_warns_outside_english(monkeypatch, tmp_path, caplog, language, warned):
    monkeypatch.setattr("autometrics.clip_models.ClipModel.run", lambda model, sound: [3.0])
    batch = write_files(tmp_path / "batch", {"meta.lst": "u1|Hi", "a/u1.wav": tone().to_wav()})
    recipe = earwitness.score(batch, "utmos", language=language).to_dict()["recipes"]["utmos"][language]
    assert ("trained on English" in caplog.text) == ("trained on English" in recipe["description"]) == warned
    assert recipe["comparable_with_papers"]


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda file: None, "no such file"),
        (lambda file: file.mkdir(), "is a folder"),
        (lambda file: file.write_text("<html>"), "not a checkpoint"),
        (lambda file: torch.save({"state_dict": {}}, file), "its weights lack"),
    ],
)
def test_a_wrong_utmos_file_is_named_with_its_fault(score, monkeypatch, tmp_path, write, cause):
    write(tmp_path / "wrong.pt")
    monkeypatch.setenv("EARWITNESS_UTMOS", str(tmp_path / "wrong.pt"))
    with pytest.raises(ModelError, match=f"wrong.pt.*{cause}"):
        score("utmos", tone())


def test_a_plug_in_that_was_already_called_utmos_keeps_its_key(monkeypatch):
    theirs = Duration()
    monkeypatch.setattr(metrics, "load_plugins", lambda: {"utmos": theirs})
    assert metrics.find_metrics(["utmos"]) == [theirs]
    assert "utmos" not in [metric.key for metric in metrics.all_metrics()]
