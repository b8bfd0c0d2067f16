"""FunASR's real code on a small model with random weights: this proves the path, not accuracy."""

import json
import logging
import shutil
import warnings
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import yaml

from autometrics.asr import paraformer as adapter
from autometrics.audio.sound import Sound, decode
from autometrics.errors import ModelError
from autometrics.toolkit import find_recogniser
from autometrics.weights.published import SEACO
from tests.mock_hubs import MockHubs

pytestmark = pytest.mark.realdata


def build(source, folder, **changes):
    import torch
    from funasr import AutoModel

    folder.mkdir()
    shutil.copyfile(source / "tokens.json", folder / "tokens.json")
    config = yaml.safe_load((source / "config.yaml").read_text()) | changes
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    means, scales = " ".join(["-10"] * 560), " ".join(["0.2"] * 560)
    (folder / "am.mvn").write_text(
        f"<AddShift> 560 560\n<LearnRateCoef> 0 [ {means} ]\n"
        f"<Rescale> 560 560\n<LearnRateCoef> 0 [ {scales} ]\n"
    )
    config["tokenizer_conf"]["token_list"] = str(folder / "tokens.json")
    model, _ = AutoModel.build_model(**config, device="cpu", ncpu=torch.get_num_threads())
    torch.save(model.state_dict(), folder / "model.pt")
    return folder


@pytest.fixture(scope="module")
def folder(real_data, tmp_path_factory):
    return build(real_data / "paraformer-tiny", tmp_path_factory.mktemp("models") / "tiny")


@pytest.fixture(scope="module")
def sounds(real_data):
    return [decode(path).resampled(16000) for path in sorted((real_data / "tts-zh/human").iterdir())]


@pytest.fixture
def paraformer(folder, cache):
    return find_recogniser(str(folder), cache)


def funasr_transcripts(folder, sounds):
    import torch
    from funasr import AutoModel

    model = AutoModel(
        model=str(folder),
        frontend_conf={"dither": 0.0},
        disable_update=True,
        device="cpu",
        ncpu=torch.get_num_threads(),
    )
    return [model.generate(sound.samples, disable_pbar=True)[0]["text"] for sound in sounds]


def test_transcripts_equal_funasrs_own_without_dither(paraformer, folder, sounds):
    expected = funasr_transcripts(folder, sounds)
    assert len(set(expected)) == len(sounds)
    assert [paraformer.transcribe(sound, "zh") for sound in sounds] == expected


@pytest.fixture(scope="module")
def variant(real_data, tmp_path_factory):
    return build(
        real_data / "paraformer-tiny",
        tmp_path_factory.mktemp("models") / "seaco",
        model="SeacoParaformer",
        model_conf={"ctc_weight": 0.0, "predictor_bias": 1, "inner_dim": 32, "NO_BIAS": 13},
        predictor="CifPredictorV3",
        predictor_conf={"idim": 32, "l_order": 1, "r_order": 1, "tail_threshold": 0.45, "upsample_times": 3},
        seaco_decoder="ParaformerSANMDecoder",
        seaco_decoder_conf={"attention_heads": 2, "linear_units": 8, "use_output_layer": False},
    )


def test_the_seaco_variant_that_modelscope_serves_also_equals_funasr(variant, cache, sounds):
    heard = [find_recogniser(str(variant), cache).transcribe(sound, "zh") for sound in sounds[:2]]
    assert all(heard)
    assert heard == funasr_transcripts(variant, sounds[:2])


def test_seaco_times_its_characters_through_a_long_clip_and_a_plain_paraformer_does_not(
    variant, paraformer, cache, sounds
):
    seaco, long = find_recogniser(str(variant), cache), Sound(np.tile(sounds[0].samples, 9), sounds[0].rate)
    transcript, words = seaco.transcribe_timed(long, "zh", "")
    assert [word.text.strip() for word in words] == transcript.split()
    assert words[0].start < 5 < 30 < words[-1].end < long.seconds + 0.5
    assert paraformer.transcribe_timed(sounds[0], "zh", "") == (paraformer.transcribe(sounds[0], "zh"), None)


def test_the_default_is_fetched_and_run_and_only_its_weights_pass_for_it(
    variant, cache, sounds, monkeypatch, tmp_path
):
    assert "not Seed-TTS-Eval's" in find_recogniser(str(variant), cache).recipe("zh").description
    files = {file.name: file.read_bytes() for file in variant.iterdir()}
    with MockHubs(monkeypatch, tmp_path) as hubs:
        hubs.stand_in(SEACO, files)
        hubs.serve(f"ms/{SEACO}", files)
        default, copy = (find_recogniser(name, cache) for name in (SEACO, str(variant)))
        assert [default.transcribe(sounds[0], "zh")] == funasr_transcripts(variant, sounds[:1])
        assert "not Seed" not in copy.recipe("zh").description


@pytest.mark.parametrize("place", [1, 10])
@pytest.mark.parametrize("model", ["folder", "variant"])
def test_one_pass_gives_the_single_transcripts_wherever_an_empty_clip_is(
    request, cache, sounds, monkeypatch, model, place
):
    """A pass that fails cannot be tried again on CUDA, where a bad index spoils the process."""
    recogniser = find_recogniser(str(request.getfixturevalue(model)), cache)
    clips = [*sounds[:place], Sound(np.zeros(3, np.float32), 16000), *sounds[place:]]
    singly = [recogniser.transcribe(clip, "zh") for clip in clips]
    monkeypatch.setattr(adapter, "_infer", infer := Mock(wraps=adapter._infer))
    assert recogniser.transcribe_batch(clips, "zh", [""] * len(clips)) == singly
    assert (singly[place], infer.call_count) == ("", 1)


def test_silence_which_dither_would_fill_gives_one_transcript(paraformer):
    silence = Sound(np.zeros(5 * 16000, np.float32), 16000)
    assert len({paraformer.transcribe(silence, "zh") for _ in range(4)}) == 1


def test_long_audio_is_cut_at_its_pause_and_heard_to_the_end(paraformer):
    samples = np.random.default_rng(0).normal(0, 0.1, 41 * 16000).astype(np.float32)
    samples[25 * 16000 : 25 * 16000 + 3200] = 0
    halves = [paraformer.transcribe(Sound(half, 16000), "zh") for half in np.split(samples, [401600])]
    assert all(halves)
    assert paraformer.transcribe(Sound(samples, 16000), "zh") == " ".join(halves)


@pytest.mark.parametrize("reduced", ["float16", "bfloat16", "int8"], indirect=True)
def test_reduced_precision_runs_under_a_recipe_of_its_own(paraformer, folder, cache, sounds, reduced):
    narrow = find_recogniser(str(folder), cache, reduced)
    assert narrow.transcribe(sounds[0], "zh")
    assert narrow.recipe("zh").fingerprint != paraformer.recipe("zh").fingerprint


def test_loading_leaves_torchs_threads_alone(folder, cache, sounds, tmp_path):
    import torch

    threads = torch.get_num_threads()
    fresh = shutil.copytree(folder, tmp_path / "fresh")
    with (fresh / "config.yaml").open("a") as config:
        config.write(f"ncpu: {threads + 1}\n")
    find_recogniser(str(fresh), cache).transcribe(sounds[0], "zh")
    assert torch.get_num_threads() == threads


def test_loading_leaves_the_programs_log_and_warnings_alone(folder, monkeypatch):
    def build_as_at_first_import(*given, build=adapter._build):
        logging.basicConfig(format="%(asctime)s %(message)s")
        warnings.filterwarnings("ignore")
        return build(*given)

    monkeypatch.setattr(adapter, "_build", build_as_at_first_import)
    monkeypatch.setattr(logging.root, "handlers", [])
    filters = list(warnings.filters)
    adapter._read_folder(folder, "float32")
    assert (logging.root.handlers, warnings.filters) == ([], filters)


def test_another_language_is_refused_before_loading(paraformer):
    with pytest.raises(ModelError, match="does not transcribe English, only Mandarin"):
        paraformer.recipe("en")


class Toucher:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize(
    ("damage", "cause"), [("code", "more than weights"), ("gap", "weights lack"), ("absent", "no model.pt")]
)
def test_bad_weights_are_refused_and_never_run(folder, cache, sounds, tmp_path, damage, cause):
    import torch

    weights = shutil.copytree(folder, tmp_path / damage) / "model.pt"
    state = torch.load(weights)
    state.popitem()
    torch.save(Toucher(tmp_path / "ran") if damage == "code" else state, weights)
    if damage == "absent":
        weights.unlink()
    with pytest.raises(ModelError, match=cause):
        find_recogniser(str(weights.parent), cache).transcribe(sounds[0], "zh")
    assert not (tmp_path / "ran").exists()


def test_a_hub_copy_loads_by_its_name_and_prints_json_alone(earwitness, folder, real_data, tmp_path):
    repository, commit = tmp_path / "hub/models--funasr--paraformer-zh", "a" * 40
    shutil.copytree(folder, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    hub = {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    result = earwitness(
        "score", real_data / "tts-zh", "--metrics", "cer", "--json", "--asr-zh", "funasr/paraformer-zh", **hub
    )
    assert result.returncode == 0, result.stderr
    scores = json.loads(result.stdout)
    assert scores["recipes"]["cer"]["zh"]["model"] == "funasr/paraformer-zh"
    assert scores["systems"]["human"]["cer"]["n"] == 10
