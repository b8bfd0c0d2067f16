"""Rates of failure, derived from the transcripts behind an error rate."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from annotation.results.observations import Scored, Takes
from autometrics.metrics.diagnosis.alignment import VOICE_METRICS, Heard, Turn, voice_turns
from autometrics.metrics.diagnosis.failures import (
    FAILURES,
    OF_TURNS,
    RULES,
    Timing,
    can_show,
    find_failures,
    leaks_prompt,
)
from autometrics.samples import Failure, Measurement, Outcome

LABELS = {**FAILURES, "prompt_leak": "Extra speech from the prompt"}
# Without the waveform's facts a rule sees less, and its rate would pass for a lower one.
_FAILURES_NEED = {"cut_off": "gap", "long_silence": "gap", "odd_duration": "seconds"}
_HAS_IT = {True: Measurement(100.0), False: Measurement(0.0)}
_Output = tuple[str, str, str]  # system, item, take


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """The failures behind an error rate. No clip is examined until one of their rates is asked for."""

    rate: Scored
    of_voices: Sequence[Scored]
    """The speaker metrics on the same items."""
    prompts: Mapping[str, str] = field(default_factory=dict)
    """By item, the text of its speaker prompt. Only a study knows them."""
    timing: Timing | None = None
    """That of all systems, if `rate` holds only some."""

    def rates(self) -> Iterator[Scored]:
        measure = self.rate.measure
        recipe = {**measure.recipe, "failures": {"rules": RULES}}
        for key in LABELS if any(self.prompts.values()) else FAILURES:
            failure = replace(measure, key=key, label=LABELS[key], recipe=recipe, is_failure=True)
            if key not in OF_TURNS:
                yield replace(self.rate, measure=failure, outcomes=_Failed(self, key, self.rate.texts))
            elif texts := self._able_to_show(key):
                outcomes = _Failed(self, key, texts)
                yield replace(self.rate, measure=failure, outcomes=outcomes, texts=texts, size=len(texts))

    def sees_all_of(self, failure: str) -> bool:
        """Scores of one recipe have the same details, so one of each system tells."""
        needs = {"transcript", _FAILURES_NEED.get(failure, "transcript")}
        firsts = (next(measured({system: own}), None) for system, own in self.rate.outcomes.items())
        return all(needs <= one.details.keys() for _, one in filter(None, firsts))

    def _able_to_show(self, failure: str) -> dict[str, str]:
        """The texts of those items, such as dialogues."""
        texts, voices = self.rate.texts, {item: turns for (_, item, _), turns in self.voices.items()}
        return {item: text for item, text in texts.items() if can_show(failure, text, voices.get(item, ()))}

    @cached_property
    def voices(self) -> dict[_Output, list[Turn]]:
        """Of those outputs that were heard in several parts."""
        details: dict[_Output, dict[str, Mapping[str, Any]]] = defaultdict(dict)
        for scored in self.of_voices:
            for output, one in measured(scored.outcomes):
                if not one.details.keys().isdisjoint(("turns", "windows")):
                    details[output][scored.measure.key] = one.details
        return {output: turns for output, its in details.items() if len(turns := voice_turns(its)) > 1}

    @cached_property
    def clips(self) -> dict[_Output, Heard]:
        """Of the outputs that have a transcript."""
        language, settings = self.rate.measure.language, self.rate.measure.recipe.get("metric", {})
        clips = {}
        for output, one in measured(self.rate.outcomes):
            if "transcript" in one.details:
                system, item, _ = output
                text, prompt = self.rate.texts[item], self.prompts.get(item, "")
                voices = self.voices.get(output, ())
                clips[output] = Heard(system, item, language, text, one.details, settings, prompt, voices)
        return clips

    @cached_property
    def found(self) -> dict[_Output, list[str]]:
        found = dict(zip(self.clips, find_failures(self.clips.values(), self.timing), strict=True))
        for output, its in found.items():
            if "extra_speech" in its and leaks_prompt(self.clips[output]):
                its.append("prompt_leak")
        return found

    def outcome(self, failure: str, output: _Output) -> Outcome:
        """100 if this scored output has the failure, or else 0."""
        if failure in ("wrong_voice", "voice_drift") and output not in self.voices:
            is_scored = any(each.value_of(*output) is not None for each in self.of_voices)
            # A clip that was scored in one part is too short to drift.
            if failure == "wrong_voice" or not is_scored:
                return Failure("Its voices are not scored.")
        found = self.found.get(output)
        return Failure("It has no transcript.") if found is None else _HAS_IT[failure in found]


def diagnoses_of(scored: Sequence[Scored]) -> Iterator[Diagnosis]:
    """One for each test set and language, of its WER where there is one, or else of its CER."""
    rates = {each.where: each for key in ("cer", "wer") for each in scored if each.measure.key == key}
    for where, rate in rates.items():
        of_voices = [each for each in scored if each.measure.key in VOICE_METRICS and each.where == where]
        yield Diagnosis(rate, of_voices)


@dataclass(frozen=True, eq=False)
class _Failed(Mapping[str, Mapping[str, Takes]]):
    """The outcomes of one failure, made for a system when they are first asked for."""

    diagnosis: Diagnosis
    failure: str
    on_items: Collection[str]
    _made: dict[str, Mapping[str, Takes]] = field(default_factory=dict)

    def __getitem__(self, system: str) -> Mapping[str, Takes]:
        if system not in self._made:
            outcome = partial(self.diagnosis.outcome, self.failure)
            self._made[system] = {
                item: {
                    take: outcome((system, item, take)) if isinstance(one, Measurement) else one
                    for take, one in takes.items()
                }
                for item, takes in self.diagnosis.rate.outcomes[system].items()
                if item in self.on_items
            }
        return self._made[system]

    def __iter__(self) -> Iterator[str]:
        return iter(self.diagnosis.rate.outcomes)

    def __len__(self) -> int:
        return len(self.diagnosis.rate.outcomes)


def measured(outcomes: Mapping[str, Mapping[str, Takes]]) -> Iterator[tuple[_Output, Measurement]]:
    for system, own in outcomes.items():
        for item, takes in own.items():
            for take, one in takes.items():
                if isinstance(one, Measurement):
                    yield (system, item, take), one
