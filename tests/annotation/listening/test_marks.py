"""Marks, from the draft to the report, the exports, an archive and erasure."""

import csv
import io

import pytest
from django.urls import reverse

from annotation.backups.archive import export_study, import_study
from annotation.listening.coverage import outputs_of
from annotation.listening.marks import words_of
from annotation.listening.pool import workload_of
from annotation.listening.raters.exclusion import erase_rater
from annotation.listening.setup.forms import TestForm as DraftForm
from annotation.listening.setup.lifecycle import create_test
from annotation.listening.sitting.payload import trial_payload
from annotation.listening.sitting.sittings import current_trial
from annotation.listening.sitting.trials import note_fetch, submit_trial
from annotation.models import Clip, ListeningTest, Membership, Rater, Score, Trial
from annotation.pages.clips import marked_texts
from annotation.ratings_files.reading import analyze_file
from annotation.reports.current import build_report
from annotation.reports.raw import raw_csv, raw_json
from annotation.results.figures import findings_as_dict, findings_records
from annotation.results.writers.text import markdown
from autometrics.options import RatingsOptions
from tests.annotation.listening.helpers import honest_answers, listen, make_open_test, seat_rater, send
from tests.annotation.ratings_files.test_own_export import figures
from tests.annotation.reports.helpers import store_error_rates, text_of
from tests.factories import make_study
from tests.reports import findings_of

pytestmark = pytest.mark.django_db

SECOND_WORD_MISPRONOUNCED = {"words": [1], "causes": [0]}


def sit(test, clock, mark):
    """One rater's sitting. `mark` is given each clip, on checks too."""
    sitting = seat_rater(test)
    trial = current_trial(sitting)
    while trial:
        clips = [Clip.objects.get(pk=stimulus["clip"]) for stimulus in trial.stimuli]
        for slot in range(len(clips) + len(trial.context)):
            note_fetch(trial, slot)
        trial.refresh_from_db()
        clock.advance(trial.seconds + 1)
        marks = [mark(clip) or {} for clip in clips]
        trial, _ = submit_trial(trial=trial, answers=honest_answers(trial) | {"marks": marks})
    return sitting.rater


def marks_beta(*keys):
    return lambda clip: (
        clip.output.system.name == "beta" and clip.item.key in keys and SECOND_WORD_MISPRONOUNCED
    )


def marked_test(clock, kind="cmos"):
    """Of beta's 6 hearings by three raters, 3 are marked, and two of those are of utt0."""
    study = make_study(items=2, prompts=True)
    reference = study.systems.get(name="alpha") if kind == "mushra" else None
    test = make_open_test(study, kind=kind, allow_marks=True, reference_system=reference)
    return test, [sit(test, clock, marks_beta(*keys)) for keys in (["utt0", "utt1"], ["utt0"], [])]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("“Don't,” she said — twice.", ["“Don't,”", "she", "said —", "twice."]),
        ("你好，iPhone 15！“真”的", ["你", "好，", "iPhone", "15！", "“真”", "的"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        ("", []),
    ],
)
def test_words_keep_their_punctuation_and_chinese_goes_by_character(text, words):
    assert words_of(text) == words


def test_marks_are_off_by_default_and_cost_time():
    study = make_study(items=20)
    plain, marking = (create_test(study=study, name="T", **on) for on in ({}, {"allow_marks": True}))
    assert (plain.allow_marks, plain.causes, len(marking.causes)) == (False, [], 6)
    without, with_marks = (workload_of(test, outputs_of(test)) for test in (plain, marking))
    assert with_marks.seconds_per_trial == without.seconds_per_trial + 8


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        (" Accent \r\n\r\n太快\r\n", ["Accent", "太快"]),
        ("", ["读音错误", "重音或声调不对", "停顿不当", "漏读或重复", "噪音或杂音", "音色变了"]),
        ("Accent\naccent", "twice"),
        ("Accent; speed", "semicolon"),
        ("\n".join("abcdefghijklm"), "at most 12"),
    ],
)
def test_an_admin_edits_the_causes(typed, kept):
    study = make_study(items=1, language="zh")
    data = DraftForm(instance=ListeningTest(study=study)).initial | {"allow_marks": True, "causes": typed}
    form = DraftForm(data, instance=ListeningTest(study=study))
    if isinstance(kept, str):
        assert kept in form.errors["causes"][0]
    else:
        assert form.is_valid(), form.errors
        assert form.save_draft().causes == kept


def test_every_page_offers_the_items_words_and_takes_marks_alike(clock):
    study = make_study(items=2)
    study.items.update(text="Hello [laughs] there.")
    study.systems.get(name="beta").outputs.update(text="What beta alone said.")
    test = make_open_test(study, allow_marks=True, training=True, gold_checks=True, repeats=True)
    sit(test, clock, lambda clip: SECOND_WORD_MISPRONOUNCED)
    trials = Trial.objects.all()
    assert {trial.purpose for trial in trials} == {"scored", "attention", "gold", "repeat", "training"}
    for trial in trials:
        assert trial_payload(trial)["words"] == ["Hello", "there."]
        assert [mark["words"] for mark in trial.marks] == [["there."]] * 2
    assert [shares[""].n for shares in findings_of(test).causes.systems.values()] == [2, 2]


def test_a_hidden_text_stays_hidden():
    test = make_open_test(make_study(items=1), allow_marks=True, show_text=False)
    assert "Sentence" not in str(trial_payload(current_trial(seat_rater(test))))


def test_bad_marks_are_refused_and_the_first_good_ones_stand(client, clock):
    trial = current_trial(seat_rater(make_open_test(make_study(items=1), allow_marks=True)))
    payload, answers = trial_payload(trial), honest_answers(trial)
    listen(client, clock, payload)
    for bad in (
        "x",
        [{}, {}, {}],
        [1],
        [{"words": [3]}],
        [{"words": [True]}],
        [{"causes": [-1]}],
        [{"causes": 1}],
    ):
        refusal = send(client, payload, answers | {"marks": bad})
        assert refusal.status_code == 400 and "marks" in refusal.json()["error"]
    good = answers | {"marks": [{}, {"words": [2, 0, 2], "causes": []}]}
    assert "Already-Answered" not in send(client, payload, good).headers
    assert "Already-Answered" not in send(client, payload, good).headers
    assert "Already-Answered" in send(client, payload, answers).headers
    trial.refresh_from_db()
    assert trial.marks == [{"slot": 1, "places": [0, 2], "words": ["Sentence", "0."], "causes": []}]


@pytest.mark.parametrize("kind", ["cmos", "preference", "mushra"])
def test_causes_are_counted_by_system_and_the_raw_export_gives_the_same(clock, tmp_path, kind):
    test, _ = marked_test(clock, kind)
    Rater.objects.filter(pk=sit(test, clock, lambda clip: {"causes": [4]}).pk).update(exclusion="Careless")
    marks = findings_as_dict(findings_of(test))["marks"]
    beta = marks["systems"]["beta"]
    assert (marks["raters"], marks["marking_raters"], beta["n"]) == (3, 2, 6)
    assert beta["causes"]["Mispronounced"]["estimate"] == beta["any"]["estimate"] == 0.5
    # Raters' residuals are 1, 0 and −1, and each has a third of the hearings. They outweigh the items'.
    assert beta["any"]["se"] == pytest.approx((2 / 36 / (2 / 3)) ** 0.5)
    assert beta["causes"]["Noise or glitch"]["marked"] == marks["systems"]["alpha"]["any"]["marked"] == 0
    for write in (raw_json, raw_csv):
        (tmp_path / "export").write_text("".join(write(test)), newline="")
        read_back = findings_as_dict(analyze_file(tmp_path / "export", RatingsOptions()).report.findings)[
            "marks"
        ]
        assert figures(read_back) == pytest.approx(figures(marks))
    rows = csv.DictReader(io.StringIO("".join(raw_csv(test))))
    marked = {
        (row[system], row[f"{side}marked_words"], row[f"{side}marked_places"], row[f"{side}causes"])
        for row in rows
        for system, side in (("system", ""), ("versus", "versus_"))
        if row["counts"] == "true" and row[f"{side}marked_words"]
    }
    assert marked == {("beta", "number", "2", "Mispronounced")}


def test_the_report_shows_causes_and_shades_words_beside_the_recognisers_errors(
    admin_client, client, django_user_model, clock
):
    test, _ = marked_test(clock)
    store_error_rates(test.study, "wer", {"beta": [30, 30]})
    for score in Score.objects.all():
        score.details["transcript"] = "Sentence lumber 0"
        score.save()
    assert "beta 50.0 0.0 to 100.0 50.0" in text_of(admin_client, test.study)
    document = markdown(build_report(test.study, test))
    assert "What sounded wrong" in document and "did not have to, mark the words" in document
    assert sum(row["row"] == "cause" for row in findings_records(findings_of(test))) == 12
    address = reverse("listen", args=[test.study.slug]) + "?sort=marks"
    item = reverse("item", args=[test.study.slug, test.items.get(key="utt0").pk])
    for page in (admin_client.get(address).text, admin_client.get(item).text):
        assert '"shade-3" title="Marked by 2 of 3">number' in page and "<ins>lumber</ins>" in page
    researcher = django_user_model.objects.create_user("colleague")
    test.study.memberships.create(user=researcher, role=Membership.Role.RESEARCHER)
    client.force_login(researcher)
    assert "Marked by" not in client.get(address).text


def test_marks_travel_in_an_archive_and_are_erased_with_their_rater(clock):
    test, raters = marked_test(clock)

    def raters_by_word(test):
        texts = marked_texts(test.items.filter(key="utt0"), test)
        return sorted([word.raters for word in text.words] for text in texts.values())

    export_study(test.study, file := io.BytesIO())
    erase_rater(raters[0])
    assert raters_by_word(test) == [[0, 0, 0], [0, 1, 0]]
    erase_rater(raters[1])
    assert not Trial.objects.filter(marks__isnull=False).exists()
    copy = import_study(file, name="study.zip").tests.get()
    assert copy.causes == test.causes and raters_by_word(copy) == [[0, 0, 0], [0, 2, 0]]


def test_a_test_in_which_nobody_marked_anything_says_so(admin_client, clock, tmp_path):
    test = make_open_test(make_study(items=2), allow_marks=True)
    assert "What sounded wrong" not in text_of(admin_client, test.study)
    sit(test, clock, lambda clip: None)
    assert "0 of 1 rater marked something" in text_of(admin_client, test.study)
    assert (
        "Marked by" not in admin_client.get(reverse("listen", args=[test.study.slug]), {"sort": "marks"}).text
    )
    (tmp_path / "export").write_text("".join(raw_csv(test)), newline="")
    assert analyze_file(tmp_path / "export", RatingsOptions()).report.findings.causes.raters == 1
