import pytest

from annotation.audio_store import load_sound
from annotation.listening.setup.lifecycle import close_test
from annotation.models import Output, Trial
from annotation.scoring.worker import score_study
from tests.annotation.listening.helpers import make_open_test, rate
from tests.factories import make_study
from tests.recognisers import ScriptedRecogniser

TEXTS = {
    "en": "We walked along the <b>quiet</b> river before dinner.",
    "zh": "我们晚饭前沿着安静的河边散步。",
}
MISHEARD = {"en": "We walked along", "zh": "我们晚饭前眼着安静的"}
LIKED = {"good": 5, "fair": 4, "poor": 2}


@pytest.fixture
def two_sets(db, monkeypatch):
    """Items 0-3 are English and 4-7 Mandarin, each set with a closed test. `poor` cuts off 2, 3 and 7."""
    study = make_study("Voices 声音", systems=list(LIKED), items=8, seconds=0.2, prompts=True)
    heard = {}
    for number, item in enumerate(study.items.order_by("pk")):
        language = "en" if number < 4 else "zh"
        item.test_set, item.language, item.text = f"test-{language}", language, TEXTS[language]
        item.key, item.tags = f"{item.test_set}/{item.key}", [["calm", "难过"][number % 2]]
        item.save()
        for output in item.outputs.all():
            is_cut = output.system.name == "poor" and number in (2, 3, 7)
            heard[output.pk] = (MISHEARD if is_cut else TEXTS)[language]
    by_samples = {_fingerprint(output): heard[output.pk] for output in Output.objects.filter(pk__in=heard)}
    ScriptedRecogniser(monkeypatch, lambda sound: by_samples[round(float(sound.samples[1:9].sum()), 5)])
    score_study(study.pk)
    for language, name in (("en", "English MOS"), ("zh", "普通话")):
        test = make_open_test(study, name, kind="mos", sets=[f"test-{language}"], language=language, target=4)
        for lean in (0, 1, 0, 1):
            rate(test, lambda output, question, lean=lean: _opinion(output, lean), language=language)
        close_test(test)
    Trial.objects.filter(purpose="scored").update(comment="I am Mei, and I hear a hiss")
    return study


def _opinion(output, lean):
    return LIKED[output.system.name] - (lean if output.item.key[-1] in "15" else 0)


def _fingerprint(output):
    return round(float(load_sound(output.audio_id).samples[1:9].sum()), 5)
