import json

import numpy as np
import pytest

import earwitness
from annotation.results.joining import results_of
from annotation.results.sources import from_file
from autometrics.audio.sound import Sound
from autometrics.cache import Cache
from autometrics.metrics import find_metrics
from autometrics.metrics.diagnosis.alignment import Heard, voice_turns
from autometrics.metrics.diagnosis.failures import OF_TURNS, drifted, find_failures
from autometrics.reading.batches.reading import open_batch
from autometrics.scoring.score_file import read_score_file
from autometrics.toolkit import Toolkit
from tests.batch_files import write_files
from tests.factories import tone
from tests.scores import scored_as_dict
from tests.voices import ToneModels

ENGLISH = ["where are you going today", "to the market again", "why", "we have no bread or milk left at home"]
MANDARIN = ["你 要 去 哪 里", "去 买 东 西", "啊", "家 中 没 有 面 包 和 牛 奶"]
SPEAKERS = [1, 2, 1, 2]
METRICS = "speaker_accuracy,cpwer,ss,ss_worst,wer"


@pytest.fixture
def models(monkeypatch):
    return ToneModels(monkeypatch)


def dialogue(texts, speakers=SPEAKERS, **more):
    joiner = " " * texts[0].isascii()
    script = "".join(f"[S{n}]{text.replace(' ', joiner)}." for n, text in zip(speakers, texts, strict=True))
    return {
        "id": "talk",
        "text": script,
        **{f"prompt_audio_speaker{n}": f"prompts/{n}.wav" for n in (1, 2)},
        **more,
    }


def score(models, folder, items, sounds, metrics=METRICS):
    files = {f"prompts/{n}.wav": models.say((n, "hello there")).to_wav() for n in (1, 2)}
    files |= {f"{name}.wav": sound.to_wav() for name, sound in sounds.items()}
    write_files(folder / "batch", files | {"items.jsonl": "\n".join(map(json.dumps, items))})
    with open_batch(folder / "batch") as batch:
        return scored_as_dict(batch, find_metrics(metrics.split(",")), Toolkit(Cache(folder / "cache")))


def failures(row):
    details = row["details"]
    clip = Heard(
        0, 0, row["language"], row["text"], details["wer"], {"markup": ""}, voices=voice_turns(details)
    )
    return [each for each in find_failures([clip])[0] if each in OF_TURNS or each == "skipped"]


@pytest.mark.parametrize("texts", [ENGLISH, MANDARIN])
@pytest.mark.parametrize(
    ("voices", "accuracy", "errors", "found"),
    [
        # The one-word turn is too short to tell, which leaves 5 + 4 + 9 of the 19 words.
        ([1, 2, 1, 2], 1, 0, []),
        ([2, 1, 2, 1], 0, 0, ["wrong_voice"]),
        ([1, 1, 1, 1], 5 / 18, 12, ["wrong_voice"]),
        ([1, 1, 1, 2], 14 / 18, 8, ["wrong_voice"]),
        ([1, None, 1, 2], 14 / 18, 4, ["skipped", "skipped_turn"]),
    ],
)
def test_each_fault_costs_its_words_in_one_pass(models, tmp_path, texts, voices, accuracy, errors, found):
    sound = models.say(*((voice, text) for voice, text in zip(voices, texts, strict=True) if voice))
    [row] = score(models, tmp_path, [dialogue(texts)], {"a/talk": sound})["items"]
    assert (row["speaker_accuracy"], row["cpwer"]) == pytest.approx((accuracy, 100 * errors / 19))
    is_right = "wrong_voice" not in found
    assert row["ss"] == pytest.approx(1 if is_right else accuracy, abs=0.01)
    assert row["ss_worst"] == pytest.approx(int(is_right), abs=0.01)
    assert (row["details"]["ss"]["too_short"], failures(row)) == (1, found)
    assert models.passes == 1 + (None in voices)  # the place of a missing turn is heard again
    assert row["details"]["wer"]["sentence_times"][0] == [0, 2.5]


def test_a_turn_that_the_recogniser_left_out_is_heard_again_and_is_no_fault(models, tmp_path):
    models.deaf_to = 1
    sound = models.say(*zip(SPEAKERS, ENGLISH, strict=True))
    [row] = score(models, tmp_path, [dialogue(ENGLISH)], {"a/talk": sound})["items"]
    assert row["wer"] == pytest.approx(100 * 6 / 19)  # the protocol's transcript stays as it is
    assert row["speaker_accuracy"] == pytest.approx(18 / 19)
    assert failures(row) == []


@pytest.mark.parametrize(("voice", "found"), [(1, []), (0, ["skipped", "skipped_turn"])])
def test_a_turn_that_never_gives_words_is_unclear_if_it_is_speech_and_skipped_if_silent(
    models, tmp_path, voice, found
):
    sound, timed = (
        models.say((voice, ENGLISH[0]), *zip(SPEAKERS[1:], ENGLISH[1:], strict=True)),
        models.transcribe_timed,
    )
    words = timed(sound, "", "")[1][5 * voice :]
    models.transcribe_timed = lambda part, *_: (
        ("".join(w.text for w in words), words) if part.seconds > 9 else ("", [])
    )
    [row] = score(models, tmp_path, [dialogue(ENGLISH)], {"a/talk": sound})["items"]
    assert (row["speaker_accuracy"], failures(row)) == (1 if voice else 13 / 18, found)


@pytest.mark.parametrize(("said", "found"), [("we have no bread or", []), ("bread or", ["skipped"])])
@pytest.mark.parametrize("is_heard_again", [True, False])
def test_words_lost_before_misheard_ones_are_skipped_only_if_the_audio_lacks_them(
    models, tmp_path, said, found, is_heard_again
):
    """Aligned with the first lost words, the misheard ones have the gap on their wrong side."""
    texts = [ENGLISH[0], "so then we have no bread or milk is left at home"]
    sound, timed = (
        models.say((1, texts[0]), (2, f"so then {said} milk is left at home")),
        models.transcribe_timed,
    )

    def hears(part, *_):
        if part.seconds < sound.seconds:
            return timed(part, "", "") if is_heard_again else ("", [])
        slips = {" we": "", " have": "", " no": "", " bread": " bred", " or": " ore"}
        words = [word._replace(text=slips.get(word.text, word.text)) for word in timed(part, "", "")[1]]
        words = [word for word in words if word.text]
        return "".join(word.text for word in words), words

    models.transcribe_timed = hears
    [row] = score(models, tmp_path, [dialogue(texts, [1, 2])], {"a/talk": sound}, "wer")["items"]
    assert failures(row) == found


def test_a_sentence_among_dialogues_is_passed_over_and_keeps_its_similarity(models, tmp_path):
    items = [dialogue(ENGLISH), {"id": "line", "text": ENGLISH[0], "prompt_audio": "prompts/1.wav"}]
    sounds = {
        "a/talk": models.say(*zip(SPEAKERS, ENGLISH, strict=True)),
        "a/line": models.say((1, ENGLISH[0])),
    }
    scored = score(models, tmp_path, items, sounds)
    counts = {
        key: (each["n"], each["missing"], each["failed"]) for key, each in scored["systems"]["a"].items()
    }
    assert (counts["speaker_accuracy"], counts["cpwer"], counts["ss"]) == ((1, 0, 0), (1, 0, 0), (2, 0, 0))
    assert "not comparable" in scored["recipes"]["speaker_accuracy"]["en"]["description"]
    (file := tmp_path / "scores.json").write_text(json.dumps(scored))
    accuracy = next(
        each for each in results_of(from_file(file)).scored if each.measure.key == "speaker_accuracy"
    )
    assert not [caveat for caveat in accuracy.caveats if caveat.kind == "missing_items"]
    read = read_score_file(file, "scores")
    assert {row.item: "cpwer" in read.outcomes(row) for row in read.items} == {"line": False, "talk": True}
    alone = score(models, tmp_path / "alone", items[1:], {"a/line": sounds["a/line"]}, "ss")
    assert "turns_timed_by" not in alone["recipes"]["ss"]["en"]


def test_with_no_metrics_named_a_batch_of_dialogues_is_judged_by_its_voices_too(
    models, tmp_path, monkeypatch
):
    monkeypatch.setenv("EARWITNESS_HOME", str(tmp_path))
    score(models, tmp_path, [dialogue(ENGLISH)], {"a/talk": models.say((1, " ".join(ENGLISH)))}, "wer")
    scores = earwitness.score(tmp_path / "batch", out=tmp_path / "scores.json").to_dict()
    assert list(scores["metrics"]) == ["cer", "wer", "ss", "ss_worst", "speaker_accuracy", "cpwer"]
    assert (scores["items"][0]["wer"], scores["items"][0]["speaker_accuracy"]) == (0, 5 / 18)


def test_a_speaker_with_no_prompt_is_named(models, tmp_path):
    item, sound = dialogue(ENGLISH, [1, 2, 3, 2]), models.say(*zip(SPEAKERS, ENGLISH, strict=True))
    [row] = score(models, tmp_path, [item], {"a/talk": sound})["items"]
    assert "prompt_audio_speaker3" in row["errors"]["speaker_accuracy"]


def test_a_long_turn_is_cut_at_its_sentences(models, tmp_path):
    first, second = "one two three four five " * 5, "six seven eight nine ten " * 3
    sound = models.say((1, first), (2, second))
    [row] = score(models, tmp_path, [dialogue([f"{first}. {second}"], [1])], {"a/talk": sound})["items"]
    assert row["speaker_accuracy"] == 25 / 40


def test_past_its_limit_similarity_goes_by_windows_and_the_worst_shows_a_change_of_voice(models, tmp_path):
    item = {"id": "read", "text": "la " * 200, "prompt_audio": "prompts/1.wav"}
    sounds = {"a/read": models.say((1, "la " * 160), (2, "la " * 40)), "b/read": models.say((1, "la " * 200))}
    changed, steady = score(models, tmp_path, [item], sounds, "wer,ss,ss_worst")["items"]
    assert (changed["ss"], changed["ss_worst"]) == (pytest.approx(0.8, abs=0.03), pytest.approx(0, abs=0.01))
    assert (steady["ss"], steady["ss_worst"]) == pytest.approx((1, 1), abs=0.01)
    windows = changed["details"]["ss"]["windows"]
    assert (len(windows), windows[0]["start"], windows[-1]["end"]) == (10, 0, 100)
    assert (failures(changed), failures(steady)) == (["voice_drift"], [])


def test_past_its_limit_utmos_is_the_mean_of_windows_that_are_cut_at_pauses(models, tmp_path):
    loud, quiet, pause = (
        tone(seconds=21, amplitude=0.4),
        tone(seconds=48.6, amplitude=0.1),
        tone(seconds=0.4, amplitude=0),
    )
    sounds = {"a/x": Sound(np.concatenate([loud.samples, pause.samples, quiet.samples]), 16000), "b/x": quiet}
    long, short = score(models, tmp_path, [{"id": "x", "text": "Hello."}], sounds, "utmos")["items"]
    assert long["utmos"] == pytest.approx((4 * 21.2 + 48.8) / 70, abs=0.01)
    assert (len(long["details"]["utmos"]["windows"]), short["details"]["utmos"]) == (7, {})


@pytest.mark.parametrize(
    ("values", "places"),
    [
        ([0.7, 0.62, 0.74, 0.55, 0.7, 0.6], set()),
        ([0.3, 0.3, 0.3, 0.3], set()),
        ([0.7, 0.68, 0.6, 0.5, 0.4, 0.3], {4, 5}),
        ([0.7, 0.7, 0.2, 0.7], {2}),
    ],
)
def test_a_voice_drifts_when_it_falls_far_below_its_own_start(values, places):
    assert (
        drifted([{"start": 10 * n, "end": 10 * n + 10, "value": each} for n, each in enumerate(values)])
        == places
    )
