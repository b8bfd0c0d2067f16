import json

import numpy as np
import pytest

from autometrics.audio.sound import Sound, decode
from autometrics.options import BatchOptions
from autometrics.reading.batches.reading import open_batch
from autometrics.reading.patterns import Pattern
from tests.batch_files import write_files

# Each second has a level of its own.
STEPS = Sound(np.repeat(np.float32([0.1, 0.2, 0.3]), 8000), 8000).to_wav()
TWO_SETS = {
    "test-en.csv": "id,text\n1,Good morning.\n2,Good night.\n",
    "test-zh.csv": "id,text\n1,早上好。\n2,晚安。\n",
    **{f"ours/{name}/{n}.wav": STEPS for name in ("test-en", "test-zh") for n in (1, 2)},
}
BY_SET = BatchOptions(pattern="{system}/{set}/{item}.wav")


def lines(*rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def stretches(batch, system):
    sounds = map(decode, batch.systems[system].values())
    return [(round(sound.seconds, 2), round(float(sound.samples[0]), 2)) for sound in sounds]


def test_zipvoices_and_omnivoices_lists_give_the_text_and_not_the_prompts(tmp_path):
    row = {"id": "u1", "text": "Hallo.", "ref_audio": "p.wav", "ref_text": "My voice.", "language_id": "de"}
    lists = {"test.tsv": "u1\tMy voice.\tp.wav\tHallo.\n", "test.jsonl": lines(row)}
    write_files(tmp_path, {**lists, "p.wav": STEPS})
    for name in lists:
        with open_batch(tmp_path, BatchOptions(table=[tmp_path / name])) as batch:
            [item] = batch.items.values()
            assert (item.text, item.prompt_text, item.prompt_audio.name) == ("Hallo.", "My voice.", "p.wav")
    assert item.language == "de"


def test_a_refusal_gives_no_columns_to_copy(tmp_path):
    write_files(tmp_path, {"items.tsv": "u_1\tanna\tGood morning.\tcalm\tloud\n"})
    with open_batch(tmp_path) as batch:
        [error] = batch.errors
    assert "Good morning." in error.message
    assert "id,text" not in error.message
    assert "--columns" in error.message


@pytest.mark.parametrize(
    "files",
    [
        {
            "manifest.json": lines(
                {"audio_filepath": "talk.wav", "offset": 0, "duration": 0.5, "text": "One."},
                {"audio_filepath": "talk.wav", "offset": 1.0, "duration": 1, "text": "Two."},
                {"audio_filepath": "talk.wav", "offset": 2.25, "text": "Three."},
            )
        },
        {
            "text": "u_1 One.\nu_2 Two.\nu_3 Three.\n",
            "wav.scp": "t talk.wav\n",
            "segments": "u_1 t 0 0.5\nu_2 t 1 2\nu_3 t 2.25 -1\n",
        },
    ],
    ids=["NeMo", "Kaldi"],
)
def test_each_stretch_of_a_recording_is_an_output(tmp_path, files):
    write_files(tmp_path, {**files, "talk.wav": STEPS})
    with open_batch(tmp_path) as batch:
        assert batch.problems == []
        assert stretches(batch, batch.name) == [(0.5, 0.1), (1, 0.2), (0.75, 0.3)]


def test_a_stretch_is_cut_for_each_system_and_a_whole_file_is_left_alone(tmp_path):
    rows = [
        {"system": system, "audio": f"{system}/talk.wav", "offset": start, "duration": seconds, "text": "Hi."}
        for system in "ab"
        for start, seconds in ((0, 3.0), (2, 0.5))
    ]
    write_files(tmp_path, {"items.jsonl": lines(*rows), "a/talk.wav": STEPS, "b/talk.wav": STEPS})
    with open_batch(tmp_path) as batch:
        assert list(batch.items) == ["talk", "talk@2.000"]
        assert stretches(batch, "b") == [(3, 0.1), (0.5, 0.3)]
        assert batch.systems["b"]["talk", ""] == tmp_path / "b/talk.wav"


def test_a_stretch_past_the_end_is_an_error_at_its_line(tmp_path):
    rows = ({"audio_filepath": "t.wav", "offset": start, "duration": 1, "text": "Hi."} for start in (1, 9))
    write_files(tmp_path, {"manifest.jsonl": lines(*rows), "t.wav": STEPS})
    with open_batch(tmp_path) as batch:
        assert [(error.line, "from 9 s" in error.message) for error in batch.errors] == [(2, True)]


@pytest.mark.parametrize("options", [BY_SET, BatchOptions()], ids=["pattern", "folders"])
def test_tables_of_other_items_are_each_a_set(tmp_path, options):
    write_files(tmp_path, TWO_SETS)
    with open_batch(tmp_path, options) as batch:
        assert batch.problems == []
        assert (batch.items["test-zh/1"].text, batch.items["test-zh/1"].language) == ("早上好。", "zh")
        assert {key: batch.name_of(path) for (key, _), path in batch.systems["ours"].items()} == {
            key: f"ours/{key}.wav" for key in ("test-en/1", "test-en/2", "test-zh/1", "test-zh/2")
        }


def test_one_sets_table_takes_no_other_sets_audio(tmp_path):
    write_files(tmp_path, TWO_SETS)
    (tmp_path / "test-zh.csv").unlink()
    with open_batch(tmp_path, BY_SET) as batch:
        assert list(batch.systems["ours"]) == [("test-en/1", ""), ("test-en/2", "")]
        assert "unknown test sets: test-zh" in str(batch.problems)
    (tmp_path / "test-en.csv").rename(tmp_path / "items.csv")
    with open_batch(tmp_path, BY_SET) as batch:
        assert "test sets in different languages" in batch.errors[0].message


def test_an_unknown_set_is_a_warning_also_if_the_pattern_names_no_system(tmp_path):
    write_files(tmp_path, TWO_SETS)
    (tmp_path / "test-zh.csv").unlink()
    with open_batch(tmp_path, BatchOptions(pattern="{set}/{item}.wav")) as batch:
        assert list(batch.systems["ours"]) == [("test-en/1", ""), ("test-en/2", "")]
        assert "unknown test sets: test-zh" in str(batch.problems)


def test_a_copy_of_a_table_is_no_set(tmp_path):
    table = "id,text\n1,One.\n2,Two.\n"
    write_files(tmp_path, {"a.csv": table, "b.csv": f"{table}3,Three.\n", "ours/1.wav": STEPS})
    with open_batch(tmp_path) as batch:
        assert "several tables of the same items" in batch.errors[0].message


def test_extra_files_share_one_warning(tmp_path):
    files = {f"{system}/{n}.wav": STEPS for system in "ab" for n in range(1, 12)}
    write_files(tmp_path, {"items.csv": "id,text\n1,Hi.\n", **files})
    with open_batch(tmp_path) as batch:
        [warning] = batch.problems
    assert str(warning).startswith("a/2.wav: is extra")
    assert "So are 19 more: a/3.wav" in warning.message


def test_a_repeated_field_is_the_same_text_or_joins_its_parts():
    assert Pattern("{system}/{system}_{item}").match("big_a/big_a_1") == {"system": "big_a", "item": "1"}
    joined = Pattern("{system}/{system}/*/{item}.wav").match("run1/small/test/u1.wav")
    assert joined == {"system": "run1/small", "item": "u1"}


def test_a_text_of_zipvoices_may_be_a_number_but_a_column_of_numbers_is_no_text(tmp_path):
    listed = "u1\tMy voice.\tp.wav\t1984\nu2\tMy voice.\tp.wav\t{}\n"
    for last, texts in ("Hello.", ["1984", "Hello."]), ("2.5", []):
        write_files(tmp_path, {"test.tsv": listed.format(last), "p.wav": STEPS})
        with open_batch(tmp_path, BatchOptions(table=[tmp_path / "test.tsv"])) as batch:
            assert [item.text for item in batch.items.values()] == texts


def test_omnivoice_may_name_a_language_in_words_alone(tmp_path):
    row = {"id": "u1", "text": "Hallo.", "language_id": None, "language_name": "Dutch"}
    write_files(tmp_path, {"test.jsonl": lines(row)})
    with open_batch(tmp_path) as batch:
        assert batch.items["u1"].language == "nl"


@pytest.mark.parametrize("first", [{}, {"offset": None}, {"offset": 0}])
@pytest.mark.parametrize("path", ["audio/talk.wav", "/elsewhere/talk.wav", "D:\\corpus\\talk.wav"])
def test_a_long_recording_is_cut_wherever_its_author_had_it(tmp_path, first, path):
    row = {"audio_filepath": path, "duration": 0.25, "text": "Hello."}
    write_files(
        tmp_path, {"manifest.json": lines(row | first, row | {"offset": 0.5}), "audio/talk.wav": STEPS}
    )
    with open_batch(tmp_path) as batch:
        [outputs] = batch.systems.values()
        assert [decode(output).seconds for output in outputs.values()] == [0.25, 0.25]


def test_a_segment_that_is_not_to_be_scored_is_no_item(tmp_path):
    write_files(tmp_path, {"meta.lst": "u1|Hello.\nu2|IGNORE_TIME_SEGMENT_IN_SCORING\n"})
    with open_batch(tmp_path) as batch:
        assert list(batch.items) == ["u1"]


def test_a_system_may_have_its_own_version_of_a_long_recording_or_a_file_for_each_part(tmp_path):
    rows = [
        {"audio_filepath": "talk.wav", "offset": start, "duration": 0.5, "text": "Hi."} for start in (0, 2)
    ]
    audio = ("talk.wav", "denoised/talk.wav", "tts/talk.wav", "tts/talk@2.000.wav")
    write_files(tmp_path, {"manifest.json": lines(*rows), **dict.fromkeys(audio, STEPS)})
    with open_batch(tmp_path) as batch:
        assert batch.problems == []
        assert stretches(batch, "denoised") == [(0.5, 0.1), (0.5, 0.3)]
        assert stretches(batch, "tts") == [(3, 0.1), (3, 0.1)]


def test_zipvoices_list_may_have_its_own_names_as_a_header(tmp_path):
    listed = "wav_name\tprompt_transcription\tprompt_wav\ttext\nu1\tMy voice.\tp.wav\tHello.\n"
    write_files(tmp_path, {"test.tsv": listed, "p.wav": STEPS})
    with open_batch(tmp_path) as batch:
        assert (batch.items["u1"].text, batch.items["u1"].prompt_text) == ("Hello.", "My voice.")


def test_an_output_named_like_a_recording_of_one_segment_is_not_cut(tmp_path):
    files = {"text": "u_1 Hi.\n", "wav.scp": "u_1 /elsewhere/u_1.wav\n", "segments": "u_1 u_1 1 2\n"}
    write_files(tmp_path, {**files, "tts/u_1.wav": STEPS})
    with open_batch(tmp_path) as batch:
        assert stretches(batch, "tts") == [(3, 0.1)]
