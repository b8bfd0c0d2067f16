"""What goes wrong in each system: failures, kinds of token, and the tokens most missed."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from annotation.figure_cache.store import remembered, state_of
from annotation.models import Study, System
from annotation.reports.current import source_of
from annotation.results.failure_rates import LABELS, Diagnosis, diagnoses_of
from annotation.results.joining import results_of
from annotation.results.observations import Scored, Source
from annotation.results.result import Result
from autometrics.metrics.acoustics import low_rate_warning
from autometrics.metrics.diagnosis.alignment import Heard
from autometrics.metrics.diagnosis.failures import Timing, timing_of
from autometrics.ordering import group_values
from autometrics.reading.layouts.sets import id_in_set
from autometrics.scoring.system_labels import is_human
from autometrics.text.edits import is_unspaced
from autometrics.text.pinyin import substitution_kinds

_Tokens = dict[str, dict[str, "Rate"]]
"""By system and token."""
_MOST_TOKENS = 20
_KINDS = {"number": "Numbers", "name": "Names", "latin": "Latin letters", "other": "All other words"}
_SOUNDS = {"homophone": "Homophones", "tone": "Wrong tones", "syllable": "Other syllables"}
_NUMBER = re.compile(
    r".*\d.*|[〇零一二两三四五六七八九十百千万亿]|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|"
    r"twelve|(thir|four|fif|six|seven|eigh|nine)teen|(twen|thir|for|fif|six|seven|eigh|nine)ty\w*|"
    r"hundred|thousand|[mb]illion"
)
# A capital that does not start a sentence.
_NAME = re.compile(r"(?<=[^\W_]|[,;])\s+(?!I\b)([^\W\d_][\w']+)")
_LABELS = {"failure": LABELS, "kind": _KINDS, "sound": _SOUNDS}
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
    """How often something went wrong, out of how often it could have."""

    hits: float
    of: int
    items: list[str]
    """Those in which it did."""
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
class Faults:
    """Of one system, on one test set in one language."""

    language: str
    rates: Mapping[str, Mapping[str, Rate]]
    """By section and line."""
    listed: Mapping[str, Sequence[str]]
    """The lines to show of those sections that have too many."""
    items_left_out: int
    warnings: list[str]

    def sections(self, baseline: "Faults | None") -> Iterator[Section]:
        unit = "characters" if is_unspaced(self.language) else "words"
        for section, (title, caption) in _HEADINGS.items():
            own, labels = self.rates[section], _LABELS.get(section, {})
            other = baseline.rates[section] if baseline else {}
            keys = self.listed.get(section, sorted(own, key=lambda key: -own[key].percent))
            if lines := [Line(key, labels.get(key, key), own[key], other.get(key)) for key in keys]:
                yield Section(section, title.format(unit), caption.format(unit), lines)


def line_label(section: str, key: str) -> str:
    return _LABELS[section].get(key, key) if section in _LABELS else f"“{key}” was missed"


def usual_baseline(system: System, systems: Sequence[System]) -> System | None:
    """Human recordings if there are any, or else the first other system in use."""
    others = [other for other in systems if other != system and not other.retired]
    return min(others, key=lambda other: not is_human(other.name), default=None)


def faults_of(study: Study, test_set: str, systems: Iterable[System | None]) -> dict[str, dict[str, Faults]]:
    """By language and label. Each of these systems is judged beside all of the study's."""
    labels = sorted({system.label for system in systems if system})
    return remembered(study, ("faults", test_set, labels), lambda now: _by_language(now, test_set, labels))


def _by_language(study: Study, test_set: str, labels: Sequence[str]) -> dict[str, dict[str, Faults]]:
    state = state_of(study)
    scored = [o for o in source_of(study).observations if isinstance(o, Scored) and o.test_set == test_set]
    humans = {system.label for system in study.systems.all() if is_human(system.name)}
    texts = study.items.filter(test_set=test_set).values_list("language", "key", "prompt_text")
    found = {}
    for whole in diagnoses_of(scored):
        language = whole.rate.measure.language
        timing, tokens = remembered(study, ("survey", whole.rate.where), partial(_survey, whole), state=state)
        prompts = {id_in_set(key, test_set): text for its, key, text in texts if its == language}
        rate = replace(whole.rate, outcomes={n: whole.rate.outcomes[n] for n in labels if n in tokens})
        if tokens:
            found[language] = _by_system(Diagnosis(rate, whole.of_voices, prompts, timing), tokens, humans)
    return dict(sorted(found.items()))


def _survey(whole: Diagnosis, _: Study) -> tuple[Timing, _Tokens]:
    """What each system is judged against. It takes most of the time, so all systems' pages share it."""
    clips = group_values((clip.system, clip) for clip in whole.clips.values())
    return timing_of(whole.clips.values()), {system: tally_tokens(own) for system, own in clips.items()}


def _by_system(diagnosis: Diagnosis, tokens: _Tokens, humans: set[str]) -> dict[str, Faults]:
    # A rule that sees only part of its failure has no column in a table. Here it has a warning.
    failures = results_of(Source([*diagnosis.rates()])).results
    clips = group_values((clip.system, clip) for clip in diagnosis.clips.values())

    def faults(system: str, own: list[Heard]) -> Faults:
        rates = {
            "failure": {each.measure.key: _rate_of(each, system) for each in failures if each.has(system)},
            "kind": tally_kinds(own),
            "sound": tally_sounds(own),
            "token": tokens[system],
            "shared": tokens[system],
        }
        listed = _most_missed(system, tokens, humans)
        left_out = diagnosis.rate.size - len({clip.item for clip in own})
        return Faults(own[0].language, rates, listed, left_out, list(_warnings(own, left_out)))

    return {system: faults(system, own) for system, own in clips.items()}


def tally_tokens(clips: Sequence[Heard]) -> dict[str, Rate]:
    """Of one system's clips, how often each token was missed."""
    said = Counter(token for clip in clips for token in clip.tokens[0])
    return _rates(said, ((token, clip.item) for clip in clips for token in clip.missed))


def tally_kinds(clips: Sequence[Heard]) -> dict[str, Rate]:
    """Of one system's clips, by the keys of _KINDS that occur."""
    said, missed = Counter(dict.fromkeys(_KINDS, 0)), []
    for clip in clips:
        capitalised = [] if clip.said.isupper() else _NAME.findall(clip.said)
        names = {word.lower() for word in capitalised if word[0].isupper()}
        said.update(_kind(token, names, clip.language) for token in clip.tokens[0])
        missed += [(_kind(token, names, clip.language), clip.item) for token in clip.missed]
    return _rates(said, missed)


def tally_sounds(clips: Sequence[Heard]) -> dict[str, Rate]:
    """Of one system's substitutions in Mandarin, those of each kind in _SOUNDS."""
    mandarin = (clip for clip in clips if clip.language == "zh")
    found = [(kind, clip.item) for clip in mandarin for kind in substitution_kinds(*clip.tokens)]
    return _rates(dict.fromkeys(_SOUNDS, len(found)), found)


def is_shared(token: str, system: str, tallies: Mapping[str, Mapping[str, Rate]], humans: Set[str]) -> bool:
    """Whether human recordings, or all the other systems, miss it at least half as often."""
    percent = tallies[system][token].percent
    others = {other: its[token] for other, its in tallies.items() if other != system and token in its}
    miss_it = {other for other, rate in others.items() if 2 * rate.percent >= percent}
    return bool(miss_it) and (miss_it == others.keys() or not miss_it.isdisjoint(humans))


def _rates(chances: Mapping[str, int], hits: Iterable[tuple[str, str]]) -> dict[str, Rate]:
    """Each hit is a key of `chances` and an item."""
    items = group_values(hits)
    return {key: Rate(len(items[key]), of, [*dict.fromkeys(items[key])]) for key, of in chances.items() if of}


def _kind(token: str, names: Collection[str], language: str) -> str:
    if _NUMBER.fullmatch(token):
        return "number"
    if is_unspaced(language):
        return "latin" if token.isascii() and token.isalpha() else "other"
    return "name" if token in names else "other"


def _most_missed(system: str, tallies: _Tokens, humans: set[str]) -> dict[str, list[str]]:
    missed = [(-each.hits, -each.percent, token) for token, each in tallies[system].items() if each.hits]
    shared = group_values((is_shared(token, system, tallies, humans), token) for *_, token in sorted(missed))
    return {"token": shared[False][:_MOST_TOKENS], "shared": shared[True][:_MOST_TOKENS]}


def _rate_of(failure: Result, system: str) -> Rate:
    own, failing = failure.estimates[system], {item: v for item, v in failure.values[system].items() if v}
    return Rate(sum(failing.values()) / 100, own.n, list(failing), own.low, own.high)


def _warnings(own: Sequence[Heard], left_out: int) -> Iterator[str]:
    if left_out:
        yield (
            f"These figures leave out {left_out:,} of the items: this system's audio for them is missing, "
            "could not be scored, or has not been scored yet."
        )
    if low := low_rate_warning(clip.details.get("sample_rate", math.inf) for clip in own):
        yield f"This system {low}"
    if unmeasured := sum("gap" not in clip.details for clip in own):
        yield (
            f"The scores of {unmeasured:,} clips were made without a look at the waveform, so gaps and "
            "abrupt endings in them are not counted. Scoring again under another recipe adds that."
        )
