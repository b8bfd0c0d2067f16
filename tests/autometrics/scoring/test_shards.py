import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

import earwitness
from annotation.imports.importing import import_folder
from annotation.imports.score_files import import_score_file
from annotation.models import Score
from annotation.studies.lifecycle import create_study
from autometrics.errors import InputError
from tests.factories import tone
from tests.recognisers import ScriptedRecogniser

WORDS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
SIZES = {"big": 23, "small": 2}
EXAMPLE = Path(__file__).parents[3] / "examples/score.sbatch"


@pytest.fixture
def batch(tmp_path, monkeypatch):
    """Two test sets and two systems. One system lacks an item, and neither has another."""
    monkeypatch.setenv("EARWITNESS_HOME", str(tmp_path / "home"))
    ScriptedRecogniser(monkeypatch, lambda sound: " ".join(WORDS[: len(sound.samples) // 16 % 9 + 1]))
    chance, rows = random.Random(0), ["set,id,text"]
    for name, size in SIZES.items():
        for item in range(size):
            rows.append(f"{name},{item},{' '.join(WORDS[: chance.randint(4, 9)])}")
            for system in ("new", "old") if item != 21 else ():
                if (system, item) != ("old", 20):
                    file = tmp_path / f"batch/{system}/{name}/{item}.wav"
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.write_bytes(tone(seconds=chance.randint(100, 300) / 1000).to_wav())
    (tmp_path / "batch/items.csv").write_text("\n".join(rows))
    return tmp_path / "batch"


def score(batch, name, **options):
    earwitness.score(
        batch, "wer,duration", language="en", out=(out := batch.parent / f"{name}.json"), **options
    )
    return out


def shards(batch, count, **options):
    return [score(batch, f"{k}-of-{count}", shard=f"{k}/{count}", **options) for k in range(1, count + 1)]


def rows_of(*files):
    rows = [row for file in files for row in json.loads(file.read_text())["items"]]
    return sorted(rows, key=lambda row: (row["system"], row["set"], row["item"]))


def compare(files):
    return earwitness.compare(files, new="new", against="old", margin={"wer": 500}, test_set="big")


def test_shards_are_even_and_hold_each_output_once(batch):
    files = shards(batch, 4)
    written = [json.loads(file.read_text()) for file in files]
    assert [(each["shard"]["index"], each["shard"]["count"]) for each in written] == [
        (k, 4) for k in (1, 2, 3, 4)
    ]
    counts = [each["sets"]["big"]["systems"]["new"]["wer"] for each in written]
    assert [count["n"] + count["missing"] for count in counts] == [6, 6, 6, 5]
    assert rows_of(*files) == rows_of(score(batch, "whole"))


def test_the_order_of_the_list_does_not_change_a_shard(batch):
    before = rows_of(score(batch, "before", shard="2/3"))
    header, *rows = (batch / "items.csv").read_text().splitlines()
    (batch / "items.csv").write_text("\n".join([header, *reversed(rows)]))
    assert rows_of(score(batch, "after", shard="2/3")) == before


@pytest.mark.parametrize("count", [2, 30])
def test_joined_figures_equal_one_runs(batch, count):
    files, whole = shards(batch, count)[::-1], [score(batch, "whole")]
    assert earwitness.table(files).to_dict() == earwitness.table(whole).to_dict()
    assert compare([*files, files[0]]).to_dict() == compare(whole).to_dict()


def test_missing_shards_are_named_and_nothing_passes_without_them(batch):
    first, _, third, _ = files = shards(batch, 4)
    assert compare(files).verdict == "pass"
    assert "Shards 2 and 4 of 4 are missing" in json.dumps(earwitness.table([first, third]).to_dict())
    gate = compare(files[1:]).to_dict()
    assert gate["verdict"] == "inconclusive"
    assert any("Shard 1 of 4 is missing" in each["text"] and each["blocks"] for each in gate["caveats"])


def test_shards_of_two_recipes_are_not_pooled(batch):
    files = [score(batch, "a", shard="1/2", asr="one"), score(batch, "b", shard="2/2", asr="another")]
    assert "Shard 2 of 2 is missing" in json.dumps(earwitness.table(files).to_dict())


def test_a_study_takes_shards_in_any_grouping_and_says_which_it_lacks(db, batch):
    import_folder(study=(study := create_study(name="Voices", language="en")), path=batch)
    files = shards(batch, 30)
    imported = import_score_file(study, *files[3:])
    assert imported.warnings == ["Shards 1, 2 and 3 of 30 are missing from the study so far."]
    assert import_score_file(study, files[0], files[2]).warnings == [
        "Shard 2 of 30 is missing from the study so far."
    ]
    assert import_score_file(study, files[1]).warnings == []
    assert Score.objects.count() == 2 * 47
    assert import_score_file(study, score(batch, "whole")).added == 0


@pytest.mark.parametrize("shard", ["0/4", "5/4", "2", "a/b", "-1/4", "1/0", "1/1001"])
def test_a_shard_that_cannot_be_is_refused(batch, shard):
    with pytest.raises(InputError, match="K counts from 1"):
        score(batch, "none", shard=shard)


@pytest.mark.slow
def test_the_slurm_example_writes_its_shard(batch):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "SLURM_ARRAY_TASK_ID": "3", "PATH": path}
    command = ["bash", EXAMPLE, batch, batch.parent / "results", "--metrics", "duration", "--language", "en"]
    subprocess.run(command, env=environment, check=False)
    shard = json.loads((batch.parent / "results/shard-3.json").read_text())["shard"]
    assert (shard["index"], shard["count"]) == (3, 8)


PLUG_IN = """
import os
from autometrics.metrics.base import AudioMetric

class Gpu(AudioMetric):
    key, label, stage = "gpu", "GPU", "gpu"

    def value(self, sound):
        print("A model that chatters.")
        if (gpu := os.environ["CUDA_VISIBLE_DEVICES"]) == "7":
            os._exit(1)
        return -1 if "," in gpu else int(gpu)
"""


@pytest.mark.slow
def test_all_gpus_share_the_work_and_the_caller_does_a_failed_ones(batch, tmp_path, monkeypatch, earwitness):
    """No card is used: the metric's value is the GPU that its process was given."""
    (tmp_path / "site/gpu-1.dist-info").mkdir(parents=True)
    (tmp_path / "site/gpu_metric.py").write_text(PLUG_IN)
    (tmp_path / "site/gpu-1.dist-info/METADATA").write_text("Name: gpu\nVersion: 1\n")
    (tmp_path / "site/gpu-1.dist-info/entry_points.txt").write_text(
        "[earwitness.metrics]\ngpu = gpu_metric:Gpu"
    )
    site = os.pathsep.join([str(tmp_path / "site"), str(EXAMPLE.parents[1])])
    command = [
        "score",
        batch,
        "--metrics",
        "gpu",
        "--language",
        "en",
        "--all-gpus",
        "--out",
        tmp_path / "all.json",
    ]
    result = earwitness(*command, CUDA_VISIBLE_DEVICES="2,5,7", EARWITNESS_DEVICE="", PYTHONPATH=site)
    values = [row["gpu"] for row in rows_of(tmp_path / "all.json")]
    assert (len(values), set(values)) == (47, {2, 5, -1})
    assert min(map(values.count, set(values))) >= 10
    assert "GPU 7 stopped early" in result.stderr
