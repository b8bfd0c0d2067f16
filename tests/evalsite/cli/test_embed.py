import json

import pytest

from autometrics.reading.embeddings import mean_direction
from tests.batch_files import write_files


@pytest.mark.realdata
def test_an_embedding_named_in_a_batch_scores_as_its_audio_would(earwitness, real_data, tmp_path):
    clips = real_data / "speaker-checkpoint"
    speaker = ("--speaker", clips / "tiny_wavlm_ecapa.pth")
    table = "id,text,prompt_embedding\nu1,Hi,voices/b.json\n"
    batch = write_files(tmp_path / "batch", {"items.csv": table, "a/u1.wav": (clips / "a.wav").read_bytes()})
    assert earwitness("embed", clips / "b.wav", *speaker, "--out", batch / "voices/b.json").returncode == 0
    scored = earwitness("score", batch, "--metrics", "ss", *speaker, "--json")
    expected = json.loads((clips / "expected.json").read_text())["cosine"]["a.wav|b.wav"]
    assert json.loads(scored.stdout)["items"][0]["ss"] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("out", "reason"), [("v.npy", ".json"), ("v.json", "clip.wav: is damaged")])
def test_bad_input_is_named_and_writes_nothing(earwitness, tmp_path, out, reason):
    write_files(tmp_path, {"clip.wav": "not audio", "m.pth": "never loaded"})
    done = earwitness(
        "embed", tmp_path / "clip.wav", "--speaker", tmp_path / "m.pth", "--out", tmp_path / out
    )
    assert done.returncode == 2
    assert reason in done.stderr
    assert not (tmp_path / out).exists()


def test_several_clips_count_equally():
    assert mean_direction([[10, 0], [0, 1]]) == [0.5, 0.5]
