"""Rates of failure, derived from the transcripts behind an error rate."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from annotation.results.observations import Scored, Takes
from autometrics.metrics.diagnosis.alignment import Heard
from autometrics.metrics.diagnosis.failures import FAILURES, find_failures
from autometrics.samples import Failure, Measurement, Outcome

# Without the waveform's facts a rule sees less, and its rate would pass for a lower one.
_FAILURES_NEED = {"cut_off": "gap", "long_silence": "gap", "odd_duration": "seconds"}


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """The failures behind an error rate. No clip is examined until one of their rates is asked for."""

    rate: Scored

    def rates(self) -> Iterator[Scored]:
        measure = self.rate.measure
        # Scores of one recipe have the same details, so one of each system tells what can be seen.
        samples = [one for own in self.rate.outcomes.values() if (one := next(_measurements(own), None))]
        for key, label in FAILURES.items():
            if all(
                {"transcript", _FAILURES_NEED.get(key, "transcript")} <= one.details.keys() for one in samples
            ):
                failure = replace(measure, key=key, label=label, is_failure=True)
                yield replace(self.rate, measure=failure, outcomes=_Failed(self, key))

    @cached_property
    def found(self) -> dict[tuple[str, str, str], list[str]]:
        """By system, item and take."""
        language, settings = self.rate.measure.language, self.rate.measure.recipe.get("metric", {})
        clips = [
            Heard(system, item, language, self.rate.texts[item], one.details, settings, output=take)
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
    _made: dict[str, Mapping[str, Takes]] = field(default_factory=dict)

    def __getitem__(self, system: str) -> Mapping[str, Takes]:
        if system not in self._made:
            self._made[system] = {
                item: {take: self._outcome((system, item, take), one) for take, one in takes.items()}
                for item, takes in self.diagnosis.rate.outcomes[system].items()
            }
        return self._made[system]

    def _outcome(self, output: tuple[str, str, str], scored: Outcome | None) -> Outcome | None:
        if not isinstance(scored, Measurement):
            return scored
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
