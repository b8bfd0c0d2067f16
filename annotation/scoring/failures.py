"""What goes wrong in each system: failures, kinds of token, and the tokens most missed."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from annotation.figure_cache.store import remembered
from annotation.models import Study, System
from annotation.scoring.transcripts import heard_clips
from autometrics.intervals import wilson_interval
from autometrics.metrics.acoustics import low_rate_warning
from autometrics.metrics.diagnosis.alignment import Heard
from autometrics.metrics.diagnosis.failures import FAILURES, failure_shares, find_failures, leaks_prompt
from autometrics.metrics.diagnosis.misses import (
    KINDS,
    SOUNDS,
    Tally,
    is_shared,
    tally_kinds,
    tally_sounds,
    tally_tokens,
)
from autometrics.scoring.system_labels import is_human
from autometrics.text.edits import is_unspaced

_MOST_TOKENS = 20
_LABELS = {
    "failure": {**FAILURES, "prompt_leak": "Extra speech from the prompt"},
    "kind": KINDS,
    "sound": SOUNDS,
}
_HEADINGS = {
    "failure": ("Failures", "The share of items, with its 95% interval."),
    "kind": ("Numbers, names and other {}", "The share of the texts' {} that were not heard."),
    "sound": (
        "Wrong characters, by sound",
        "Shares of the substitutions. A homophone was said correctly: only its spelling is wrong.",
    ),
    "token": (
        "The {} most missed",
        "How often the recogniser missed each, out of the times that it appears in the texts.",
    ),
    "shared": (
        "Missed by others too",
        "Human recordings or all other systems miss these too, so suspect the recogniser or the text.",
    ),
}


class Rate(NamedTuple):
    hits: float
    of: int
    clips: list[tuple[int, int]]
    """The ids of each one's item and output."""
    low: float | None = None
    high: float | None = None

    @property
    def percent(self) -> float:
        return 100 * self.hits / self.of


class Line(NamedTuple):
    key: str
    label: str
    own: Rate
    baseline: Rate | None


class Section(NamedTuple):
    key: str
    title: str
    caption: str
    lines: list[Line]


@dataclass(frozen=True)
class Diagnosis:
    """Of one system, on one test set in one language."""

    language: str
    rates: Mapping[str, Mapping[str, Rate]]
    """By section and line. Those of tokens include any that another system lists."""
    listed: Mapping[str, Sequence[str]]
    items_left_out: int
    warnings: list[str]

    def sections(self, baseline: "Diagnosis | None") -> Iterator[Section]:
        unit = "characters" if is_unspaced(self.language) else "words"
        for section, (title, caption) in _HEADINGS.items():
            own, labels = self.rates[section], _LABELS.get(section, {})
            other = baseline.rates[section] if baseline else {}
            keys = self.listed[section] if section in self.listed else _worst_first(own)
            if lines := [Line(key, labels.get(key, key), own[key], other.get(key)) for key in keys]:
                yield Section(section, title.format(unit), caption.format(unit), lines)


def _worst_first(rates: Mapping[str, Rate]) -> list[str]:
    return sorted(rates, key=lambda key: -rates[key].percent)


def line_label(section: str, key: str) -> str:
    return _LABELS[section].get(key, key) if section in _LABELS else f"“{key}” was missed"


def usual_baseline(system: System, systems: Sequence[System]) -> System | None:
    """Human recordings if there are any, or else the first other system in use."""
    others = [other for other in systems if other != system and not other.retired]
    return min(others, key=lambda other: not is_human(other.name), default=None)


def diagnoses(study: Study, test_set: str) -> dict[str, dict[Hashable, Diagnosis]]:
    """By language and system id. All are made at once, since each system is judged beside the others."""
    return remembered(study, ("diagnoses", test_set), partial(_diagnoses, test_set=test_set))


def _diagnoses(study: Study, test_set: str) -> dict[str, dict[Hashable, Diagnosis]]:
    humans = {system.pk for system in study.systems.all() if is_human(system.name)}
    items = study.items.filter(test_set=test_set)
    return {
        language: _diagnose(clips, humans, items.filter(language=language).count())
        for language, clips in sorted(heard_clips(study, test_set).items())
    }


def _diagnose(clips: Sequence[Heard], humans: Collection[Hashable], items: int) -> dict[Hashable, Diagnosis]:
    found: dict[Hashable, dict[Heard, list[str]]] = defaultdict(dict)
    for clip, its in zip(clips, find_failures(clips), strict=True):
        found[clip.system][clip] = its + ["prompt_leak"] * ("extra_speech" in its and leaks_prompt(clip))
    failures = [*FAILURES, *["prompt_leak"] * any(clip.prompt_text for clip in clips)]
    tallies = tally_tokens(clips)
    listed = {system: _most_missed(system, tallies, humans) for system in found}
    shown = {token for lists in listed.values() for tokens in lists.values() for token in tokens}

    def diagnosis(system: Hashable) -> Diagnosis:
        own = list(found[system])
        tokens = _rates({token: tallies[system][token] for token in shown if token in tallies[system]})
        rates = {
            "failure": {key: rate for key in failures if (rate := _failure_rate(found[system], key))},
            "kind": _rates(tally_kinds(own)),
            "sound": _rates(tally_sounds(own)),
            "token": tokens,
            "shared": tokens,
        }
        left_out = items - len({clip.item for clip in own})
        return Diagnosis(own[0].language, rates, listed[system], left_out, list(_warnings(own, left_out)))

    return {system: diagnosis(system) for system in found}


def _most_missed(
    system: Hashable, tallies: dict[Hashable, dict[str, Tally]], humans: Collection[Hashable]
) -> dict[str, list[str]]:
    missed = [
        (-tally.missed, -tally.share, token) for token, tally in tallies[system].items() if tally.missed
    ]
    lists: dict[str, list[str]] = {"token": [], "shared": []}
    for _, _, token in sorted(missed):
        lists["shared" if is_shared(token, system, tallies, humans) else "token"].append(token)
    return {section: tokens[:_MOST_TOKENS] for section, tokens in lists.items()}


def _failure_rate(found: Mapping[Heard, Sequence[str]], failure: str) -> Rate | None:
    if not (shares := failure_shares(found, failure).values()):
        return None
    low, high = (None if end is None else 100 * end for end in wilson_interval(sum(shares), len(shares)))
    clips = [(clip.item, clip.output) for clip, its in found.items() if failure in its]
    return Rate(sum(shares), len(shares), clips, low, high)


def _rates(tallies: Mapping[str, Tally]) -> dict[str, Rate]:
    return {
        key: Rate(tally.missed, tally.said, [(clip.item, clip.output) for clip in tally.clips])
        for key, tally in tallies.items()
    }


def _warnings(own: Sequence[Heard], left_out: int) -> Iterator[str]:
    if left_out:
        yield (
            f"These figures leave out {left_out:,} of the items: this system's audio for them is missing, "
            "could not be scored, or has not been scored yet."
        )
    if low := low_rate_warning(clip.details["sample_rate"] for clip in own):
        yield f"This system {low}"
    if unmeasured := sum("gap" not in clip.details for clip in own):
        yield (
            f"The scores of {unmeasured:,} clips were made without a look at the waveform, so gaps and "
            "abrupt endings in them are not counted. Scoring again under another recipe adds that."
        )
