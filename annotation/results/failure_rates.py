"""Rates of failure, derived from the transcripts behind an error rate."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from annotation.results.observations import Scored, Takes
from autometrics.metrics.diagnosis.alignment import Heard, Turn, voice_turns
from autometrics.metrics.diagnosis.failures import FAILURES, OF_TURNS, RULES, can_show, find_failures
from autometrics.samples import Failure, Measurement, Outcome

# Without the waveform's facts a rule sees less, and its rate would pass for a lower one.
_FAILURES_NEED = {"cut_off": "gap", "long_silence": "gap", "odd_duration": "seconds"}


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """The failures behind an error rate. No clip is examined until one of their rates is asked for."""

    rate: Scored
    of_voices: Sequence[Scored] = ()
    """The speaker metrics on the same items."""

    def rates(self) -> Iterator[Scored]:
        measure = self.rate.measure
        recipe = {**measure.recipe, "failures": {"rules": RULES}}
        # Scores of one recipe have the same details, so one of each system tells what can be seen.
        samples = [one for own in self.rate.outcomes.values() if (one := next(_measurements(own), None))]
        for key, label in FAILURES.items():
            if all(
                {"transcript", _FAILURES_NEED.get(key, "transcript")} <= one.details.keys() for one in samples
            ):
                failure = replace(measure, key=key, label=label, recipe=recipe, is_failure=True)
                if key not in OF_TURNS:
                    yield replace(self.rate, measure=failure, outcomes=_Failed(self, key, self.rate.texts))
                elif texts := self._able_to_show(key):
                    outcomes = _Failed(self, key, texts)
                    yield replace(self.rate, measure=failure, outcomes=outcomes, texts=texts, size=len(texts))

    def _able_to_show(self, failure: str) -> dict[str, str]:
        """The texts of those items, such as dialogues."""
        texts, voices = self.rate.texts, {item: turns for (_, item, _), turns in self.voices.items()}
        return {item: text for item, text in texts.items() if can_show(failure, text, voices.get(item, ()))}

    @cached_property
    def voices(self) -> dict[tuple[str, str, str], list[Turn]]:
        """By system, item and take, of those outputs that were heard in several parts."""
        details: dict[tuple[str, str, str], dict[str, Mapping[str, Any]]] = defaultdict(dict)
        for scored in self.of_voices:
            for system, own in scored.outcomes.items():
                for item, takes in own.items():
                    for take, one in takes.items():
                        if one and not one.details.keys().isdisjoint(("turns", "windows")):
                            details[system, item, take][scored.measure.key] = one.details
        return {output: turns for output, its in details.items() if len(turns := voice_turns(its)) > 1}

    @cached_property
    def found(self) -> dict[tuple[str, str, str], list[str]]:
        """By system, item and take."""
        language, settings = self.rate.measure.language, self.rate.measure.recipe.get("metric", {})
        clips = [
            Heard(
                system,
                item,
                language,
                self.rate.texts[item],
                one.details,
                settings,
                output=take,
                voices=self.voices.get((system, item, take), ()),
            )
            for system, own in self.rate.outcomes.items()
            for item, takes in own.items()
            for take, one in takes.items()
            if isinstance(one, Measurement) and "transcript" in one.details
        ]
        return {(c.system, c.item, c.output): its for c, its in zip(clips, find_failures(clips), strict=True)}


@dataclass(frozen=True, eq=False)
class _Failed(Mapping[str, Mapping[str, Takes]]):
    """The outcomes of one failure: 100 for an output that has it."""

    diagnosis: Diagnosis
    failure: str
    on_items: Collection[str]
    _made: dict[str, Mapping[str, Takes]] = field(default_factory=dict)

    def __getitem__(self, system: str) -> Mapping[str, Takes]:
        if system not in self._made:
            self._made[system] = {
                item: {take: self._outcome((system, item, take), one) for take, one in takes.items()}
                for item, takes in self.diagnosis.rate.outcomes[system].items()
                if item in self.on_items
            }
        return self._made[system]

    def _outcome(self, output: tuple[str, str, str], scored: Outcome | None) -> Outcome | None:
        if not isinstance(scored, Measurement):
            return scored
        if self.failure == "wrong_voice" and output not in self.diagnosis.voices:
            return Failure("Its voices are not scored.")
        found = self.diagnosis.found.get(output)
        return (
            Failure("It has no transcript.")
            if found is None
            else Measurement(100.0 * (self.failure in found))
        )

    def __iter__(self) -> Iterator[str]:
        return iter(self.diagnosis.rate.outcomes)

    def __len__(self) -> int:
        return len(self.diagnosis.rate.outcomes)


def _measurements(own: Mapping[str, Takes]) -> Iterator[Measurement]:
    return (one for takes in own.values() for one in takes.values() if isinstance(one, Measurement))
