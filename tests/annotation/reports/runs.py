"""Studies of checkpoints, with made-up scores."""

import numpy as np

from annotation.audio_store import store_sound
from annotation.models import Item, Output, Recipe, Score, StudyMetric, System
from annotation.studies.lifecycle import create_study
from tests.factories import tone


def scored_study(rates, *, name="Training", test_set="", study=None, metric="wer"):
    """`rates` has each system's values, item by item. A name such as big-900 is a checkpoint."""
    study = study or create_study(name=name, language="en")
    recipe = Recipe.objects.get_or_create(fingerprint=metric, metric=metric, language="en", settings={})[0]
    StudyMetric.objects.get_or_create(study=study, metric=metric, language="en", recipe=recipe)
    keys = ["/".join(filter(None, [test_set, f"utt{n}"])) for n in range(max(map(len, rates.values())))]
    facts = {"text": "Hello.", "language": "en", "test_set": test_set}
    items = [Item.objects.get_or_create(study=study, key=key, **facts)[0] for key in keys]
    audio = store_sound(tone())
    details = {"reference_length": 10, "substitutions": 0, "deletions": 0, "insertions": 0}
    for label, values in rates.items():
        run, _, step = label.rpartition("-")
        place = {"run": run, "step": int(step)} if step.isdecimal() else {}
        system = System.objects.get_or_create(study=study, name=label, **place)[0]
        outputs = list(system.outputs.filter(item__in=items).order_by("item")) or Output.objects.bulk_create(
            Output(system=system, item=item, audio=audio) for item in items[: len(values)]
        )
        Score.objects.bulk_create(
            Score(output=output, recipe=recipe, value=value, details=details)
            for output, value in zip(outputs, values, strict=True)
            if value is not None
        )
    return study


def long_run(checkpoints=50, items=20, run="big", seed=0):
    """Error rates that fall quickly, and then level off."""
    random = np.random.default_rng(seed)
    hardness = random.gamma(4, 0.5, items)
    return {
        f"{run}-{100 * step}": (hardness + 70 * 0.8**step + random.gamma(2, 1, items)).tolist()
        for step in range(1, checkpoints + 1)
    }
