"""Error rates of a transcript against the text that was to be spoken."""

import math
import re
import statistics
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from autometrics.asr.base import clips_per_chunk
from autometrics.errors import InputError
from autometrics.intervals import pooled_interval
from autometrics.metrics.base import BatchedMetric, Summary, failure_from
from autometrics.metrics.word_times import time_words, timing_details, waveform
from autometrics.recipes import Recipe
from autometrics.samples import Measurement, Outcome, Sample
from autometrics.text.edits import (
    count_edits,
    is_unspaced,
    normalise_seed,
    normaliser_version,
    plain_words,
    split_tokens,
    tokens_to_compare,
)
from autometrics.text.markup import has_markup, markup_step, spoken, with_markup_step
from autometrics.text.pinyin import KINDS, count_kinds, pinyin_version, without_homophones
from autometrics.text.ways_to_read import closest_readings
from autometrics.toolkit import Toolkit

_COUNTS = ("substitutions", "deletions", "insertions", "reference_length")
_NO_TEXT = "The item has no text to compare the transcript with."
_ONLY_MARKUP = "The item's text is all markup, so nothing was to be said. Keep markup to score it."
_MARKUP = ("markup_in_text", "markup_in_transcript")
_RUNAWAY_RATE = 100
_LATIN_WORD = re.compile("[A-Za-z]{2}")
_COUNTING_SETTINGS = ("metric", "normaliser", "normaliser_version", "tokens", "markup", "pinyin")


def recogniser_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The part of an error rate's recipe that decides the transcript."""
    return {name: value for name, value in settings.items() if name not in _COUNTING_SETTINGS}


class _ErrorRate(BatchedMetric):
    unit = "%"
    limits = (0.0, math.inf)
    lower_is_better = True
    stage = "asr"

    @abstractmethod
    def _counts_words(self, language: str) -> bool: ...

    def _unit(self, language: str) -> str:
        return "words" if self._counts_words(language) else "characters"

    def _tokens(self, text: str, heard: str, language: str, normaliser: str) -> tuple[list[str], list[str]]:
        return tokens_to_compare(text, heard, language, normaliser, words=self._counts_words(language))

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        asr = toolkit.recogniser(language).recipe(language)
        tokens, normaliser = self._unit(language), toolkit.options.normaliser
        settings = {"metric": self.key, **asr.settings, "normaliser": normaliser, "tokens": tokens}
        settings |= normaliser_version(normaliser, language)
        recipe = Recipe(settings, f"{asr.description}; {normaliser} normaliser, counting {tokens}")
        return with_markup_step(recipe, toolkit.options.keep_markup)

    def inputs(self, sample: Sample) -> Sequence[str]:
        if sample.audio is None:
            raise InputError("The output has no audio to transcribe.")
        if not normalise_seed(sample.text, sample.language):
            raise InputError(_NO_TEXT)
        # A transcript from elsewhere must not decide the cached score of anyone else's copy of the audio.
        return sample.audio.sha256, sample.text, *([] if sample.transcript is None else [sample.transcript])

    def chunk_size(self, toolkit: Toolkit) -> int:
        return clips_per_chunk()

    def measure_all(self, samples: Sequence[Sample], toolkit: Toolkit) -> list[Outcome]:
        time_words(samples, toolkit)
        outcomes: dict[int, Outcome] = {}
        for language in sorted({sample.language for sample in samples}):
            own = {index: sample for index, sample in enumerate(samples) if sample.language == language}
            known = [(index, each.transcript) for index, each in own.items() if each.transcript is not None]
            audios = {
                index: each.audio for index, each in own.items() if each.audio and each.transcript is None
            }
            texts = [spoken(own[index].text) for index in audios]
            made = zip(audios, toolkit.transcripts(list(audios.values()), language, texts), strict=True)
            for index, heard in (*known, *made):
                try:
                    if isinstance(heard, Exception):
                        raise heard
                    outcomes[index] = self._compare(samples[index], heard, toolkit)
                except Exception as error:  # one output's trouble is its own
                    outcomes[index] = failure_from(error)
        return [outcomes[index] for index in range(len(samples))]

    def _compare(self, sample: Sample, transcript: str, toolkit: Toolkit) -> Measurement:
        options = toolkit.options
        said, language = markup_step(options.keep_markup), sample.language
        reference, heard = self._tokens(said(sample.text), said(transcript), language, options.normaliser)
        if not reference:
            raise InputError(_ONLY_MARKUP if said(sample.text) != sample.text else _NO_TEXT)
        edits = count_edits(reference, heard)
        details = {"transcript": transcript, **asdict(edits), "runaway": edits.rate > _RUNAWAY_RATE}
        details |= waveform(sample, toolkit) | timing_details(sample, transcript, toolkit)
        marked = zip(_MARKUP, map(has_markup, (sample.text, transcript)), strict=True)
        return Measurement(edits.rate, details | {name: True for name, had in marked if had})

    def estimate(self, measurements: Sequence[Measurement]) -> Summary:
        summary = super().estimate(measurements)
        if not all("reference_length" in each.details for each in measurements):
            return summary  # another tool's scores
        rates = [measurement.value for measurement in measurements]
        lengths = [measurement.details["reference_length"] for measurement in measurements]
        pooled_low, pooled_high = pooled_interval(rates, lengths)
        totals = {name: sum(measurement.details[name] for measurement in measurements) for name in _COUNTS}
        totals |= Counter(name for each in measurements for name in _MARKUP if each.details.get(name))
        return replace(
            summary,
            pooled=statistics.fmean(rates, lengths),
            pooled_low=pooled_low,
            pooled_high=pooled_high,
            totals={**totals, "runaway": sum(rate > _RUNAWAY_RATE for rate in rates)},
        )


class CharacterErrorRate(_ErrorRate):
    key = "cer"
    label = "CER"

    def _counts_words(self, language: str) -> bool:
        return False


class WordErrorRate(_ErrorRate):
    key = "wer"
    label = "WER"

    def _counts_words(self, language: str) -> bool:
        # Seed-TTS-Eval's "WER" for Mandarin takes each character as a word.
        return not is_unspaced(language)


class MixedErrorRate(CharacterErrorRate):
    """For Mandarin with English in it, where CER counts a wrong word once for each of its letters."""

    key = "mer"
    label = "Mixed error rate"
    only_language = "zh"

    def _unit(self, language: str) -> str:
        return "characters and Latin words"

    def _tokens(self, text: str, heard: str, language: str, normaliser: str) -> tuple[list[str], list[str]]:
        from zhconv import convert

        lenient = normaliser == "lenient"
        sides = text, heard if lenient else convert(heard, "zh-cn")
        reference, heard = (plain_words(side, language, lenient=lenient) for side in sides)
        return closest_readings(reference, heard, lambda side: split_tokens(side, language))


def is_code_switched(mandarin: Iterable[str]) -> bool:
    """Whether enough of these texts have Latin words for the mixed error rate to be worth a column."""
    have = [bool(_LATIN_WORD.search(spoken(text))) for text in mandarin]
    return any(have) and 20 * sum(have) >= len(have)


class PinyinErrorRate(CharacterErrorRate):
    key = "pinyin"
    label = "Pinyin error rate"
    only_language = "zh"

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        by_character = super().recipe(language, toolkit)
        return Recipe(
            {**by_character.settings, "pinyin": pinyin_version()},
            f"{by_character.description}; homophones are no error ({pinyin_version()})",
        )

    def _compare(self, sample: Sample, transcript: str, toolkit: Toolkit) -> Measurement:
        details, said = (
            super()._compare(sample, transcript, toolkit).details,
            markup_step(toolkit.options.keep_markup),
        )
        tokens = self._tokens(
            said(sample.text), said(transcript), sample.language, toolkit.options.normaliser
        )
        kinds = count_kinds(*tokens)
        edits = without_homophones(count_edits(*tokens), kinds["homophone"])
        return Measurement(edits.rate, {**details, **asdict(edits), **kinds, "runaway": edits.rate > 100})

    def estimate(self, measurements: Sequence[Measurement]) -> Summary:
        summary = super().estimate(measurements)
        kinds = {kind: sum(each.details[kind] for each in measurements) for kind in KINDS}
        return replace(summary, totals=summary.totals | kinds)
