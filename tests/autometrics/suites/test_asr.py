import json
import tracemalloc

import pytest

from autometrics.errors import InputError
from autometrics.suites import read_suite
from autometrics.text.edits import plain_words, split_tokens
from tests.autometrics.suites.by_rule import score, write, write_rows


def items_of(path):
    return {item.key: item for item in read_suite("asr", path)[1].items}


@pytest.mark.realdata
@pytest.mark.parametrize(("name", "published"), [("rnnt", 3.6538), ("rnnt-nnlm", 2.7902)])
def test_the_command_gives_the_published_word_error_rates(earwitness, real_data, name, published):
    folder = real_data / "asr-outputs"
    done = earwitness("bench", "score", "asr", folder / "reference.tsv", folder / f"{name}.tsv", "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["metric"], result["n"]) == (0, "WER", 2620)
    assert result["low"] < round(result["value"], 4) == published < result["high"]


@pytest.mark.realdata
def test_librispeech_loads_unchanged(real_data):
    items = items_of(real_data / "librispeech").values()
    assert len(items) == 50
    assert all(item.audio.is_file() and item.groups["corpus"] == "LibriSpeech test-other" for item in items)


@pytest.mark.parametrize(
    ("text", "language", "tokens"),
    [
        ("Well-known, isn’t it?", "en", "well known isn't it"),
        ("He said 'don't go.' ", "en", "he said don't go"),
        ("THE BOYS' 3 hats", "en", "the boys' 3 hats"),
        ("我 用iPhone打 CALL，好吗？", "zh", "我 用 iphone 打 call 好 吗"),
        ("ＩＴ臺灣", "zh", "ｉｔ 臺 灣"),
    ],
)
def test_only_case_and_punctuation_are_removed(text, language, tokens):
    assert split_tokens(plain_words(text, language, lenient=False), language) == tokens.split()


def test_lenient_forgives_numerals(tmp_path):
    data = write(tmp_path / "ref.txt", "a three blind mice run\n")
    assert score("asr", data, {"a": "3 blind mice run"})["value"] == 25
    assert score("asr", data, {"a": "3 blind mice run"}, normaliser="lenient")["value"] == 0


def test_errors_are_pooled_and_a_missing_response_is_an_empty_transcript(tmp_path):
    data = write(tmp_path / "ref.txt", "a one two three four five six\nb seven eight\n")
    result = score("asr", data, {"a": "one two three four five sex"})
    assert (result["value"], result["missing"]) == (pytest.approx(100 * 3 / 8), 1)
    assert (result["edits"][0]["substitutions"], result["edits"][0]["deletions"]) == (1, 2)


def test_languages_never_share_a_figure(tmp_path):
    data = write(tmp_path / "ref.txt", "a good morning\nb 打开 wifi 吧\n")
    result = score("asr", data, {"a": "good evening", "b": "打开wife吧"})
    assert result["value"] is None
    by_language = {code: (f["metric"], f["value"]) for code, f in result["groups"]["language"].items()}
    assert by_language == {"en": ("WER", 50), "zh": ("CER", 25)}


def test_librispeech_test_splits_stay_apart_and_training_is_left_out(tmp_path):
    for number, split in enumerate(["test-clean", "test-other", "train-clean-100"]):
        write(tmp_path / split / "1" / "2" / "1-2.trans.txt", f"{number}-2-0 A B\n")
    result = score("asr", tmp_path, {"0-2-0": "a b", "1-2-0": "a"})
    assert (result["value"], result["n"]) == (None, 2)
    assert result["groups"]["corpus"]["LibriSpeech test-other"]["value"] == 50


def test_aishell_reads_the_test_split_unless_another_is_named(tmp_path):
    write(tmp_path / "transcript" / "aishell_transcript_v0.8.txt", "A1 你 好\nA2  再 见 \n")
    clip = write(tmp_path / "wav" / "test" / "S1" / "A1.wav", "")
    write(tmp_path / "wav" / "dev" / "S2" / "A2.wav", "")
    assert [(i.key, i.audio, i.language) for i in items_of(tmp_path).values()] == [("A1", clip, "zh")]
    assert list(items_of(tmp_path / "wav" / "dev")) == ["A2"]


def test_wenetspeech_is_streamed_and_only_its_test_segments_are_kept(tmp_path):
    def recording(name, subset, text):
        segment = {"sid": name, "begin_time": 1.5, "end_time": 3, "text": text, "subsets": [subset]}
        return {"path": f"audio/{name}.opus", "segments": [segment]}

    audios = [recording(f"t{n}", "L", "字" * 1000) for n in range(2000)]
    audios += [recording("d", "DEV", "你好"), recording("n", "TEST_NET", "你好")]
    file = write(tmp_path / "WenetSpeech.json", json.dumps({"audios": audios}))
    items_of(file)
    tracemalloc.start()
    [item] = items_of(tmp_path).values()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (item.audio, item.span) == (tmp_path / "audio/n.opus", (1.5, 3))
    assert peak < file.stat().st_size / 10
    with pytest.raises(InputError, match="cut short"):
        items_of(write(file, file.read_text()[:5000]))


def test_kaldi_segments_point_into_recordings_named_from_the_recipes_folder(tmp_path):
    folder, audio = tmp_path / "data" / "eval", write(tmp_path / "clips" / "long one.wav", "")
    write(folder / "text", "u1 hello there\nu2 ...\n")
    write(folder / "wav.scp", "r clips/long one.wav\n")
    write(folder / "segments", "u1 r 0.5 2.0\nu2 r 2 3\n")
    dataset = read_suite("asr", folder)[1]
    assert [(item.audio, item.span) for item in dataset.items] == [(audio, (0.5, 2.0))]
    assert "no words (1): u2" in dataset.warnings[0]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("wav.scp", "u1 flac -cd a.flac |\n", "line 1: is a command"),
        ("segments", "u1 r 2 1\n", "line 1: needs an id"),
        ("text", "u1 a\nu1 b\n", "line 2: repeats the id"),
        ("text", "u1 привет\n", "--language"),
    ],
)
def test_a_bad_kaldi_file_is_refused_with_its_cause(tmp_path, name, text, message):
    for file, content in {"text": "u1 hello\n", "wav.scp": "u1 a.wav\n", name: text}.items():
        write(tmp_path / file, content)
    with pytest.raises(InputError, match=message):
        items_of(tmp_path)


def test_a_plain_table_breaks_down_by_its_categories(tmp_path):
    rows = [{"id": kind, "reference": "a b", "language": "en", "category": kind} for kind in ("near", "far")]
    write_rows(tmp_path / "items.jsonl", rows)
    result = score("asr", tmp_path, {"near": "a b", "far": "a"})
    assert (result["value"], result["groups"]["category"]["far"]["value"]) == (25, 50)


def test_a_header_picks_the_text_from_other_columns(tmp_path):
    file = write(tmp_path / "ref.csv", 'Title\n\nspeaker,Utt ID,Text\ns1,a,"well, hello"\n')
    assert items_of(file)["a"].reference == "well, hello"


@pytest.mark.parametrize("first", ["My references", "z\thello\ta remark"])
def test_a_title_or_a_third_column_is_never_scored_as_speech(tmp_path, first):
    with pytest.raises(InputError, match="line 1: is not an id, a tab and a text"):
        items_of(write(tmp_path / "ref.tsv", f"{first}\na\thello\nb\tgoodbye\n"))
