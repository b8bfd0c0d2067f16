"""A Mandarin study of release 85b776a, which read 0.2 s of `joined` and only the first stream of `mixed`.

Each file lasts 0.6 s or more, and `mixed` joins two sample rates. A scripted recogniser, under the name of
that release's default, heard one character of two.
"""

import io

import pytest

from annotation.backups.archive import export_study, import_study
from annotation.imports.score_files import import_score_file
from annotation.models import Output, Score
from annotation.pages.samples import SampleOptions, SamplePage
from annotation.results.sources import from_file
from annotation.scoring.control import resume_scoring
from annotation.scoring.worker import settings_of
from autometrics.errors import InputError
from tests.jobs import run_pending
from tests.recognisers import ScriptedRecogniser
from tests.release.opening import STORED


@pytest.fixture
def study(db):
    imported = import_study(STORED / "misread-archive.zip", name="archive.zip")
    run_pending()
    return imported


def values(metric):
    return dict(Score.objects.filter(recipe__metric=metric).values_list("output__item__key", "value"))


def test_its_archive_keeps_its_recogniser_and_the_scores_of_whole_audio(study, monkeypatch):
    assert (settings_of(study).options, values("cer")) == ({"asr_zh": "funasr/paraformer-zh"}, {"sound": 50})
    recogniser = ScriptedRecogniser(monkeypatch, lambda sound: "你好")
    resume_scoring(study)
    run_pending()
    assert (values("cer"), recogniser.calls) == ({"sound": 50, "joined": 0, "mixed": None}, 1)


def test_its_audio_that_now_fails_goes_into_a_new_archive_and_is_named_where_it_is_needed(study):
    export_study(study, file := io.BytesIO())
    again = import_study(file, name="again.zip")
    assert again.items.count() == Output.objects.filter(system__study=again).count() == 3
    with pytest.raises(InputError, match=r"audio of mixed \(.*sample rate"):
        list(SamplePage(again, SampleOptions()).files())


def test_its_score_file_is_doubted_as_a_source():
    [first, *_] = from_file(STORED / "misread-scores.json").observations
    assert "cut streamed audio short" in first.caveats[0].text


def test_a_score_file_that_adds_nothing_asks_for_no_check(study):
    for _ in range(2):
        import_score_file(study, STORED / "misread-scores.json", name="scores.json")
    assert study.jobs.filter(handler="reread_audio", finished_at=None).count() == 1


def test_its_score_file_does_not_bring_the_wrong_scores_back(study):
    import_score_file(study, STORED / "misread-scores.json", name="scores.json")
    run_pending()
    assert values("duration") == {"sound": 0.6}
