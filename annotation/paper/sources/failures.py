"""Rates of failure as columns, derived from the transcripts behind an error rate."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

from annotation.paper.columns import Column, Entry
from autometrics.intervals import wilson_interval
from autometrics.metrics.diagnosis.alignment import Heard
from autometrics.metrics.diagnosis.failures import FAILURES, RULES, failure_shares, find_failures


def failure_columns(error_rate: Column, clips: Sequence[Heard]) -> list[Column]:
    """The clips' systems and items go by the names that `error_rate` has for them."""
    found: dict[Hashable, dict[Heard, list[str]]] = defaultdict(dict)
    for clip, its in zip(clips, find_failures(clips), strict=True):
        found[clip.system][clip] = its
    # Without the waveform's facts a rule sees less, and its rate would pass for a lower one.
    needs = {"cut_off": "gap", "long_silence": "gap", "odd_duration": "seconds"}
    is_unscored = not any(each.values for each in error_rate.entries.values())
    return [
        replace(
            error_rate,
            key=key,
            label=label,
            aliases=[],
            yes=100,
            decimals=1,
            by_default=False,
            notes=[],
            clashes={},
            recipe={**error_rate.recipe, "failures": {"rules": RULES}},
            entries={name: _entry(each, found[name], key) for name, each in error_rate.entries.items()},
        )
        for key, label in FAILURES.items()
        if (clips or is_unscored) and all(needs.get(key, "transcript") in clip.details for clip in clips)
    ]


def _entry(error_rate: Entry, found: dict[Heard, list[str]], failure: str) -> Entry:
    shares = failure_shares(found, failure)
    if not shares:
        return Entry(value=None, absent=error_rate.absent)
    low, high = (
        None if end is None else 100 * end for end in wilson_interval(sum(shares.values()), len(shares))
    )
    values = {str(item): 100 * share for item, share in shares.items()}
    mean = sum(values.values()) / len(values)
    return Entry(value=mean, low=low, high=high, n=len(values), absent=error_rate.absent, values=values)


def error_rates(columns: Sequence[Column]) -> dict[tuple[str, str], Column]:
    """One for each test set and language: WER, or else CER."""
    rates = sorted((each for each in columns if each.key in ("cer", "wer")), key=lambda each: each.key)
    return {(each.test_set, each.language): each for each in rates}
