import json

import pytest

from autometrics.options import BatchOptions
from autometrics.reading.batches.reading import open_batch
from autometrics.text.dialogue import script_turns
from tests.batch_files import write_files

SCRIPT = "[S1]Hello, Bob.[S2]Hi there."
VOICES = dict.fromkeys(["voices/ann.wav", "voices/bob.wav"])
PROMPTS = [(1, "I am Ann.", "ann.wav"), (2, "I am Bob.", "bob.wav")]
MOSS = {
    **{"base_path": "voices", "text": SCRIPT},
    **{"prompt_audio_speaker1": "ann.wav", "prompt_text_speaker1": "I am Ann."},
    **{"prompt_audio_speaker2": "bob.wav", "prompt_text_speaker2": "I am Bob."},
}
SOULX = {
    "speakers": {
        f"S{n}": {"prompt_audio": f"voices/{file}", "prompt_text": text} for n, text, file in PROMPTS
    },
    "text": [["S1", "Hello, Bob."], ["S2", "Hi there."]],
}
ZIPVOICE = f"\tI am Ann.\tI am Bob.\tvoices/ann.wav\tvoices/bob.wav\t{SCRIPT}\n"
VIBEVOICE = "Speaker 1: Hello, Bob.\n\nSpeaker 2: Hi there.\n"
MANY = [f"talk{n}" for n in range(21)]


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("layout", "tables", "ids"),
    [
        ("MOSS-TTSD", {"examples.jsonl": lines(MOSS, MOSS)}, ["output_0", "output_1"]),
        (
            "MOSS-TTSD",
            {"runs.jsonl": lines(MOSS | {"output_audio": "/out/x.wav"}, MOSS | {"id": "y"})},
            ["x", "y"],
        ),
        ("ZipVoice-Dialog", {"test.tsv": f"first{ZIPVOICE}second{ZIPVOICE}"}, ["first", "second"]),
        ("SoulX", {"x.json": json.dumps(SOULX, indent=2), "y.json": json.dumps(SOULX)}, ["x", "y"]),
        ("VibeVoice", {"podcast.txt": VIBEVOICE}, ["podcast"]),
        ("VibeVoice", {f"{name}.txt": VIBEVOICE + "\n" * n for n, name in enumerate(MANY)}, MANY),
    ],
)
def test_each_tools_dialogues_are_read_as_they_lie(tmp_path, layout, tables, ids, encoding):
    files = {name: text.replace("\n", "\r\n").encode(encoding) for name, text in tables.items()}
    files |= {f"{system}/{key}.wav": None for system in ("ours", "theirs") for key in ids}
    prompts = [] if layout == "VibeVoice" else PROMPTS
    with open_batch(write_files(tmp_path, files | (VOICES if prompts else {}))) as batch:
        assert not batch.problems
        assert layout in batch.read_as[0]
        assert {name: sorted(key for key, _ in its) for name, its in batch.systems.items()} == dict.fromkeys(
            ["ours", "theirs"], sorted(ids)
        )
        for item in batch.items.values():
            assert script_turns(item.text) == ((1, "Hello, Bob."), (2, "Hi there."))
            assert [(n, text, audio.name) for n, text, audio in item.speaker_prompts] == prompts
            assert (item.tags, item.test_set, item.language) == ([], "", "en")


def test_a_damaged_podcast_script_names_its_form(tmp_path):
    files = {"items.json": json.dumps(SOULX | {"text": ["Hello."]}), "ours/items.wav": None}
    with open_batch(None, BatchOptions(table=[write_files(tmp_path, files) / "items.json"])) as batch:
        assert "Write one script in each file" in batch.errors[0].message


def test_each_kind_of_instruction_is_a_test_set(tmp_path):
    kinds = {"APS": "Pitch: low.", "DSD": "Speak wearily.", "RP": "You are a pirate."}
    row = {"id": "en_0", "text": "The ship has gone."} | {
        name: {"instruction": each} for name, each in kinds.items()
    }
    files = {"en.jsonl": lines(row)} | {f"ours/{name}/en_0.wav": None for name in kinds}
    with open_batch(write_files(tmp_path, files)) as batch:
        assert not batch.problems
        assert {item.test_set: item.instruction for item in batch.items.values()} == kinds
        assert {key: path.parent.name for (key, _), path in batch.systems["ours"].items()} == {
            f"{name}/en_0": name for name in kinds
        }


def test_the_speakers_marks_do_not_hide_a_scripts_language(tmp_path):
    files = {
        "items.jsonl": lines(MOSS | {"text": "[S1]你好吗？[S2]好。[S1]嗯。[S2]走吧。"}),
        "a/output_0.wav": None,
    }
    with open_batch(write_files(tmp_path, files | VOICES)) as batch:
        assert batch.items["output_0"].language == "zh"
