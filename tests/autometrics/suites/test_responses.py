import pytest

from autometrics.errors import InputError
from autometrics.storing import append_record, read_log
from autometrics.suites import find_suite, read_suite
from autometrics.suites.collecting import open_run
from autometrics.suites.data import BenchItem
from autometrics.suites.responses import read_responses, reply_name
from tests.autometrics.suites.judged_helpers import write_rows
from tests.batch_files import write_files

ITEMS = [BenchItem(key=key, language="en") for key in ("u1", "u2", "u3")]


@pytest.mark.parametrize(
    "content",
    [
        "u1 Yes, it is.\nu2\n",
        "u1\tYes, it is.\r\nu2\t\r\n",
        'u1,"Yes, it is."\nu2,\n',
        "u1\tYes, it is.\0\nu2\t\n",
        '{"id": "u1", "response": "Yes, it is.\\u0000\\u0000"}\n{"id": "u2", "response": "\\u0000"}',
        'ID;Prediction\nu1.wav;"Yes, it is."\nu2.wav;\n',
        '{"key": "u1", "model_output": "Yes, it is."}\n{"key": "u2", "model_output": ""}\n'
        '{"key": "u3", "model_output": null}',
        'id,response\nu1,"Yes, it is."\nu2,\n'.encode("utf-16"),
    ],
)
def test_an_empty_response_is_kept_apart_from_a_missing_one(tmp_path, content):
    found = read_responses(write_files(tmp_path, {"r.txt": content}) / "r.txt", ITEMS)
    assert {key: each.text for key, each in found.by_item.items()} == {"u1": "Yes, it is.", "u2": ""}


def test_files_of_one_name_are_told_apart_by_their_folders(tmp_path):
    items = [BenchItem(key=f"{t}/1", language="zh", file_name=f"{t}/audio/1.wav") for t in ("age", "pitch")]
    found = read_responses(write_files(tmp_path, {"age/1.wav": None, "out/pitch/audio/1.mp3": None}), items)
    assert {key: each.audio.suffix for key, each in found.by_item.items()} == {
        "age/1": ".wav",
        "pitch/1": ".mp3",
    }
    with pytest.raises(InputError, match="could be age/1 or pitch/1"):
        read_responses(tmp_path / "age", items)


@pytest.mark.parametrize(
    ("content", "cause"),
    [("u1 a\nu1 b\n", "line 2 gives a second response to u1"), ("x1 a\n", "such as 'u1'")],
)
def test_clashing_or_foreign_responses_are_refused(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read_responses(write_files(tmp_path, {"r.txt": content}) / "r.txt", ITEMS)


def test_a_line_cut_short_by_a_kill_spoils_no_other(tmp_path):
    log = write_files(tmp_path, {"log": '{"id": "u1"}\n{"id": "u2", "te'}) / "log"
    append_record(log, {"id": "u3"})
    assert list(read_log(log)) == ["u1", "u3"]


def test_a_reply_is_never_named_outside_its_folder():
    assert reply_name(BenchItem(key="k", language="en", file_name="/../../x.flac")) == "audio/x.wav"


GOLD = [BenchItem(key=key, language="en", reference=f"right {key}") for key in ("u1", "u2")]


def read_rows(tmp_path, *rows):
    return read_responses(write_rows(tmp_path / "r.jsonl", rows), GOLD)


def test_a_row_with_no_response_does_not_fall_back_on_its_answer(tmp_path):
    found = read_rows(
        tmp_path, {"id": "u1", "text": "right u1", "pred_text": "wrong"}, {"id": "u2", "text": "right u2"}
    )
    assert ({key: each.text for key, each in found.by_item.items()}, found.warnings) == ({"u1": "wrong"}, [])


def test_the_references_are_not_scored_in_place_of_a_column_with_an_unknown_name(tmp_path):
    with pytest.raises(InputError, match=r"'answer' is the same as the references.*my_model"):
        read_rows(tmp_path, *({"id": item.key, "answer": item.reference, "my_model": "x"} for item in GOLD))
    [warning] = read_rows(tmp_path, *({"id": item.key, "text": item.reference} for item in GOLD)).warnings
    assert "same as the references" in warning
    [warning] = read_rows(tmp_path, {"id": "u1", "text": "wrong", "seconds": 2}).warnings
    assert "read from the column 'text'" in warning


def test_references_in_other_case_and_punctuation_are_still_the_references(tmp_path):
    rows = [{"id": item.key, "text": f"Right, {item.key}!", "whisper": "x"} for item in GOLD]
    with pytest.raises(InputError, match=r"'text' is the same as the references.*whisper"):
        read_rows(tmp_path, *rows)


@pytest.mark.parametrize(
    ("response", "text"),
    [
        ({"role": "assistant", "content": "a b"}, "a b"),
        ({"text": "a b", "language": "en"}, "a b"),
        ({"content": [{"type": "thinking", "thinking": "c"}, {"text": "a"}, {"text": "b"}]}, "a b"),
        ({"choices": [{"message": {"content": None, "audio": {"transcript": "a b"}}}]}, "a b"),
        ({"candidates": [{"content": {"role": "model", "parts": [{"text": "a b"}]}}]}, "a b"),
        ([{"role": "user", "content": "c"}, {"role": "assistant", "content": "a b"}], "a b"),
        ({"role": "assistant", "content": None}, ""),
        (["Dog", "Bark"], '["Dog", "Bark"]'),
        ('{"text": "a"}', '{"text": "a"}'),
        (0, "0"),
    ],
)
def test_a_message_is_scored_by_its_text(tmp_path, response, text):
    assert read_rows(tmp_path, {"id": "u1", "response": response}).by_item["u1"].text == text
    row = {"id": "u1", "question": "Q", "reference": "a", "model_output": response}
    assert read_suite("qa", write_rows(tmp_path / "set.jsonl", [row]))[1].items[0].prediction == text


@pytest.mark.parametrize(
    ("suite", "row"),
    [
        ("mmau", {"id": "u1", "question": "Q", "choices": ["sad", "calm"], "answer": "sad"}),
        ("emotion", {"key": "u1", "wav": "u1.wav", "emo": "sad"}),
    ],
)
def test_a_message_inside_published_data_is_read_too(tmp_path, suite, row):
    data = write_rows(tmp_path / "set.jsonl", [{**row, "model_output": {"content": "sad"}}])
    assert read_suite(suite, data)[1].items[0].prediction == "sad"
    with pytest.raises(InputError, match=r"set\.jsonl.*JSON object with no text"):
        read_suite(suite, write_rows(data, [{**row, "model_output": {"sad": 0.1}}]))


@pytest.mark.parametrize("response", [{"words": ["a"]}, [{"start": 0}], {"role": "user", "content": "a"}])
def test_any_other_object_is_refused_by_its_line(tmp_path, response):
    with pytest.raises(InputError, match=r"r\.jsonl, line 2.* Give the"):
        read_rows(tmp_path, {"id": "u1", "response": "a"}, {"id": "u2", "response": response})


def test_row_numbers_that_start_from_zero_are_refused(tmp_path):
    items = [BenchItem(key=key, language="en") for key in "123"]
    with pytest.raises(InputError, match="Add 1 to every id"):
        read_responses(write_files(tmp_path, {"r.txt": "0 a\n1 b\n2 c\n"}) / "r.txt", items)


def test_a_run_is_scored_only_on_the_audio_that_it_was_sent(tmp_path):
    (audio := tmp_path / "u1.wav").write_bytes(b"first")
    item = BenchItem(key="u1", language="en", audio=audio)
    with open_run(tmp_path / "run", find_suite("qa"), [item], {}) as folder:
        folder.save({"id": "u1", "text": "Yes.", "inputs": folder.inputs(item)})
    assert read_responses(tmp_path / "run", [item]).by_item["u1"].text == "Yes."
    audio.write_bytes(b"second")
    with pytest.raises(InputError, match="not what the model was sent"):
        read_responses(tmp_path / "run", [item])
    audio.unlink()
    assert read_responses(tmp_path / "run", [item]).by_item["u1"].text == "Yes."
