import json

import pytest

from annotation.imports.importing import import_folder
from annotation.reports.current import source_of
from annotation.results.joining import results_of
from annotation.scoring.control import configure_scoring
from annotation.scoring.progress import ScoringProgress
from annotation.studies.lifecycle import create_study
from tests.batch_files import write_files
from tests.jobs import run_pending
from tests.voices import ToneModels

TURNS = ["where are you <b>going</b> today", "to the market again", "we have no bread left"]


@pytest.fixture
def study(db, monkeypatch, tmp_path):
    """One set of dialogues, and one with a long reading."""
    models, said = ToneModels(monkeypatch), ["where are you going today", *TURNS[1:]]
    script = "".join(f"[S{n}]{text}." for n, text in zip((1, 2, 1), TURNS, strict=True))
    rows = [
        {
            "id": "talk",
            "set": "talks",
            "text": script,
            "prompt_audio_1": "prompts/1.wav",
            "prompt_audio_2": "prompts/2.wav",
        },
        {"id": "read", "set": "books", "text": "la " * 120, "prompt_audio": "prompts/1.wav"},
    ]
    sounds = {f"prompts/{n}": models.say((n, "hello there")) for n in (1, 2)}
    sounds |= {
        "good/talk": models.say(*zip((1, 2, 1), said, strict=True)),
        "good/read": models.say((1, "la " * 120)),
    }
    sounds |= {
        "bad/talk": models.say((1, said[0]), (2, said[2])),
        "bad/read": models.say((1, "la " * 80), (2, "la " * 40)),
    }
    files = {f"{name}.wav": sound.to_wav() for name, sound in sounds.items()}
    made = create_study(name="Talks", language="en")
    import_folder(
        study=made, path=write_files(tmp_path, files | {"items.jsonl": "\n".join(map(json.dumps, rows))})
    )
    run_pending()
    return made


def item_url(study, key):
    return f"/studies/{study.slug}/items/{study.items.get(key=key).pk}/"


def test_each_set_gets_the_measures_that_it_can_show_with_none_left_waiting(study):
    progress = ScoringProgress(study)
    assert (progress.pending, progress.failed) == (0, 0)
    results = {(each.test_set, each.measure.key): each for each in results_of(source_of(study)).results}
    new = {"speaker_accuracy", "cpwer", "ss_worst", "wrong_voice", "skipped_turn", "voice_drift"}
    assert {key for name, key in results if name == "books"} & new == {"ss_worst", "voice_drift"}
    assert {key for name, key in results if name == "talks"} >= new
    for key in (("talks", "wrong_voice"), ("talks", "skipped_turn"), ("books", "voice_drift")):
        assert {name: each.mean for name, each in results[key].estimates.items()} == {"bad": 100, "good": 0}


def test_another_recogniser_finds_the_turns_again(study):
    configure_scoring(study, asr="another")
    run_pending()
    assert study.metrics.get(metric="speaker_accuracy").recipe.settings["turns_timed_by"] == "another"


def test_the_pages_name_the_faults(study, admin_client):
    talk = admin_client.get(item_url(study, "talks/talk")).text
    assert (talk.count("Not heard"), talk.count("In the voice of S2"), "<b>going" in talk) == (1, 1, False)
    assert 'aria-label="S2 of talks/talk"' in talk
    read = admin_client.get(item_url(study, "books/read")).text
    assert (read.count('class="curve"'), read.count('<line class="fault"')) == (2, 2)
    system = admin_client.get(
        f"/studies/{study.slug}/systems/{study.systems.get(name='bad').pk}/?set=talks"
    ).text
    assert all(label in system for label in ("A turn in the wrong voice", "A turn skipped"))


@pytest.mark.browser
def test_a_click_plays_one_turn_and_stops_at_its_end(transactional_db, study, admin_page):
    admin_page.goto(item_url(study, "talks/talk"))
    card = admin_page.locator("section.card", has=admin_page.get_by_role("link", name="good"))
    audio = card.locator("audio")
    audio.evaluate("(audio) => { audio.onplaying = () => { audio.began ??= audio.currentTime; }; }")
    card.get_by_role("button", name=TURNS[1]).click()
    card.locator("button.playing").wait_for()
    card.locator("button.playing").wait_for(state="detached")
    played = audio.evaluate("(audio) => [audio.began, audio.currentTime]")
    assert played == pytest.approx([2.5, 4.5], abs=0.4)
