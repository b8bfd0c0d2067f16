import json
import statistics

import pytest

import earwitness
from autometrics.errors import InputError
from autometrics.options import BatchOptions
from autometrics.reading.batches.reading import open_batch
from autometrics.reading.patterns import step_in
from autometrics.scoring.score_file import read_score_file
from tests.batch_files import write_files
from tests.factories import tone
from tests.recognisers import ScriptedRecogniser

ONE_SET = {"items.csv": "id,text\n1,One.\n2,Two.\n"}
TWO_SETS = {"items.csv": "set,id,text\neasy,1,One.\neasy,2,Two.\nhard,1,Three.\n"}


def read(folder, table, audio, **options):
    write_files(folder / "batch", table | dict.fromkeys(audio))
    with open_batch(folder / "batch", BatchOptions(**options)) as batch:
        return batch


def outputs(batch):
    return {
        (system, key, take): batch.name_of(path)
        for system in batch.systems
        for (key, take), path in batch.systems[system].items()
    }


@pytest.mark.parametrize(
    ("layout", "pattern"),
    [
        ("{set}/{system}/{item}.wav", ""),
        ("{system}/{set}/{item}.wav", ""),
        ("{system}/{set}-{item}.wav", "{system}/{set}-{item}"),
        ("{system}/{set}-{item}.wav", "{set}-{item}"),
        ("{system}/on_{set}/{item}.wav", "on_{set}/{item}"),
    ],
)
def test_sets_share_ids_and_a_system_may_lack_one(tmp_path, layout, pattern):
    made = [("a", "easy", "1"), ("a", "easy", "2"), ("a", "hard", "1"), ("b", "hard", "1")]
    files = {
        (system, f"{name}/{item}", ""): layout.format(system=system, set=name, item=item)
        for system, name, item in made
    }
    batch = read(tmp_path, TWO_SETS, files.values(), pattern=pattern)
    assert (outputs(batch), batch.problems) == (files, [])


def test_a_pattern_sorts_the_items_of_one_table_into_sets(tmp_path):
    batch = read(tmp_path, ONE_SET, ["x/a/1.wav", "y/a/1.wav", "y/a/2.wav"], pattern="{set}/{system}/{item}")
    assert [(item.test_set, item.id_in_set) for item in batch.items.values()] == [
        ("x", "1"),
        ("y", "1"),
        ("y", "2"),
    ]


def test_a_file_that_could_be_of_either_set_is_refused(tmp_path):
    [error] = read(tmp_path, TWO_SETS, ["a/1.wav", "a/2.wav"]).errors
    assert "a/1.wav: is named after an item of several test sets" in str(error)


@pytest.mark.parametrize(
    ("layout", "pattern"),
    [
        ("{system}/seed{take}/{item}.wav", "{system}/seed{take}/{item}"),
        ("{system}/seed{take}/{item}.wav", "seed{take}/{item}"),
        ("seed{take}/{system}/{item}.wav", "seed{take}/*/{item}"),
        ("{system}/{item}_{take}.wav", "{item}_{take}.wav"),
    ],
)
def test_seeds_are_takes_of_one_system(tmp_path, layout, pattern):
    files = {(s, i, t): layout.format(system=s, item=i, take=t) for s in "ab" for i in "12" for t in "78"}
    del files["b", "2", "8"]
    batch = read(tmp_path, ONE_SET, files.values(), pattern=pattern)
    assert outputs(batch) == files
    assert [*map(str, batch.problems)] == ["b: is missing some of its 2 takes for 1 of 2 items: 2."]


def test_a_table_of_outputs_gives_sets_takes_and_steps(tmp_path):
    rows = "system,step,set,id,take,text,audio\nm,900,x,1,a,One.,p.wav\nm,900,x,1,b,One.,q.wav\n"
    batch = read(tmp_path, {"items.csv": rows}, ["p.wav", "q.wav"])
    assert outputs(batch) == {("m-900", "x/1", "a"): "p.wav", ("m-900", "x/1", "b"): "q.wav"}
    assert (batch.checkpoints, batch.items["x/1"].tags) == ({"m-900": ("m", 900)}, ["set=x"])


@pytest.mark.parametrize(
    ("audio", "sources", "checkpoints"),
    [
        (["big/1k/1.wav", "big/step_0900/1.wav"], {"pattern": "{run}/{step}/{item}"}, [900, 1000]),
        (["big/s900/1.wav", "big/best/1.wav"], {"pattern": "{system}/{step}/{item}"}, [900]),
        (["out/ckpt-900/1.wav"], {"pattern": "ckpt-{step}/{item}", "run": "big"}, [900]),
        (["wavs/1.wav"], {"run": "big", "step": 0}, [0]),
        (["big/1.wav"], {"step": 900}, [900]),
    ],
)
def test_checkpoints_are_named_after_their_run_and_step(tmp_path, audio, sources, checkpoints):
    batch = read(tmp_path, ONE_SET, audio, **sources)
    assert list(batch.checkpoints.items()) == [(f"big-{step}", ("big", step)) for step in checkpoints]
    assert len(batch.systems) == len(audio)


def test_a_run_needs_a_step_and_a_step_one_system(tmp_path):
    with pytest.raises(InputError, match="needs a step"):
        read(tmp_path, ONE_SET, ["a/1.wav"], run="big")
    assert "several systems" in str(read(tmp_path, ONE_SET, ["a/1.wav", "b/1.wav"], step=3).errors[0])


@pytest.mark.parametrize(
    ("written", "step"),
    [("000900", 900), ("1.5k", 1500), ("2M", 2_000_000), ("50_model", 50), ("e3-s900", None), ("0.5", None)],
)
def test_steps_as_training_code_writes_them(written, step):
    assert step_in(written) == step


def test_takes_are_averaged_first_and_sets_are_never_pooled(tmp_path, monkeypatch):
    # A clip of n seconds is heard with n - 1 of its four words wrong.
    ScriptedRecogniser(
        monkeypatch, lambda sound: " ".join(["x"] * (n := round(sound.seconds) - 1) + [*"abcd"][n:])
    )
    monkeypatch.setenv("EARWITNESS_HOME", str(tmp_path / "home"))
    wrong = {
        "m/easy/1_p": 0,
        "m/easy/1_q": 2,
        "m/easy/2_p": 1,
        "m/easy/2_q": 4,
        "m/hard/1_p": 3,
        "n/hard/1_p": 1,
    }
    files = {f"{name}.wav": tone(seconds=count + 1).to_wav() for name, count in wrong.items()}
    table = "set,id,text\neasy,1,a b c d\neasy,2,a b c d\nhard,1,a b c d\n"
    folder, out = write_files(tmp_path / "batch", {"items.csv": table, **files}), tmp_path / "scores.json"
    scores = earwitness.score(folder, "wer", pattern="{system}/{set}/{item}_{take}", out=out)
    figures = json.loads(out.read_text())

    easy = figures["sets"]["easy"]["systems"]["m"]["wer"]
    assert (easy["mean"], easy["pooled"], easy["n"], easy["totals"]["substitutions"]) == (43.75, 43.75, 2, 7)
    assert easy["takes"] == {
        "count": 2,
        "means": {"p": 12.5, "q": 75},
        "sd": pytest.approx(statistics.stdev([12.5, 75])),
        "item_sd": pytest.approx(((50**2 / 2 + 75**2 / 2) / 2) ** 0.5),
    }
    assert {name: [*of_set["systems"]] for name, of_set in figures["sets"].items()} == {
        "easy": ["m"],
        "hard": ["m", "n"],
    }
    for system, n in ("m", 3), ("n", 1):
        overall = figures["systems"][system]["wer"]
        assert (overall["mean"], overall["languages"]["en"]["mean"], overall["n"]) == (None, None, n)
    assert scores.complete
    assert "hard" in repr(scores)
    read_back = [f"{o.system}/{o.test_set}/{o.item}_{o.take}" for o in read_score_file(out, "it").items]
    assert read_back == list(wrong)
