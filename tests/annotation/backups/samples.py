from annotation.audio_store import store_sound
from annotation.backups.catalogue import used_by
from annotation.listening.setup.lifecycle import create_test, open_test
from annotation.models import Audio, Output, Recipe, Score
from tests.annotation.listening.helpers import rate
from tests.factories import make_study, tone


def rated_study(name="Tones"):
    """Two simulated raters give alpha 4 and 5, and beta 2 and 3. Every clip's duration is scored as 0.05."""
    study = make_study(name, items=2, seconds=0.05, prompts=True, simulated=True)
    facts = {"settings": {}, "description": "Simulated length", "label": "Duration", "unit": "s"}
    recipe = Recipe.objects.get_or_create(fingerprint="f", metric="duration", language="en", defaults=facts)[
        0
    ]
    study.metrics.create(metric="duration", language="en", recipe=recipe)
    for output in Output.objects.filter(system__study=study):
        Score.objects.create(output=output, recipe=recipe, value=0.05)
    plain = dict.fromkeys(["volume_step", "training", "gold_checks", "repeats"], False)
    test = create_test(study=study, name="First test", **plain)
    for answer in range(1, 6):
        test.recordings.create(answer=answer, audio=store_sound(tone(1000 * answer, 0.05)))
    open_test(test, wait=True)
    for low in (2, 3):
        rate(test, lambda output, question, low=low: low + 2 * (output.system.name == "alpha"))
    return study


def audio_of(study):
    return set(used_by(study, Audio).values_list("pk", flat=True))
