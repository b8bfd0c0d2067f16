"""A study's outputs as its recogniser heard them."""

from collections import defaultdict
from typing import Any

from annotation.models import Score, Study
from autometrics.metrics.diagnosis.alignment import VOICE_METRICS, Heard, voice_turns


def heard_clips(study: Study, test_set: str) -> dict[str, list[Heard]]:
    """By language, from the error rates in force. Systems, items and outputs go by their ids."""
    in_force = study.metrics.filter(metric__in=["cer", "wer"], recipe__isnull=False).order_by("metric")
    recipes = {row.language: row.recipe for row in in_force.select_related("recipe") if row.recipe}
    chosen = study.items.filter(test_set=test_set)
    by_id = {row.pk: row for row in chosen.only("study", "language", "text", "prompt_text")}
    scores = Score.objects.filter(recipe__in=recipes.values(), output__item__in=chosen, value__isnull=False)
    facts = ("output__audio__seconds", "output__audio__sample_rate")
    rows = scores.values_list("output", "output__system", "output__item", "details", *facts)
    of_voices: dict[int, dict[str, Any]] = defaultdict(dict)
    speaker_recipes = study.metrics.filter(metric__in=VOICE_METRICS).values("recipe")
    by_part = Score.objects.filter(recipe__in=speaker_recipes, details__has_any_keys=["turns", "windows"])
    for output, metric, details in by_part.filter(output__item__in=chosen).values_list(
        "output", "recipe__metric", "details"
    ):
        of_voices[output][metric] = details
    clips = defaultdict(list)
    for output, system, pk, details, seconds, rate in rows.order_by("output__item", "output").iterator():
        if (item := by_id.get(pk)) and "transcript" in details and seconds is not None:
            # Scores that an earlier version made, or another tool, lack the facts of the waveform.
            known = {"seconds": seconds, "sample_rate": rate, **details}
            settings = recipes[item.language].settings
            voices = voice_turns(of_voices.get(output, {}))
            clip = Heard(
                system, pk, item.language, item.text, known, settings, item.prompt_text, output, voices
            )
            clips[item.language].append(clip)
    return dict(clips)
