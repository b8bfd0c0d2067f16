"""The folder that `synth` fills: resuming, changes, and reading it as a batch."""

import json
import re
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import pytest

import earwitness
from annotation.backups.deletion import Undoing
from annotation.imports.importing import import_folder
from annotation.models import Score
from annotation.studies.lifecycle import create_study
from autometrics.reading.batches.reading import open_batch
from benchmarks.synthesis import Reply
from tests.annotation.results.files import run
from tests.batch_files import write_files
from tests.conftest import ROOT
from tests.factories import tone
from tests.jobs import run_pending
from tests.recognisers import ScriptedRecogniser

MODEL = "from tests.factories import tone\ndef speak(text, **rest): return tone(seconds={}).to_wav()"


@pytest.fixture
def synth(server):
    def speak(listed="list.jsonl", **options):
        server.requests.clear()
        return earwitness.synth(listed, "out", **{"url": server.url, "model": "m"} | options).to_dict()

    return speak


def durations(batch="out"):
    rows = earwitness.score(batch, "duration").to_dict()["items"]
    return {
        "/".join(filter(None, map(row.get, ("system", "set", "item", "take")))): row["duration"]
        for row in rows
    }


def test_the_command_prints_json_and_a_second_run_sends_nothing(server):
    command = f"synth list.jsonl --out out --url {server.url} --model org/m"
    first = json.loads(run(f"{command} --json").stdout)
    assert (first["collected"], first["concurrency"], len(server.requests)) == (3, 1, 4)
    assert 0 < first["ttfa"]["p50"] <= first["ttfa"]["p95"]
    assert "org/m: 3 kept" in run(command).stdout
    assert len(server.requests) == 4
    assert durations() == {"org/m/a": 0.24, "org/m/b": 0.06, "org/m/c": 0.35}


def test_a_killed_run_leaves_a_batch_and_resumes(server, synth):
    answer, reached, release = server.answer, threading.Event(), threading.Event()

    def hold_the_last(body):
        if "See you" in body["input"]:
            reached.set()
            release.wait(60)
        return answer(body)

    server.answer = hold_the_last
    command = f"-m evalsite synth list.jsonl --out out --url {server.url} --model m".split()
    with subprocess.Popen([sys.executable, *command], env={"PYTHONPATH": str(ROOT)}) as process:
        try:
            assert reached.wait(60)
            with pytest.raises(earwitness.Error, match="Another process"):
                synth()
        finally:
            process.kill()
            release.set()
    assert list(durations()) == ["m/a", "m/b"]
    assert (synth()["kept"], len(server.requests)) == (2, 2)


def test_more_takes_add_seeds_and_keep_the_first(server, synth):
    synth(limit=1)
    assert synth(limit=1, takes=3)["kept"] == 1
    assert [body["seed"] for body in server.requests] == [
        1,
        1,
        2,
    ]  # the warm-up asks for nothing that is done
    assert durations() == {"m/a/0": 0.24, "m/a/1": 0.34, "m/a/2": 0.44}


def test_a_changed_text_is_spoken_again_and_no_system_keeps_its_old_audio(server, synth):
    synth(model="other")
    synth()
    Path("list.jsonl").write_text(Path("list.jsonl").read_text().replace("Hello.", "Hello there."))
    done = synth()
    assert (done["kept"], done["collected"], len(done["warnings"])) == (2, 1, 2)
    assert {name: seconds for name, seconds in durations().items() if name.endswith("b")} == {"m/b": 0.12}


def test_undoing_a_changed_text_brings_back_the_audio_of_a_model_that_is_gone(synth):
    earwitness.synth("list.jsonl", "out", lambda text: tone(seconds=1).to_wav(), system="gone")
    Path("other.lst").write_text("b|Another list with the same id.")
    synth("other.lst")
    assert "gone/b" not in durations()
    synth()
    assert durations()["gone/b"] == 1


def test_an_item_that_another_run_changes_meanwhile_keeps_no_old_audio(synth):
    def speak(text):
        synth("other.lst")
        return tone().to_wav()

    Path("other.lst").write_text("b|Another list with the same id.")
    earwitness.synth("list.jsonl", "out", speak, system="slow")
    assert sorted(durations()) == ["m/b", "slow/a", "slow/c"]


def test_a_changed_prompt_is_spoken_again(synth, tmp_path):
    for hertz in (200, 300):
        write_files(tmp_path, {"meta.lst": "a|Hi.|p.wav|Hello there.", "p.wav": tone(hertz).to_wav()})
        assert synth("meta.lst")["collected"] == 1


def test_a_changed_model_is_asked_again_and_changing_it_back_costs_nothing(server, synth):
    synth(voice="first")
    good, server.answer = server.answer, lambda body: Reply([(0, b"No such model")], status=404)
    assert synth(voice="typo")["not_sent"] == 3
    with pytest.raises(earwitness.Error, match="no audio"):
        durations()
    server.answer = good
    assert synth(voice="second", limit=1)["collected"] == 1
    assert list(durations()) == ["m/a"]
    assert (synth(voice="first")["kept"], server.requests) == (3, [])


def test_a_function_is_known_by_its_file_and_its_weights():
    def kept(seconds, weights):
        Path("model.py").write_text(MODEL.format(seconds))
        Path("w.pt").write_text(weights)
        return earwitness.synth("list.jsonl", "out", "model.py:speak", param={"w": "w.pt"}).to_dict()["kept"]

    assert [kept(1, "old"), kept(1, "old"), kept(1, "new"), kept(1, "old"), kept(2, "new")] == [0, 3, 0, 3, 0]
    assert set(durations().values()) == {2}


@pytest.mark.parametrize(
    ("changed", "kept"), [("layers.py", 0), ("best.pt", 0), ("hub/model.safetensors", 0), ("notes.txt", 3)]
)
def test_a_function_is_known_by_the_modules_and_weights_that_its_file_names(changed, kept, tmp_path):
    texts = ["best.pt", "hub", "notes.txt", "~nobody-here", "\0", "x" * 999]
    names = f"\ndef load():\n import layers\n return {texts}"
    write_files(tmp_path, {"model.py": MODEL.format(1) + names, changed: "# old"})
    earwitness.synth("list.jsonl", "out", "model.py:speak")
    Path(changed).write_text("# newer")
    assert earwitness.synth("list.jsonl", "out", "model.py:speak").to_dict()["kept"] == kept


def test_a_command_is_known_by_the_settings_beside_its_weights(tmp_path):
    def kept(settings):
        write_files(tmp_path, {"v.onnx": tone().to_wav(), "v.onnx.json": settings})
        return earwitness.synth("list.jsonl", "out", command="cat v.onnx").to_dict()["kept"]

    assert [kept("slow"), kept("slow"), kept("quick")] == [0, 3, 0]


def test_a_command_is_known_by_the_files_that_it_reads_and_not_those_it_writes():
    def kept(seconds):
        Path("voice.wav").write_bytes(tone(seconds=seconds).to_wav())
        command = "sh -c 'echo >> $0; cat $1' calls.log voice.wav"
        return earwitness.synth("list.jsonl", "out", command=command).to_dict()["kept"]

    Path("calls.log").touch()
    assert [kept(1), kept(1), kept(2)] == [0, 3, 0]


def test_a_live_model_is_always_asked_again():
    sound = tone(seconds=1)
    for sound in (tone(seconds=1), tone(seconds=2)):
        earwitness.synth("list.jsonl", "out", lambda text: sound.to_wav(), system="ours", step=5)  # noqa: B023
    assert set(durations().values()) == {2}


def test_a_damaged_file_is_spoken_again(synth):
    synth()
    Path("out/m/a.wav").write_bytes(b"RIFF")
    assert synth()["collected"] == 1


def test_the_folder_keeps_all_of_its_items_and_can_be_moved(synth, tmp_path):
    rows = [
        {
            "id": key,
            "text": "[S1]你好。[S2]你好吗？",
            "instruction": "小声说",
            "emotion": "sad, slow",
            "context": ["A: 喂"],
        }
        | {"prompt_audio_speaker1": "p.wav", "prompt_text_speaker1": "一", "prompt_audio_speaker2": "q.wav"}
        for key in ("../../up", ".hidden", "Same", "same", "a b/中文", "x" * 240)
    ]
    files = {
        "zh/list.jsonl": "\n".join(map(json.dumps, rows)),
        "zh/p.wav": tone().to_wav(),
        "zh/q.wav": tone(99).to_wav(),
    }
    write_files(tmp_path, files)
    synth("zh/list.jsonl", test_set="zh", run="big", step=100)
    synth(test_set="en", run="big", step=100)
    synth(test_set="en", run="big", step=200)
    shutil.copytree("out/big-200", "out/human", ignore=shutil.ignore_patterns("*.jsonl"))

    def content(item):
        prompts = [(speaker, text, audio.read_bytes()) for speaker, text, audio in item.speaker_prompts]
        return replace(
            item, speaker_prompts=prompts, table="", line=0, key="", test_set="", tags=item.tags[:1]
        )

    with open_batch(shutil.make_archive("moved", "zip", ".", "out")) as moved, open_batch("zh") as listed:
        assert (moved.errors, moved.checkpoints) == ([], {"big-100": ("big", 100), "big-200": ("big", 200)})
        assert {name: len(moved.systems[name]) for name in moved.systems} == {
            "big-100": 9,
            "big-200": 3,
            "human": 3,
        }
        assert list(map(content, moved.items.values()))[:6] == list(map(content, listed.items.values()))
    assert len({path.name.lower() for path in Path("out/big-100/zh").rglob("*.wav")}) == 6


def test_other_peoples_files_are_not_written_over(synth, tmp_path):
    write_files(tmp_path, {"out/items.csv": "id,text\na,Hi", "out/m/a.wav": b"theirs"})
    with pytest.raises(earwitness.Error, match="taken by other files"):
        synth()
    with pytest.raises(earwitness.Error, match="did not write"):
        synth(system="new")


@pytest.mark.parametrize(
    "damage", ['"timing": 5', '"timing": {"concurrency": 1, "rtf": -1}', '"step": 1e99', '"audio": 1']
)
def test_a_damaged_log_is_named(synth, damage):
    synth(limit=1)
    Path("out/m/synth.jsonl").write_text(
        Path("out/m/synth.jsonl").read_text().rstrip("}\n") + f", {damage}}}"
    )
    with pytest.raises(earwitness.Error, match=r"m/synth\.jsonl: is not as"):
        durations()


def test_times_under_unlike_loads_are_never_mixed(synth, monkeypatch):
    ScriptedRecogniser(monkeypatch)
    synth()
    assert list(earwitness.score("out").to_dict()["metrics"]) == ["cer", "wer", "ttfa", "rtf", "stalls"]
    synth(system="busy", concurrency=4)
    assert list(earwitness.score("out").to_dict()["metrics"]) == ["cer", "wer"]
    assert "another concurrency" in synth(concurrency=2)["warnings"][0]
    for options, concurrency, scored in ({}, 1, "m"), ({"timed_at": 4}, 4, "busy"):
        scores = earwitness.score("out", "ttfa,rtf,stalls", **options).to_dict()
        assert scores["recipes"]["rtf"]["en"]["concurrency"] == concurrency
        assert {name for name, metrics in scores["systems"].items() if metrics["ttfa"]["n"]} == {scored}


@pytest.mark.django_db
def test_a_study_gets_times_and_failures_and_a_later_import_mends_those(server, synth):
    def scores(metric):
        run_pending()
        stored = Score.objects.filter(recipe__metric=metric, recipe__settings__concurrency=2)
        return {score.output.item.key: score.error or score.value > 0 for score in stored}

    good = server.answer
    server.answer = lambda body: Reply([]) if "Good" in body["input"] else good(body)
    synth(concurrency=2)
    study = create_study(name="Timed", language="en")
    assert "failed on a" in str(import_folder(study=study, path="out").problems)
    assert scores("ttfa") == {
        "a": "The model gave no output. The reply holds no audio.",
        "b": True,
        "c": True,
    }
    assert not import_folder(study=study, path="out").adds_something
    server.answer = good
    synth(concurrency=2)
    assert import_folder(study=study, path="out").summary()["new_outputs"] == 1
    assert (scores("rtf"), study.systems.count()) == (dict.fromkeys("abc", True), 1)
    assert [Undoing(batch).losses()["Outputs"] for batch in study.batches.order_by("pk")] == [2, 1]


def test_flat_names_each_figure_for_a_logger(synth):
    synth(test_set="en")
    scores = earwitness.score("out", "duration,rtf")
    assert scores.flat()["m/duration/en"] == pytest.approx(0.65 / 3)
    assert scores.flat("m")["duration_failed/en"] == 0


@pytest.mark.models
def test_the_manuals_training_loop_runs_with_piper_and_tensorboard():
    from piper import PiperVoice

    from autometrics.building.voices import piper_files

    voice = PiperVoice.load(*piper_files("en_US-ljspeech-medium"))

    class Model:
        def speak(self, text):
            return ((chunk.audio_float_array, chunk.sample_rate) for chunk in voice.synthesize(text))

    Path("dev.lst").write_text(
        "a|Good morning to you all.\nb|The train leaves in the evening.\nc|I like green apples."
    )
    earwitness.synth("dev.lst", "speech", Model().speak, system="shipped")
    loop = re.search(
        "```python\n(import earwitness\nfrom tensor.*?)```",
        (ROOT / "docs/researcher/synth.md").read_text(),
        re.S,
    )[1]
    names = {"model": Model(), "train": lambda model: [1000]}
    exec(loop.replace("whisper-small", "whisper-tiny"), names)
    names["writer"].close()
    assert names["scores"].flat("big-1000")["wer"] < 35
    assert names["gate"].verdict in ("pass", "inconclusive")
    [events] = Path("runs").rglob("events.out.tfevents.*")
    assert all(tag in events.read_bytes() for tag in (b"wer", b"rtf_p95"))
