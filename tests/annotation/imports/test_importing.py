import io
import json

import av
import numpy as np
import pytest
import soundfile

from annotation.audio_store import load_sound, open_audio
from annotation.backups.deletion import undo_import
from annotation.figure_cache.store import state_of
from annotation.imports import checking, importing
from annotation.imports.importing import RefusedError, apply_plan, import_folder, open_plan
from annotation.models import Audio, Batch, Item, Output, Study, System
from annotation.studies.lifecycle import create_study
from autometrics.errors import InputError
from autometrics.options import BatchOptions
from autometrics.reading.batches.files import Limits
from tests.batch_files import two_systems, wav, write_files
from tests.factories import tone


@pytest.fixture
def study(db):
    return create_study(name="Voices", language="en")


@pytest.fixture
def load(study, tmp_path_factory):
    def run(files, **options):
        return import_folder(
            study=study, path=write_files(tmp_path_factory.mktemp("batch"), files), **options
        )

    return run


def outputs():
    return sorted((output.system.label, output.item.key) for output in Output.objects.all())


def test_an_import_stores_items_turns_and_untouched_audio_and_asks_for_scoring(study, load):
    row = {"id": "u1", "text": "Fine.", "prompt_audio": "p.wav", "tags": ["难"]}
    row["context"] = [{"speaker": "Ann", "text": "Well?", "audio": "t.wav"}]
    load({"items.jsonl": json.dumps(row), "p.wav": None, "t.wav": None, "a/u1.wav": None})
    item = study.items.get()
    turn = item.turns.get()
    assert (item.text, item.tags, turn.speaker, turn.text) == ("Fine.", ["难"], "Ann", "Well?")
    stored = {"p.wav": item.prompt_audio_id, "t.wav": turn.audio_id, "a/u1.wav": item.outputs.get().audio_id}
    for name, sha256 in stored.items():
        with open_audio(sha256) as file:
            assert file.read() == wav(name)
    assert study.jobs.filter(queue="models").count() == 1


def test_repeating_an_import_adds_nothing(load):
    load(two_systems())
    assert not load(two_systems()).adds_something
    assert not load(two_systems(), new_version=True).adds_something
    assert [model.objects.count() for model in (Item, System, Output, Batch)] == [2, 2, 4, 1]


def test_a_system_or_its_missing_audio_can_be_added_later_without_a_table(load):
    load({"meta.lst": "u1|One\nu2|Two", "a/u1.wav": None})
    load({"a/u2.wav": None})
    load({"u1.wav": None, "u2.wav": None}, system="late")
    assert outputs() == [("a", "u1"), ("a", "u2"), ("late", "u1"), ("late", "u2")]


def test_other_audio_under_a_known_name_is_refused_unless_it_is_a_new_version(study, load):
    load(two_systems())
    changed = two_systems() | {"a/u2.wav": wav("retrained")}
    with pytest.raises(RefusedError, match="a: is already in the study, with other audio for u2"):
        load(changed)
    load(changed, new_version=True)
    assert [system.label for system in study.systems.all()] == ["a", "a (v2)", "b"]
    assert not load(changed, new_version=True).adds_something
    assert not load(two_systems()).adds_something


def test_a_known_id_with_other_text_is_refused(load):
    load(two_systems())
    with pytest.raises(RefusedError, match="line 1: 'u1' is in the study with other text"):
        load({"meta.lst": "u1|Something else", "c/u1.wav": None})


def test_a_prompt_that_was_missing_can_be_supplied_later(study, load):
    files = {"meta.lst": "u1|One|p.wav", "a/u1.wav": None}
    load(files)
    load(files | {"p.wav": None})
    assert study.items.get().prompt_audio is not None


def test_missing_extra_silent_and_duplicate_outputs_warn_and_the_rest_is_imported(load):
    files = {"meta.lst": "u1|One\nu2|Two", "a/u1.wav": tone(amplitude=0).to_wav(), "a/u9.wav": None}
    plan = load(files | {"b/u1.wav": wav("same"), "b/u2.wav": wav("same")})
    expected = {"a": "missing", "a/u1.wav": "silent", "a/u9.wav": "extra", "b/u1.wav": "duplicates"}
    assert [problem.file for problem in plan.problems] == list(expected)
    assert all(expected[problem.file] in problem.message for problem in plan.problems)
    assert outputs() == [("a", "u1"), ("b", "u1"), ("b", "u2")]
    assert Output.objects.get(system__name="a").audio.silent


def test_channels_in_opposite_phase_warn_and_are_heard_as_one(load):
    samples, file = tone().samples, io.BytesIO()
    soundfile.write(file, np.stack([samples, -samples], axis=1), 16000, format="WAV", subtype="FLOAT")
    (problem,) = load({"meta.lst": "u1|One", "a/u1.wav": file.getvalue()}).problems
    audio = Output.objects.get().audio
    assert "opposite phase" in problem.message
    assert not audio.silent
    assert np.array_equal(load_sound(audio.sha256).samples, samples)


def test_every_undecodable_or_overlong_file_is_named_and_nothing_is_imported(load, monkeypatch):
    monkeypatch.setattr(checking, "LIMITS", Limits(clip_seconds=1))
    bad = {"a/u1.wav": b"", "a/u2.wav": b"not audio", "b/u1.wav": tone(seconds=2).to_wav()}
    with pytest.raises(RefusedError) as refusal:
        load(two_systems() | bad)
    assert [problem.file for problem in refusal.value.plan.errors] == list(bad)
    assert not Item.objects.exists()


def test_a_failure_while_writing_leaves_nothing_behind(load, monkeypatch):
    insert = importing.insert_prepared

    def fail_on_outputs(model, *arguments):
        if model is Output:
            raise OSError("No space left on device")
        insert(model, *arguments)

    monkeypatch.setattr(importing, "insert_prepared", fail_on_outputs)
    with pytest.raises(OSError, match="No space"):
        load(two_systems())
    assert [model.objects.count() for model in (Item, System, Output, Batch)] == [0, 0, 0, 0]


def test_an_import_that_another_overtakes_adds_only_the_rest(study, load, tmp_path):
    with open_plan(study, write_files(tmp_path, two_systems()), BatchOptions()) as plan:
        load({"items.csv": "id,text\nu1,Hello there.", "a/u1.wav": None})
        assert apply_plan(plan, Batch(study=study, name="slow")).summary()["new_outputs"] == 3
    assert len(outputs()) == 4


def test_a_file_rewritten_after_its_check_is_not_stored_under_the_old_hash(study, tmp_path):
    with open_plan(study, write_files(tmp_path, two_systems()), BatchOptions()) as plan:
        write_files(tmp_path, {"a/u1.wav": wav("still being synthesised")})
        with pytest.raises(InputError, match="changed during the import"):
            apply_plan(plan, Batch(study=study, name="early"))
    assert outputs() == []


def encoded(container, subtype, rate, channels):
    buffer, samples = io.BytesIO(), np.tile(tone(seconds=1, rate=rate).samples, (channels, 1))
    if container != "ipod":
        soundfile.write(buffer, samples.T, rate, format=container, subtype=subtype)
        return buffer.getvalue()
    with av.open(buffer, "w", format=container) as file:
        stream = file.add_stream(subtype, rate=rate)
        frame = av.AudioFrame.from_ndarray(samples, format="fltp", layout="stereo")
        frame.sample_rate = rate
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("suffix", "container", "subtype", "rate", "channels"),
    [
        ("wav", "WAV", "PCM_24", 96000, 2),
        ("wav", "WAV", "FLOAT", 22050, 1),
        ("flac", "FLAC", "PCM_16", 8000, 1),
        ("mp3", "MP3", "MPEG_LAYER_III", 44100, 2),
        ("ogg", "OGG", "VORBIS", 24000, 1),
        ("m4a", "ipod", "aac", 48000, 2),
    ],
)
def test_each_audio_format_is_imported(load, suffix, container, subtype, rate, channels):
    load({"meta.lst": "u1|One", f"a/u1.{suffix}": encoded(container, subtype, rate, channels)})
    audio = Output.objects.get().audio
    assert (audio.sample_rate, audio.seconds, audio.silent) == (rate, pytest.approx(1, abs=0.1), False)


def test_no_warning_calls_audio_missing_that_the_study_has(load):
    table = {"items.csv": "id,text,prompt_audio\nu1,One.,p.wav\nu2,Two.,p.wav\nu3,Three.,p.wav\n"}
    load(table | dict.fromkeys(["p.wav", "a/u1.wav"]))
    assert [str(each) for each in load(table | {"a/u2.wav": None}).problems] == [
        "a: is missing audio for 1 of 3 items: u3."
    ]
    assert load({"a/u3.wav": None}).problems == []
    [warning] = load({"a/u1.wav": wav("other")}, new_version=True).problems
    assert "2 of 3 items" in warning.message


@pytest.mark.parametrize("second", ["a", "c"])
def test_two_imports_at_once_into_a_new_study_make_one_study(db, tmp_path, second):
    files = {"items.csv": two_systems()["items.csv"]}
    one = write_files(tmp_path / "1", files | dict.fromkeys(["a/u1.wav", "a/u2.wav"]))
    two = write_files(tmp_path / "2", files | dict.fromkeys([f"{second}/u1.wav", f"{second}/u2.wav"]))
    with open_plan(None, one, BatchOptions()) as first, open_plan(None, two, BatchOptions()) as other:
        apply_plan(first, Batch(name="1"), new_study="Run 7")
        apply_plan(other, Batch(name="2"), new_study="run 7")
    study = Study.objects.get(name__iexact="run 7")
    assert ({system.name for system in study.systems.all()}, study.items.count()) == ({"a", second}, 2)


def test_a_new_version_of_a_checkpoint_keeps_its_run_and_step(db, tmp_path):
    study, items = create_study(name="Run", language="en"), {"items.csv": two_systems()["items.csv"]}
    first = write_files(tmp_path / "1", items | {"a/u1.wav": None})
    import_folder(study=study, path=first, system="a", run="exp", step=100)
    import_folder(study=study, path=write_files(tmp_path / "2", {"a/u1.wav": wav("other")}), new_version=True)
    assert list(study.systems.values_list("version", "run", "step")) == [(1, "exp", 100), (2, "exp", 100)]


def test_an_import_that_only_sets_a_run_and_step_can_be_undone(db, tmp_path):
    study = create_study(name="Run", language="en")
    folder = write_files(tmp_path, {"items.csv": two_systems()["items.csv"], "a/u1.wav": None})
    import_folder(study=study, path=folder)
    import_folder(study=study, path=folder, system="a", run="exp", step=100)
    assert study.systems.get().step == 100
    assert study.batches.first().can_be_undone
    undo_import(study.batches.first())
    system = study.systems.get()
    assert (system.run, system.step, system.outputs.count(), study.batches.count()) == ("", None, 1, 1)


def test_a_killed_undo_still_marks_the_study_as_changed(db, tmp_path, monkeypatch):
    study = create_study(name="Run", language="en")
    import_folder(study=study, path=write_files(tmp_path, two_systems()))
    before = state_of(study)
    monkeypatch.setattr("annotation.backups.deletion.update_drafts", lambda study: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        undo_import(study.batches.get())
    assert not study.systems.exists()
    assert state_of(study) != before


def test_a_late_prompt_brings_no_audio_that_its_item_does_not_take(load):
    row = {"id": "u1", "text": "Fine.", "prompt_audio": "p.wav"}
    load({"items.jsonl": json.dumps(row), "a/u1.wav": None})
    row["context"] = [{"text": "Well?", "audio": "t.wav"}]
    load({"items.jsonl": json.dumps(row), "p.wav": None, "t.wav": None, "a/u1.wav": None})
    used = {Item.objects.get().prompt_audio, Output.objects.get().audio}
    assert set(Audio.objects.all()) == used
