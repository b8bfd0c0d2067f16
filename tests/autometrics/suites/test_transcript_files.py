"""Recognition results as other toolkits write them. Most have one wrong word in ten."""

import json

import pyarrow
import pyarrow.parquet
import pytest

from autometrics.cache import Cache
from autometrics.errors import InputError
from autometrics.reading.layouts.texts import TO_THE_END
from autometrics.suites import read_suite
from autometrics.suites.responses import read_responses
from autometrics.suites.scoring import ScoredRun, Scorer
from autometrics.text.markup import answer_in
from autometrics.toolkit import Toolkit
from tests.batch_files import write_files

PLAIN = "a_1 we sat by the fire\na_2 and told some old stories\n"
STM = (
    ';; CATEGORY "0" "" ""\n'
    "talk 1 ann 0.50 2.00 <o,f0,female> we sat by the fire\n"
    "talk 1 inter_segment_gap 2.00 3.00 <o,,unknown> ignore_time_segment_in_scoring\n"
    "talk 1 bob 3.00 5.00 and told some { old / @ } good stories\n"
)
WORDS = "we sat by a fire".split(), "and told some good stories".split()  # noqa: SIM905
CTM = "".join(
    f"talk 1 {start + 0.3 * n:.2f} 0.25 {word} 0.9\n"
    for start, words in zip((0.45, 2.4, 3.1), (WORDS[0], ["applause"], WORDS[1]), strict=True)
    for n, word in enumerate(words)
)
RECOGS = (
    "a_1:\tref=['WE', 'SAT', 'BY', 'THE', \"FIRE'S\"]\na_1:\thyp=['WE', 'SAT', 'BY', 'A', \"FIRE'S\"]\n"
    "a_1:\ttimestamp_hyp=[0.0, 0.4]\n"
    "a_2:\tref=and told some old stories\na_2:\thyp=and told some old stories\n"
)


def scored(folder, files, data="ref", responses="hyp"):
    write_files(folder, files)
    suite, dataset = read_suite("asr", folder / data)
    found = read_responses(responses and folder / responses, dataset.items, listed=dataset.listed)
    run = ScoredRun(suite, dataset, "")
    Scorer(run, found, Toolkit(Cache(folder / "cache"))).grade(lambda done, total: None)
    grades = run.outcomes.values()
    words = sum(grade.details["reference_length"] for grade in grades)
    errors = sum(
        grade.details[kind] for grade in grades for kind in ("substitutions", "deletions", "insertions")
    )
    return (errors, words), " ".join([*dataset.warnings, *found.warnings])


@pytest.mark.parametrize(
    "heard",
    [
        "talk 1 x 0.50 2.00 we sat by a fire\ntalk 1 x 2.0 3.0 applause\n"
        "talk 1 x 3.00 5.00 and told some good stories",
        "talk A x 0.4 1.0 we sat\ntalk A x 1.0 2.1 by a fire\ntalk A x 2.9 5.1 and told some good stories",
        CTM,
    ],
    ids=["the same segments", "other segments", "ctm"],
)
def test_timed_transcripts_meet_the_references_segments(tmp_path, heard):
    counts, warnings = scored(tmp_path, {"ref": STM, "hyp": heard})
    assert counts == (1, 10)
    assert warnings == "Left out, because they are marked ignore_time_segment_in_scoring (1): talk@2.000"


def test_a_segment_with_no_word_in_a_ctm_is_an_empty_transcript(tmp_path):
    assert scored(tmp_path, {"ref": STM, "hyp": "".join(CTM.splitlines(True)[:5])})[0] == (6, 10)


MEETING = "m 1 ann 0.0 4.0 so we start\nm 1 bob {} 1.5 yeah\nm 1 ann 6.0 7.0 okay good\n"


def test_a_word_goes_to_the_first_segment_that_ends_after_it_as_in_sclite(tmp_path):
    times = {"so": 0.1, "we": 1.1, "start": 3.0, "okay": 5.7, "good": 7.2}
    heard = "".join(f"m 1 {start} 0.2 {word}\n" for word, start in times.items())
    assert scored(tmp_path, {"ref": MEETING.format("1.0"), "hyp": heard})[0] == (1, 6)


@pytest.mark.parametrize(("start", "heard_start"), [("1.0", "1.02"), ("0.0", "0.0"), ("0.0", "0.03")])
@pytest.mark.parametrize("order", [list, reversed])
def test_a_segment_inside_another_speakers_meets_its_own(tmp_path, start, heard_start, order):
    heard = "".join(order(MEETING.format(heard_start).splitlines(True)))
    assert scored(tmp_path, {"ref": MEETING.format(start), "hyp": heard})[0] == (0, 6)


def test_a_ctm_is_refused_as_references(tmp_path):
    with pytest.raises(InputError, match="Name the references first"):
        scored(tmp_path, {"ref": CTM, "hyp": STM})


@pytest.mark.parametrize(("one", "other"), [("A", "B"), ("0", "1"), ("ch1", "ch2"), ("<NA>", "10")])
def test_channels_are_kept_apart(tmp_path, one, other):
    said = f"call {one} s 0.0 1.0 we sat by the fire\ncall {other} t 0.0 1.0 and told some old stories\n"
    assert scored(tmp_path, {"ref": said, "hyp": said.replace("the", "a")})[0] == (1, 10)


@pytest.mark.parametrize(
    ("speaker", "end", "name"), [("ann", "5.5", "ref"), ("ann", "5", "ref"), ("7", "5", "a.stm")]
)
def test_times_may_be_whole_seconds(tmp_path, speaker, end, name):
    said = f"talk 1 {speaker} 0 2 we sat by the fire\ntalk 1 {speaker} 3 {end} and told some old stories\n"
    files = {name: said, "hyp.stm": said.replace("the", "a")}
    assert scored(tmp_path, files, name, "hyp.stm")[0] == (1, 10)


def test_spoken_digits_are_no_times(tmp_path):
    said = "a_1 1 2 3 4 5\na_2 one 7 8 9 10\n"
    assert scored(tmp_path, {"ref": said, "hyp": said.replace("7", "6")})[0] == (1, 10)


def test_recogs_may_name_audio_and_hold_tags_or_escapes(tmp_path):
    recogs = (
        "my take.wav:\tref=[noise] we sat by the fire\nmy take.wav:\thyp=we sat by a fire\n"
        "b.wav:\tref=['and', 'told\\xa0some', 'old', 'stories']\nb.wav:\thyp=and told some old stories\n"
    )
    assert scored(tmp_path, {"ref": recogs}, responses=None) == ((1, 10), "")


@pytest.mark.parametrize(
    "pieces",
    [
        "▁WE ▁SA T ▁BY ▁THE ▁FI RE",
        "we sa@@ t by the fi@@ re",
        "weĠsatĠbyĠtheĠfire",
        "we Ġsa t Ġby Ġthe Ġfi re",
        "we sa ##t by the fi ##re",
        "w e <space> s a t <space> b y <space> t h e <space> f i r e",
        "we sat ▁by the fire",
        "▁we sat by the fire",
    ],
)
def test_a_words_pieces_are_joined_on_either_side(tmp_path, pieces):
    plain, cut = "a_1 we sat by the fire\n", json.dumps({"id": "a_1", "text": pieces})
    assert scored(tmp_path, {"ref": plain, "hyp": cut})[0] == (0, 5)
    assert scored(tmp_path, {"ref": cut, "hyp": plain})[0] == (0, 5)


def test_icefalls_recogs_hold_both_sides(tmp_path):
    assert scored(tmp_path, {"ref": RECOGS}, responses=None) == ((1, 10), "")
    assert scored(tmp_path, {"ref": PLAIN.replace("fire", "fire's"), "hyp": RECOGS}) == ((1, 10), "")


def test_word_pieces_and_reasoning_are_not_words(tmp_path):
    sides = {
        "ref": ["we▁sat by the fire", "and told some old stories"],
        "hyp": ["▁WE▁SAT▁BY▁A▁FIRE", "Perhaps it says stories.</think>And told some old stories."],
    }
    files = {
        side: json.dumps([{"id": f"a_{n}", "text": text} for n, text in enumerate(texts)])
        for side, texts in sides.items()
    }
    assert scored(tmp_path, files) == ((1, 10), "")


@pytest.mark.parametrize("opening", ["The clip says:", "Transcript:"])
def test_an_opening_that_all_replies_share_is_pointed_out(tmp_path, opening):
    heard = PLAIN.replace("_1 ", f"_1 {opening} ").replace("_2 ", f"_2 {opening} ")
    assert f"same words, “{opening.lower()[:-1]}”" in scored(tmp_path, {"ref": PLAIN, "hyp": heard})[1]


def test_a_chinese_opening_is_quoted_as_it_is_written(tmp_path):
    files = {
        "ref": "a_1 今天天气很好\na_2 请关上门\n",
        "hyp": "a_1 内容是：今天天气很好\na_2 内容是：请关上门\n",
    }
    assert "“内容是”" in scored(tmp_path, files)[1]


def test_an_opening_that_the_references_have_is_no_preamble(tmp_path):
    files = {"ref": "a_1 the cat sat\na_2 the dog ran\n", "hyp": "a_1 the big cat sat\na_2 the old dog ran\n"}
    assert scored(tmp_path, files)[1] == ""


def test_a_kaldi_segment_may_run_to_the_end(tmp_path):
    files = {"d/text": PLAIN, "d/wav.scp": "tape t.wav\n", "d/segments": "a_1 tape 0 2\na_2 tape 2.0 -1\n"}
    write_files(tmp_path, files)
    assert [item.span for item in read_suite("asr", tmp_path / "d")[1].items] == [(0, 2), (2, TO_THE_END)]


def test_fleurs_items_go_by_their_audio(tmp_path):
    texts = {"transcription": "guten tag", "raw_transcription": "Guten Tag!", "language": "German"}
    rows = [
        {
            "id": 7,
            "path": f"/x/{name}.wav",
            "audio": {"bytes": name.encode(), "path": f"test/{name}.wav"},
            **texts,
        }
        for name in ("111", "222")
    ]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "test-00000-of-00001.parquet")
    listed = "".join(
        f"7\t{name}.wav\tGuten Tag!\tguten tag\tg u t e n |\t1600\tMALE\n" for name in ("111", "222")
    )
    write_files(tmp_path, {"de_de/test.tsv": listed})
    for data in ("test-00000-of-00001.parquet", "de_de/test.tsv"):
        files = {"hyp": "111 guten tag\n222.wav guter tag\n"}
        assert scored(tmp_path, files, data) == ((1, 4), "")
        assert read_suite("asr", tmp_path / data)[1].items[0].language == "de"


@pytest.mark.parametrize(
    "reply",
    [
        "<think>Happy? No.</think>\nSad",
        "Happy? No.</think>\n\nSad",
        "<THINK><reasoning>Happy?</reasoning> Angry?</THINK> Sad",
        "<thinking>Happy.</thinking>Sad<think>Or is it angry",
        "<seed:think>Happy?</seed:think>Sad",
        '<think effort="low">Happy?</think >Sad',
        "<|START_THINKING|>Happy?<|END_THINKING|>Sad",
        "<|think_start|>Happy?<|think_end|>Sad",
        "analysisIt may be happy.assistantfinalSad",
        "◁think▷Happy?◁/think▷Sad",
        "[THINK]Happy?[/THINK]Sad",
        "<unused94>thought\nHappy?<unused95>Sad",
        "Here is my thought process: Happy? Here is my response: Sad",
        "Happy?\n[BEGIN FINAL RESPONSE]\nSad\n[END FINAL RESPONSE]",
        "Thinking...\nHappy?\n...done thinking.\n\nSad",
        "<|begin_of_thought|>Happy?<|end_of_thought|>Sad",
        "<|channel|>analysis<|message|>Happy?<|end|><|start|>assistant<|channel|>final<|message|>Sad",
    ],
)
def test_reasoning_is_not_the_answer(reply):
    assert answer_in(reply) == "Sad"


def test_unclosed_reasoning_runs_to_the_end_or_to_the_answer():
    assert answer_in("<think>It is surely sad") == answer_in("Thinking...\nIt is surely sad") == ""
    for whole in ("Ġorġ u Ġanni marru Ġgantija bil-karozza llum", "Here is my thought process: it is sad"):
        assert answer_in(whole) == whole
    assert answer_in("Thinking... it is sad") == "Thinking... it is sad"
    assert answer_in("<think>I must use <answer> tags. It may be sad") == ""
    assert answer_in("<think>Happy? <answer>Sad</answer>") == "<answer>Sad</answer>"
    assert answer_in(" [thinking] I think <laugh> so ") == " [thinking] I think <laugh> so "
