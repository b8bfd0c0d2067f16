import json
import random

import av
import numpy as np
import pytest
import soundfile
from sklearn import metrics

from autometrics.errors import InputError
from autometrics.suites import read_suite
from autometrics.suites.emotion import emotions_named
from autometrics.suites.responses import reply_name
from tests.autometrics.suites.by_rule import score, write, write_rows

LABELS = ["Angry", "Fear", "Happy", "Neutral", "Sad"]


@pytest.mark.realdata
@pytest.mark.parametrize(("name", "language", "labels"), [("ravdess", "en", 8), ("casia", "zh", 6)])
def test_emobox_folds_and_their_twins_load_alike(real_data, name, language, labels):
    folder = real_data / "emobox" / name
    fold = folder / "fold_1" / f"{name}_test_fold_1.jsonl"
    lines, twin, whole = (
        read_suite("emotion", path)[1] for path in (fold, fold.with_suffix(".json"), folder)
    )
    assert lines == twin == whole
    assert (len(lines.items), lines.warnings) == (len(fold.read_text().splitlines()), [])
    assert {item.language for item in lines.items} == {language}
    assert len({item.reference for item in lines.items}) == labels
    assert "Fear" in lines.items[0].facts["choices"]


@pytest.mark.parametrize(
    ("reply", "named"),
    [
        ("The speaker sounds scared.", ["Fear"]),
        ("Not happy.", []),
        ("She doesn’t sound happy, or sad", []),
        ("Neither happy nor sad, just calm", ["Neutral"]),
        ("Sad rather than angry", ["Sad"]),
        ("Not so happy", []),
        ("Anger is not present; no doubt it is joy", ["Happy"]),
        ("happy or sad", ["Happy", "Sad"]),
        ("angry and disgusted", ["Angry", "disgust"]),
        ("unhappy", ["Sad"]),
        ("Could be sad or angry.\nAnswer: angry", ["Angry"]),
        ("说话人非常生气", ["Angry"]),
        ("他不太开心", []),
        ("不是开心而是難過", ["Sad"]),
        ("又开心又害怕", ["Happy", "Fear"]),
    ],
)
def test_a_reply_names_only_the_emotions_that_it_asserts(reply, named):
    assert emotions_named(reply, LABELS) == named


@pytest.mark.parametrize("key", ["answer", "emotion", "label"])
@pytest.mark.parametrize("order", [list, reversed])
def test_the_reasons_in_a_json_reply_are_not_its_answer(key, order):
    reply = json.dumps(dict(order([(key, "sad"), ("reasoning", 'It says "happy", and may be angry.')])))
    assert emotions_named(reply, ["Angry", "Happy", "Sad"]) == ["Sad"]


def test_calm_is_not_neutral_where_the_set_has_both():
    assert emotions_named("平静", [*LABELS, "Calm"]) == ["Calm"]


def test_figures_and_intervals_match_scikit_learn(tmp_path):
    draw = random.Random(1)
    gold = draw.choices(LABELS, [8, 2, 4, 3, 3], k=300)
    said = [label if draw.random() < 0.5 else draw.choice([*LABELS, "sad or happy"]) for label in gold]
    data = write_rows(tmp_path / "items.jsonl", [{"id": n, "reference": g} for n, g in enumerate(gold)])
    result = score("emotion", data, {str(n): reply for n, reply in enumerate(said)})
    assert result["value"] == result["wa"]["value"] == pytest.approx(metrics.accuracy_score(gold, said))
    for name, measure in (("ua", metrics.recall_score), ("macro_f1", metrics.f1_score)):
        assert result[name]["value"] == pytest.approx(measure(gold, said, labels=LABELS, average="macro"))
    assert result["confusion"]["counts"] == metrics.confusion_matrix(gold, said, labels=LABELS).tolist()
    assert sum(result["confusion"]["no_label"]) == said.count("sad or happy")
    golds, right = np.array(gold), np.array(gold) == np.array(said)
    samples = np.random.default_rng(7).integers(300, size=(2000, 300))
    recalls = [np.mean([right[s][golds[s] == label].mean() for label in LABELS]) for s in samples]
    assert [result["ua"]["low"], result["ua"]["high"]] == pytest.approx(
        np.percentile(recalls, [2.5, 97.5]), abs=0.01
    )


def test_the_label_map_merges_and_drops_emotions_and_a_missing_reply_is_wrong(tmp_path):
    write(tmp_path / "label_map.json", '{"exc": "Happy", "hap": "Happy", "sad": "Sad"}')
    rows = [
        {"key": e, "wav": f"{e}.wav", "emo": e, "dataset": "iemocap"} for e in ("exc", "hap", "sad", "xxx")
    ]
    write_rows(tmp_path / "fold_1" / "iemocap_test_fold_1.jsonl", rows)
    assert "xxx" in read_suite("emotion", tmp_path)[1].warnings[0]
    result = score("emotion", tmp_path, {"exc": "excited", "hap": "happy"})
    assert (result["value"], result["ua"]["value"], result["missing"]) == (pytest.approx(2 / 3), 0.5, 1)


@pytest.mark.parametrize(
    ("reply", "named"),
    [
        ("I'd be happy to help, but I cannot hear the audio.", []),
        ("I’m afraid I can't tell.", []),
        ("I'd be happy to help! The speaker is angry.", ["Angry"]),
        ("很高兴为您解答：说话人很生气。", ["Angry"]),
        ("She sounds happy to me.", ["Happy"]),
        ("He is afraid.", ["Fear"]),
    ],
)
def test_an_assistants_manners_name_no_emotion(reply, named):
    assert emotions_named(reply, ["Angry", "Fear", "Happy"]) == named


def test_clips_that_share_a_recording_are_cut_from_it_and_get_their_own_replies(tmp_path):
    soundfile.write(tmp_path / "all.flac", np.repeat([0.125, 0.25, 0.5], 8000), 8000)
    rows = [
        {"key": key, "wav": "all.flac", "emo": "sad", "start_time": start, "end_time": end}
        for key, start, end in (("first", 0, 1.0), ("last", 2.25, 2.75))
    ]
    first, last = read_suite("emotion", write_rows(tmp_path / "pavoque_test_fold_1.jsonl", rows))[1].items
    assert (first.sound().samples.tolist(), last.sound().samples.tolist()) == ([0.125] * 8000, [0.5] * 4000)
    assert reply_name(first) != reply_name(last)


@pytest.mark.parametrize(("start", "end"), [(2, 1), (1, None), ("soon", 2), (-1, 2), (0, "inf")])
def test_times_that_make_no_span_are_refused(tmp_path, start, end):
    rows = [{"key": "a", "wav": "a.flac", "emo": "sad", "start_time": start, "end_time": end}]
    with pytest.raises(InputError, match=r"line 1.*'a' .*start_time"):
        read_suite("emotion", write_rows(tmp_path / "pavoque_test_fold_1.jsonl", rows))


def test_emodbs_folds_load_under_either_pair_of_names(tmp_path):
    older = {"dataset": "emodb", "audio": "wav/a.wav", "label": "anger"}
    write(tmp_path / "label_map.json", '{"anger": "Angry"}')
    files = [
        write_rows(tmp_path / "emodb_test_fold1.jsonl", [{"key": "a", **older}]),
        write(tmp_path / "emodb_test_fold1.json", json.dumps({"a": older})),
        write_rows(tmp_path / "emodb_test_fold_1.jsonl", [{"key": "a", "wav": "wav/a.wav", "emo": "anger"}]),
    ]
    for path in (*files, tmp_path):
        [item] = read_suite("emotion", path)[1].items
        assert (item.reference, item.audio) == ("Angry", tmp_path / "wav/a.wav")


@pytest.mark.parametrize("written", ["CASIA", "ｃａｓｉａ", "MER 2023"])
def test_a_corpus_keeps_its_language_however_its_name_is_typed(tmp_path, written):
    rows = [{"key": "a", "wav": "a.wav", "emo": "sad", "dataset": written}]
    dataset = read_suite("emotion", write_rows(tmp_path / "test_fold_1.jsonl", rows))[1]
    assert (dataset.items[0].language, dataset.warnings) == ("zh", [])


def test_the_sound_of_an_avi_film_is_read(tmp_path):
    with av.open(tmp_path / "an_1.avi", "w") as film:
        picture = film.add_stream("mpeg4", rate=25, width=16, height=16)
        track = film.add_stream("pcm_s16le", rate=48000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.full((1, 4800), 8192, np.int16), layout="mono")
        frame.sample_rate = 48000
        film.mux([*picture.encode(av.VideoFrame(16, 16)), *picture.encode(), *track.encode(frame)])
    fold = write_rows(
        tmp_path / "enterface_test_fold_1.jsonl", [{"key": "a", "wav": "an_1.avi", "emo": "an"}]
    )
    assert read_suite("emotion", fold)[1].items[0].sound().samples.tolist() == [0.25] * 4800
