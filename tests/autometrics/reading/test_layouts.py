"""Each layout gives the same items to a batch, to references and to responses."""

import json

import pyarrow
import pyarrow.parquet
import pytest

from autometrics.errors import InputError
from autometrics.options import NORMALISERS, BatchOptions, RunFiles
from autometrics.reading.batches.reading import open_batch
from autometrics.reading.layouts.texts import Hints
from autometrics.suites import read_suite
from autometrics.suites.responses import read_responses, share_hints
from autometrics.text.edits import tokens_to_compare
from tests.autometrics.suites.by_rule import score, write
from tests.batch_files import write_files

ONE, TWO = '"Two owls, he said (twice)', "Nine geese flew."
TEXTS = {"s_1": ONE, "s_2": TWO}


def lines(form):
    return "".join(form.format(id=key, text=text, n=n) + "\n" for n, (key, text) in enumerate(TEXTS.items()))


def objects(make):
    return "".join(json.dumps(make(key, text)) + "\n" for key, text in TEXTS.items())


LAYOUTS = {
    "LJSpeech": ("metadata.csv", f's_1|"2 owls, he said (twice)|{ONE}\ns_2|9 geese flew.|{TWO}\n', "field 3"),
    "Seed-TTS": ("test.lst", lines("{id}|A prompt.|p/{n}.wav|{text}"), "field 4"),
    "VITS": ("val_filelist.txt", lines("DUMMY/{id}.wav|{n}|{text}"), "field 3"),
    "VITS ": ("esd.list", lines("raw/{id}.wav|anna|EN|{text}"), "field 4"),
    "F5-TTS": ("x.lst", lines("7-8-{n}\t3.5\tA prompt.\t{id}\t4\t{text}"), "field 6"),
    "sclite": ("ref.trn", ";; a remark\n" + lines("{text} ({id})"), "before the id"),
    "NeMo": ("dev.json", objects(lambda k, t: {"audio_filepath": f"/d/{k}.wav", "text": t}), "'text'"),
    "FunASR": ("val.jsonl", objects(lambda k, t: {"key": k, "source": "x.wav", "target": t}), "'target'"),
    "TSV": ("dev.tsv", "id\taudio\tn_frames\ttgt_text\n" + lines("{id}\t{n}.wav\t9\t{text}"), "'tgt_text'"),
    "id and text": ("text", lines("{id} {text}"), "after the id"),
    "id and text ": ("said.tsv", lines("{id}\t{text}"), "field 2"),
}


def by_stem(pairs):
    return {key.rpartition("/")[2].removesuffix(".wav"): text for key, text in pairs}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("saved", [str.encode, lambda text: text.replace("\n", "\r\n\r\n").encode("utf-16")])
def test_every_layout_gives_the_same_texts_and_says_how_it_was_read(tmp_path, layout, saved):
    name, content, field = LAYOUTS[layout]
    write_files(tmp_path, {name: saved(content), "ours/s_1.wav": None, "ours/s_2.wav": None})
    with open_batch(tmp_path) as batch:
        assert batch.errors == []
        assert by_stem((item.key, item.text) for item in batch.items.values()) == TEXTS
        assert {system: len(outputs) for system, outputs in batch.systems.items()} == {"ours": 2}
    dataset = read_suite("asr", tmp_path / name)[1]
    assert by_stem((item.key, item.reference) for item in dataset.items) == TEXTS
    for [said] in (batch.read_as, dataset.read_as):
        assert all(part in said for part in (layout.strip(), "UTF-", field, "s_1", "Two owls"))
    replies = read_responses(write(tmp_path / "hyp.txt", "S_2 nine geese flew\ns_1.wav two\n"), dataset.items)
    assert by_stem((key, one.text) for key, one in replies.by_item.items()) == {
        "s_1": "two",
        "s_2": "nine geese flew",
    }


@pytest.mark.parametrize("layout", [name for name in LAYOUTS if name not in ("NeMo", "FunASR", "TSV")])
def test_responses_come_in_the_same_layouts(tmp_path, layout):
    name, content, _ = LAYOUTS[layout]
    items = read_suite("asr", write(tmp_path / "refs.txt", "s_1 a\ns_2 b\n"))[1].items
    found = read_responses(write(tmp_path / name, content), items)
    assert {key: one.text for key, one in found.by_item.items()} == TEXTS


UNCLEAR = [
    ("{id}|anna|{text}", "id,_,text"),
    ("{id}|{text}|anna", "id,text,speaker"),
    ("{id}|{text}|{n}", "id,text,_"),
    ("{id}\t{text}\t2.5\tanna", "id,text,_,_"),
    ("{id}\t2.5\t{text}", "id,_,text"),
    ("{id}\t{n}.wav\t{text}", "id,audio,text"),
    ("{id};{text};2.5", "id,text,_"),
    ("{id},anna{n},{text}", "id,_,text"),
    ("{id} a/{n}.wav 2.5 {text}", "id,_,_,text"),
    ("{id} {text} 0.93", "id,text,_"),
    ("{id} spk{n} {text}", "id,_,text"),
    ("{text}\t{id}", "text,id"),
]


@pytest.mark.parametrize(("form", "columns"), UNCLEAR)
def test_further_fields_are_never_taken_for_speech(tmp_path, form, columns):
    file = write(tmp_path / "items.csv", lines(form).replace('"', ""))
    right = {key: text.replace('"', "") for key, text in TEXTS.items()}
    items = read_suite("asr", file, None, Hints(columns))[1].items
    assert {item.key: item.reference for item in items} == right
    assert {
        key: one.text for key, one in read_responses(file, items, Hints(columns)).by_item.items()
    } == right
    with open_batch(tmp_path, BatchOptions(columns=columns)) as batch:
        assert {item.key: item.text for item in batch.items.values()} == right
    for read in (lambda: read_suite("asr", file), lambda: read_responses(file, items)):
        with pytest.raises(InputError, match="--columns"):
            read()
    with open_batch(tmp_path) as batch:
        assert ("--columns" in str(batch.errors[0]), batch.items) == (True, {})


@pytest.mark.parametrize(
    "content",
    [
        "open the door\nshut the gate\n",
        "Well, open the door\nNow, shut the gate\n",
        "12 men came\n300 ships sailed\n",
        "1st prize went home\n2nd place stayed\n",
        "well I think so\nso I left\n",
        "10 green bottles\n9 green bottles\n",
        "a cat sat\ni stood up\n",
        "今天 天气 很好\n明天 有雨\n",
        "he left (quickly)\nshe stayed (sadly)\n",
    ],
)
def test_a_first_word_is_not_taken_for_an_id(tmp_path, content):
    file = write(tmp_path / "ref.txt", content)
    with pytest.raises(InputError, match=r"no ids.*--columns text"):
        read_suite("asr", file)
    items = read_suite("asr", file, None, Hints("text"))[1].items
    assert [item.reference for item in items] == content.splitlines()


def test_a_wrapped_line_is_no_item(tmp_path):
    with pytest.raises(InputError, match="line 2: is not an id, a space and a text"):
        read_suite("asr", write(tmp_path / "text.txt", "u1 the door\nwas open\nu2 shut it\nu3 now\n"))


def paired(tmp_path, references, responses, **options):
    files = write(tmp_path / "ref", references), write(tmp_path / "hyp", responses)
    for_data, for_responses = share_hints(RunFiles("asr", *files, **options))
    dataset = read_suite("asr", files[0], None, for_data)[1]
    found = read_responses(files[1], dataset.items, for_responses, dataset.listed)
    return [(item.reference, found.by_item[item.key].text) for item in dataset.items]


def test_lines_pair_by_position_through_blank_ones_and_only_if_the_counts_agree(tmp_path):
    references = "go on\n...\nstop it\nwait here\n\n"
    pairs = paired(tmp_path, references, "go in\nuh\n\nwait here\n", columns=["text"])
    assert pairs == [("go on", "go in"), ("stop it", ""), ("wait here", "wait here")]
    with pytest.raises(InputError, match="3 lines without ids for 4 items"):
        paired(tmp_path, references, "go in\nuh\nwait here\n", columns=["text"])


@pytest.mark.parametrize(
    ("references", "responses", "columns"),
    [
        ("u1.wav|3|go on\n", "u1\tgo in\t0.9\n", ["id,text,_"]),
        ("u1\t2.5\tgo on\n", "u1 go in\n", ["id,_,text"]),
        ("u1\t2.5\tgo on\n", "u1\tgo in\t0.9\n", ["id,_,text", "id,text,_"]),
        ("u1 go on\n", "go in\n", ["text"]),
        ("utt,said\nu1,go on\n", "u1 go in\n", ["id,text"]),
        ("u1|go 1|go on\n", "u1\tgo in\n", ["id,_,text"]),
    ],
)
def test_columns_go_to_the_file_that_needs_them(tmp_path, references, responses, columns):
    assert paired(tmp_path, references, responses, columns=columns) == [("go on", "go in")]


def test_an_encoding_given_once_leaves_a_unicode_file_alone(tmp_path):
    (tmp_path / "ref").write_bytes("u1 un café noir\n".encode("cp1252"))
    hints = share_hints(
        RunFiles("asr", tmp_path / "ref", write(tmp_path / "hyp", "u1 café\n"), encodings=["cp1252"])
    )
    assert [one.encoding for one in hints] == ["cp1252", None]


def test_a_manifest_that_holds_predictions_needs_no_second_file(tmp_path):
    rows = [
        {"audio_filepath": "long.wav", "offset": start, "duration": 2, "text": "a b", "pred_text": said}
        for start, said in [(0, "a b"), (2.5, "a")]
    ]
    file = write(tmp_path / "m.json", "\n".join(map(json.dumps, rows)))
    items = read_suite("asr", file)[1].items
    assert [item.span for item in items] == [(0, 2), (2.5, 4.5)]
    for source in (None, file):
        assert [one.text for one in read_responses(source, items).by_item.values()] == ["a b", "a"]


def test_a_trn_reference_takes_the_reading_with_fewest_errors(tmp_path):
    file = write(tmp_path / "ref.trn", "i { am / 'm / @ } here { now / today } (a_1)\n")
    assert score("asr", file, {"a_1": "i here today"})["value"] == 0
    with open_batch(tmp_path) as batch:
        for normaliser in NORMALISERS:
            said, heard = tokens_to_compare(
                batch.items["a_1"].text, "I here today.", "en", normaliser, words=True
            )
            assert said == heard == ["i", "here", "today"]
    with pytest.raises(InputError, match="line 1"):
        read_suite("asr", write(file, "i { am / was here (a_1)\n"))


def test_ids_alone_are_refused_as_references_and_warned_of_as_responses(tmp_path):
    ids, texts = write(tmp_path / "ids", "u1\nu2\nu3\n"), write(tmp_path / "texts", "u1 a\nu2 b\nu3 c\n")
    with pytest.raises(InputError, match="has ids and no text"):
        read_suite("asr", ids)
    items = read_suite("asr", texts)[1].items
    assert "only empty responses" in read_responses(ids, items).warnings[0]
    assert "mostly unmatched" in read_responses(write(ids, "u1 a\nx2 b\nx3 c\n"), items).warnings[-1]


def test_parquet_brings_its_audio_with_it(tmp_path):
    clips = [
        path.read_bytes()
        for path in sorted(write_files(tmp_path / "c", {"1.wav": None, "2.wav": None}).iterdir())
    ]
    (folder := tmp_path / "voices" / "data").mkdir(parents=True)
    for shard, (clip, text) in enumerate(zip(clips, TEXTS.values(), strict=True)):
        rows = [{"audio": {"bytes": clip, "path": f"s_{shard + 1}.wav"}, "sentence": text, "age": 30}]
        pyarrow.parquet.write_table(
            pyarrow.Table.from_pylist(rows), folder / f"test-0000{shard}-of-00002.parquet"
        )
    with open_batch(folder.parent) as batch:
        assert [(item.key, item.text, item.tags) for item in batch.items.values()] == [
            (key, text, ["age=30"]) for key, text in TEXTS.items()
        ]
        assert [path.read_bytes() for path in batch.systems["voices"].values()] == clips
    items = read_suite("asr", folder.parent)[1].items
    assert [(item.reference, item.audio.read_bytes()) for item in items] == list(
        zip(TEXTS.values(), clips, strict=True)
    )


def test_a_cv3_folder_gives_prompts_from_the_folder_above_its_data(tmp_path):
    files = {
        "data/en/text": 'first "Say ""when"", please."\n',
        "data/en/prompt_text": "first Good day.\n",
        "data/en/prompt_wav.scp": "first data//en/waveform/p.wav\n",
        "data/en/waveform/p.wav": None,
    }
    with open_batch(write_files(tmp_path, files) / "data/en", may_leave=True) as batch:
        item = batch.items["first"]
        assert (item.text, item.prompt_text, item.prompt_audio.name) == (
            'Say "when", please.',
            "Good day.",
            "p.wav",
        )
        assert batch.systems == {}


def test_a_speakers_number_is_not_the_text_of_an_empty_line(tmp_path):
    with pytest.raises(InputError, match="has ids and no text"):
        read_suite("asr", write(tmp_path / "list.txt", "a.wav|4|\nb.wav|7|\n"))


def test_a_terminals_colours_are_not_words(tmp_path):
    assert (
        score("asr", write(tmp_path / "text", "u1 go on\n"), {"u1": "\x1b[1;32mgo on\x1b[0m"})["value"] == 0
    )


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        (
            "a1|In 1874.|In eighteen seventy-four.\na2|$5|five dollars\n",
            ["In eighteen seventy-four.", "five dollars"],
        ),
        ("a1|今天3点|今天三点\n", ["今天三点"]),
        ("a.wav|3|Go on.\nb.wav|3|1984\n", ["Go on.", "1984"]),
        ("u1 go (take_1)\nu2 stop (take_2)\n", ["go (take_1)", "stop (take_2)"]),
        ("#1 fan (a_1)\n# A remark\n3 men (a_2)\n", ["#1 fan", "3 men"]),
        ("u1: go | on\nu2: stop, now\n", ["go | on", "stop, now"]),
        ("u1\t\tgo on\nu2\t\tstop\n", ["go on", "stop"]),
        ("dog The dog barked.\nmug I broke it.\n", ["The dog barked.", "I broke it."]),
        ("id\tsrc_text\ttgt_text\nu1\tgo on\tweiter\n", ["go on"]),
    ],
)
def test_lines_that_resemble_another_layout(tmp_path, content, texts):
    assert [
        item.reference for item in read_suite("asr", write(tmp_path / "r.txt", content))[1].items
    ] == texts


@pytest.mark.parametrize(
    "content", ["u1\t\t0.2\nu2\tb\t0.3\n", "u1\t\nu2\tb\tanna\n", "u1 {'key': 'u1', 'text': 'a'}\n"]
)
def test_responses_with_more_than_a_text_are_refused_even_if_some_are_empty(tmp_path, content):
    items = read_suite("asr", write(tmp_path / "ref", "u1 a\nu2 b\n"))[1].items
    with pytest.raises(InputError, match=r"--columns|text alone"):
        read_responses(write(tmp_path / "hyp", content), items)
