"""What goes wrong in one system, beside a baseline: failures, kinds of token, and the tokens most missed."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from annotation.records import Record
from autometrics.diagnosis.failures import FAILURES, failure_shares, find_failures, leaks_prompt
from autometrics.diagnosis.heard import Heard
from autometrics.diagnosis.misses import (
    KINDS,
    SOUNDS,
    Tally,
    is_shared,
    tally_kinds,
    tally_sounds,
    tally_tokens,
)
from autometrics.diagnosis.waveform import low_rate_warning
from autometrics.intervals import wilson_interval
from autometrics.text import is_unspaced

COLUMNS = (
    *("set", "language", "system", "section", "line", "count", "of", "percent", "low", "high"),
    *("baseline", "baseline_count", "baseline_of", "baseline_percent", "items"),
)
_MOST_TOKENS = 20


class Rate(NamedTuple):
    hits: float
    of: int
    low: float | None = None
    high: float | None = None

    @property
    def percent(self) -> float:
        return 100 * self.hits / self.of


@dataclass(frozen=True)
class Line:
    key: str
    label: str
    own: Rate
    baseline: Rate | None
    clips: Sequence[Heard]


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    caption: str
    lines: list[Line]


@dataclass(frozen=True)
class Diagnosis:
    """Of one test set in one language."""

    sections: list[Section]
    warnings: list[str] = field(default_factory=list)


def diagnose(
    clips: Sequence[Heard], system: Hashable, baseline: Hashable | None, humans: Collection[Hashable]
) -> Diagnosis:
    """`clips` are every system's, and hold some of this one's."""
    own, other = ([clip for clip in clips if clip.system == one] for one in (system, baseline))
    unit = "characters" if is_unspaced(own[0].language) else "words"
    kinds, other_kinds = tally_kinds(own), tally_kinds(other)
    sounds, other_sounds = tally_sounds(own), tally_sounds(other)
    tallies = tally_tokens(clips)
    missed = sorted(
        (token for token, tally in tallies[system].items() if tally.missed),
        key=lambda token: (-tallies[system][token].missed, -tallies[system][token].share, token),
    )
    lists: dict[bool, list[Line]] = defaultdict(list)
    for token in missed:
        line = _tally_line(token, token, tallies[system][token], tallies.get(baseline, {}).get(token))
        lists[is_shared(token, system, tallies, humans)].append(line)
    sections = [
        Section(
            "failure",
            "Failures",
            "The share of items, with its 95% interval.",
            _failure_lines(clips, system, baseline),
        ),
        Section(
            "kind",
            "Kinds of token",
            f"The share of the texts' {unit} that were not heard.",
            [_tally_line(kind, KINDS[kind], tally, other_kinds.get(kind)) for kind, tally in kinds.items()],
        ),
        Section(
            "sound",
            "Wrong characters, by sound",
            "Shares of the substitutions. A homophone was said rightly, and only written wrongly.",
            [
                _tally_line(kind, SOUNDS[kind], tally, other_sounds.get(kind))
                for kind, tally in sounds.items()
            ],
        ),
        Section(
            "token", f"The {unit} most missed", "Other systems say these better.", lists[False][:_MOST_TOKENS]
        ),
        Section(
            "shared",
            "Missed by others too",
            "Human recordings or all other systems miss these too, so look to the recogniser or the text.",
            lists[True][:_MOST_TOKENS],
        ),
    ]
    return Diagnosis([section for section in sections if section.lines], list(_warnings(own)))


def diagnosis_records(diagnosis: Diagnosis, about: Record, item_ids: dict[Hashable, str]) -> Iterator[Record]:
    for section in diagnosis.sections:
        for line in section.lines:
            own, other = line.own, line.baseline
            yield {
                **about,
                **{"section": section.key, "line": line.key, "count": own.hits, "of": own.of},
                **{"percent": own.percent, "low": own.low, "high": own.high},
                "baseline_count": other and other.hits,
                "baseline_of": other and other.of,
                "baseline_percent": other and other.percent,
                "items": " ".join(dict.fromkeys(item_ids[clip.item] for clip in line.clips)),
            }


def _failure_lines(clips: Sequence[Heard], system: Hashable, baseline: Hashable | None) -> list[Line]:
    found = dict(zip(clips, find_failures(clips), strict=True))
    for clip, its in found.items():
        if "extra_speech" in its and leaks_prompt(clip):
            its.append("prompt_leak")
    labels = {
        **FAILURES,
        **({"prompt_leak": "Extra speech from the prompt"} if any(c.prompt_text for c in clips) else {}),
    }

    def rate(failure: str, of: Hashable) -> Rate | None:
        shares = failure_shares({clip: its for clip, its in found.items() if clip.system == of}, failure)
        if not shares:
            return None
        low, high = wilson_interval(sum(shares.values()), len(shares))
        return Rate(
            sum(shares.values()), len(shares), *(None if end is None else 100 * end for end in (low, high))
        )

    return [
        Line(
            key, label, own, rate(key, baseline), [c for c in clips if c.system == system and key in found[c]]
        )
        for key, label in labels.items()
        if (own := rate(key, system))
    ]


def _tally_line(key: str, label: str, own: Tally, other: Tally | None) -> Line:
    return Line(
        key, label, Rate(own.missed, own.said), Rate(other.missed, other.said) if other else None, own.clips
    )


def _warnings(own: Sequence[Heard]) -> Iterator[str]:
    if low := low_rate_warning(clip.details["sample_rate"] for clip in own):
        yield f"This system {low}"
    if unmeasured := sum("gap" not in clip.details for clip in own):
        yield (
            f"The scores of {unmeasured:,} clips were made without a look at the waveform, so gaps and "
            "abrupt endings in them are not counted. Scoring again under another recipe adds that."
        )
