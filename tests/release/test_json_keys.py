"""The JSON keys that the docs show. A path goes through objects; * is every entry of a list or an object."""

import pytest

from tests.release.test_stored import PATTERN

_FIGURES = "mean pooled low high n missing failed"
_GATE = "compare scores.json --new run-a-200 --against run-a-100 --margin wer=1"
DOCUMENTED = {
    f"score batch --pattern {PATTERN} --metrics cer,wer": {
        "": "systems items recipes sets markup",
        "sets.*.systems.*.cer": f"{_FIGURES} languages takes",
        "sets.*.systems.*.cer.takes": "count means sd item_sd",
        "items.*": "system item transcript cer wer set take",
        "recipes.cer.*": "model",
    },
    "analyze ratings.csv": {
        "": "ratings raters alpha systems differences flagged_raters",
        "alpha": "ordinal interval",
        "systems.*": "n mean se df half_width low high",
        "differences.*": "a b estimate half_width p p_holm",
    },
    "analyze ratings-with-looks.csv --plan plan.json": {
        "decision": "look stop comparisons",
        "decision.comparisons.*": "a b estimate low high verdict",
    },
    "bench score asr spoken-words good.jsonl": {
        "": "metric value low high n missing failed groups",
        "groups.*.*": "value n",
    },
    _GATE: {
        "": "verdict checks",
        "checks.*": "set metric estimate low high margin verdict items method absent notes worst_items",
    },
    "table scores.json": {"": "columns rows", "rows.*.cells.*": "text bold value low high n"},
    "plan --systems 2 --difference 1 --items 30": {
        "": "items_per_rater looks minutes",
        "looks.*": "raters level",
        "minutes": "expected most full_design",
    },
}


def reached(value, steps):
    if not steps:
        return [value]
    inner = [value[steps[0]]] if steps[0] != "*" else value.values() if isinstance(value, dict) else value
    return [found for each in inner for found in reached(each, steps[1:])]


@pytest.mark.parametrize("command", DOCUMENTED)
def test_a_command_prints_its_documented_keys(printed, command):
    whole = printed(command)
    for path, keys in DOCUMENTED[command].items():
        objects = reached(whole, path.split(".") if path else [])
        assert objects, path
        assert [set(keys.split()) - set(each) for each in objects] == [set()] * len(objects), path
