import json

import pytest

from autometrics.errors import InputError
from autometrics.options import BatchOptions
from autometrics.reading.batches.contents import Turn
from autometrics.reading.batches.files import Limits
from autometrics.reading.batches.reading import open_batch
from tests.batch_files import two_systems, write_files, write_zip

TABLE = "id,text\nu1,Hello there.\nu2,Good night.\n"


def layout(batch):
    return {name: sorted(key for key, _ in outputs) for name, outputs in batch.systems.items()}


@pytest.mark.parametrize(
    ("table", "folders", "systems"),
    [
        ("items.csv", ["a/", "b/"], ["a", "b"]),
        ("wrap/inner/Sentences.CSV", ["wrap/inner/a/", "wrap/inner/b/"], ["a", "b"]),
        ("items.csv", [""], ["batch"]),
        ("voice/items.csv", ["voice/"], ["voice"]),
        ("items.csv", ["a/wavs/", "b/wavs/"], ["a", "b"]),
        ("items.csv", ["systems/a/", "systems/b/"], ["a", "b"]),
        ("items.csv", ["x/100/", "x/200/", "y/100/", "y/300/"], ["x/100", "200", "y/100", "300"]),
        ("items.csv", ["a/", "prompts/"], ["a"]),
        ("items.csv", ["context/", "no-context/"], ["context", "no-context"]),
        ("voice/items.csv", ["voice/wavs/"], ["voice"]),
    ],
)
def test_systems_are_found_in_the_usual_layouts(tmp_path, table, folders, systems):
    audio = [f"{folder}{name}" for folder in folders for name in ["u1.wav", "U2.WAV"]]
    stray = {"expected.json": '{"id": 1, "text": 2}', "README.txt": "Hello", "z/scores.csv": "id,wer\nu1,3\n"}
    with open_batch(
        write_files(tmp_path / "batch", {table: TABLE, **stray, **dict.fromkeys(audio)})
    ) as batch:
        assert layout(batch) == {name: ["u1", "u2"] for name in systems}
        assert batch.problems == []


def test_each_form_of_a_seed_tts_list_is_read(tmp_path):
    lines = "u1|One\nu2.wav|Two|voices/p.wav\nu3||voices/p.wav|三\nu4|Said|voices\\p.wav|Four|gt/x.wav\n"
    with open_batch(
        write_files(tmp_path, {"meta.lst": lines, "voices/p.wav": None, "gt/x.wav": None})
    ) as batch:
        prompt = tmp_path / "voices/p.wav"
        assert [(i.key, i.text, i.language, i.prompt_text, i.prompt_audio) for i in batch.items.values()] == [
            ("u1", "One", "en", "", None),
            ("u2", "Two", "en", "", prompt),
            ("u3", "三", "zh", "", prompt),
            ("u4", "Four", "en", "Said", prompt),
        ]
        assert batch.systems == {"ground-truth": {("u4", ""): tmp_path / "gt/x.wav"}}


def test_recordings_that_also_serve_as_prompts_are_still_a_system(tmp_path):
    files = {
        "meta.lst": "u1|One|human/u2.wav\nu2|Two|human/u1.wav\n",
        "human/u1.wav": None,
        "human/u2.wav": None,
    }
    with open_batch(write_files(tmp_path, files)) as batch:
        assert layout(batch) == {"human": ["u1", "u2"]}


def test_prompts_named_after_their_items_are_not_a_system(tmp_path):
    files = {"meta.lst": "u1|One|voices/u1.wav\n", "voices/u1.wav": None, "a/u1.wav": None}
    with open_batch(write_files(tmp_path, files)) as batch:
        assert layout(batch) == {"a": ["u1"]}


@pytest.mark.parametrize(
    "table",
    [
        json.dumps({"id": "u1", "text": "Fine.", "context": [{"speaker": "Ann", "text": "Hi."}, "And you?"]}),
        'id,text,context\nu1,Fine.,"Ann: Hi.\nAnd you?"\n',
        "id,text,context\nu1,Fine.,Ann: Hi. || And you?\n",
        "id,text,Turn 2,turn_1_speaker,turn_1_text,turn_3\nu1,Fine.,And you?,Ann,Hi.,\n",
    ],
)
def test_earlier_turns_come_in_several_forms(tmp_path, table):
    with open_batch(write_files(tmp_path, {"items.csv": table})) as batch:
        assert batch.items["u1"].turns == (Turn("Ann", "Hi."), Turn("", "And you?"))


def test_a_language_column_beats_the_argument_and_other_columns_become_tags(tmp_path):
    table = "id,text,Lang,tags,Mood\nu1,Hallo,de-DE,hard; long,sad\nu2,Salut,,,\n"
    with open_batch(write_files(tmp_path, {"items.csv": table}), BatchOptions(language="French")) as batch:
        found = [(item.language, item.tags) for item in batch.items.values()]
    assert found == [("de", ["hard", "long", "mood=sad"]), ("fr", [])]


def test_every_fault_in_a_list_is_found_at_once(tmp_path):
    lines = "u1|One\nu1|Again\nbare\nu3|Three|../secret.wav\nu4|Four|gone.wav\nu5|\n"
    write_files(tmp_path, {"secret.wav": None})
    with open_batch(write_files(tmp_path / "batch", {"meta.lst": lines, "a/u1.wav": None})) as batch:
        found = [(severity, line) for severity, file, line, _ in batch.problems if file == "meta.lst"]
    assert found == [("error", 2), ("error", 3), ("error", 4), ("warning", 5), ("error", 6)]


@pytest.mark.parametrize(
    ("encoding", "system", "key"),
    [
        (None, "模型", "句子一"),
        ("utf-8", "模型", "句子一"),
        ("gbk", "模型", "句子一"),
        ("cp850", "Zoë", "café"),
    ],
)
def test_zips_from_macos_and_windows_keep_their_names(tmp_path, encoding, system, key):
    files = {"w/meta.lst": f"{key}|你好", f"w\\{system}\\{key}.wav": None, "w/.DS_Store": b"x"}
    files[f"__MACOSX/w/{system}/._{key}.wav"] = b"x"
    with open_batch(write_zip(tmp_path / "b.zip", files, name_encoding=encoding)) as batch:
        assert (layout(batch), batch.problems) == ({system: [key]}, [])
        assert batch.systems[system][key, ""].read_bytes()[:4] == b"RIFF"
    assert not batch.root.exists()


def test_a_decomposed_file_name_matches_its_composed_id(tmp_path):
    with open_batch(write_files(tmp_path, {"meta.lst": "caf\xe9|Hi", "a/cafe\u0301.wav": None})) as batch:
        assert layout(batch) == {"a": ["caf\xe9"]}


@pytest.mark.parametrize("name", ["../out.wav", "a/../../out.wav", "..\\out.wav", "/out.wav", "C:\\out.wav"])
def test_a_zip_path_that_leaves_the_batch_is_refused(tmp_path, name):
    path = write_zip(tmp_path / "b.zip", two_systems() | {name: None})
    with pytest.raises(InputError, match="leaves the batch"), open_batch(path):
        pass


def test_a_link_that_leaves_the_batch_is_refused(tmp_path):
    folder = write_files(tmp_path / "batch", two_systems())
    (folder / "c").symlink_to(write_files(tmp_path / "outside", {"u1.wav": None}))
    with pytest.raises(InputError, match="c: this link leaves the batch"), open_batch(folder):
        pass


@pytest.mark.parametrize("write", [write_files, write_zip])
@pytest.mark.parametrize(
    ("limits", "message"),
    [
        (Limits(files=4), "more than 4 files"),
        (Limits(total_bytes=9000), "batch is larger"),
        (Limits(file_bytes=99), "one file"),
    ],
)
def test_a_batch_past_a_limit_is_refused(tmp_path, monkeypatch, write, limits, message):
    monkeypatch.setattr("autometrics.reading.batches.files.LIMITS", limits)
    with (
        pytest.raises(InputError, match=message),
        open_batch(write(tmp_path / "b", two_systems())),
    ):
        pass


def test_a_zip_that_is_cut_short_is_refused(tmp_path):
    path = write_zip(tmp_path / "b.zip", two_systems())
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match="damaged or cut short"), open_batch(path):
        pass


@pytest.mark.realdata
def test_the_real_batch_has_four_whole_systems(real_data):
    with open_batch(real_data / "tts-en") as batch:
        sizes = {name: len(outputs) for name, outputs in batch.systems.items()}
        assert sizes == dict.fromkeys(["espeak", "human", "piper-john", "piper-ljspeech"], 20)
        assert batch.problems == []


@pytest.mark.parametrize("in_table", [False, True])
def test_an_overlong_name_of_a_system_is_quoted_once(tmp_path, in_table):
    name = "n" * 201
    files = {path.replace("b/", f"{name}/"): data for path, data in two_systems().items()}
    if in_table:
        rows = "".join(f"u{n},Hello.,{name},a/u{n}.wav\n" for n in (1, 2))
        files = {path: data for path, data in files.items() if path.startswith("a/")}
        files["items.csv"] = f"id,text,system,audio\n{rows}".encode()
    with open_batch(write_files(tmp_path, files)) as batch:
        assert [*map(str, batch.errors)] == [f"{name}: A system's name may have 200 characters. Shorten it."]
