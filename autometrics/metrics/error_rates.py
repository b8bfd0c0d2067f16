"""Error rates of a transcript against the text that was to be spoken."""

import math
import re
import statistics
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, ClassVar

from autometrics.errors import InputError
from autometrics.intervals import pooled_interval
from autometrics.metrics.base import Metric, Summary
from autometrics.metrics.word_times import time_words, timing_details, waveform
from autometrics.options import Options
from autometrics.recipes import Recipe
from autometrics.samples import Measurement, Outcome, Sample
from autometrics.text.edits import (
    Edits,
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

_Sides = tuple[list[str], list[str]]

_NO_TEXT = "The item has no text to compare the transcript with."
_ONLY_MARKUP = "The item's text is all markup, so nothing was to be said. Keep markup to score it."
_MARKUP = ("markup_in_text", "markup_in_transcript")
_RUNAWAY_RATE = 100
_LATIN_WORD = re.compile("[A-Za-z]{2}")
_COUNTING_SETTINGS = ("metric", "normaliser", "normaliser_version", "tokens", "markup", "pinyin")


def recogniser_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The part of an error rate's recipe that decides the transcript."""
    return {name: value for name, value in settings.items() if name not in _COUNTING_SETTINGS}


class CharacterErrorRate(Metric):
    """The other error rates differ from it only in their tokens, or in which edits count."""

    key = "cer"
    label = "CER"
    unit = "%"
    limits = (0.0, math.inf)
    lower_is_better = True
    stage = "asr"
    option_parts: Sequence[str] = ("recogniser", "normaliser", "markup")
    _counts: ClassVar[tuple[str, ...]] = ("substitutions", "deletions", "insertions", "reference_length")

    def _unit(self, language: str) -> str:
        return "characters"

    def _tokens(self, text: str, heard: str, language: str, normaliser: str) -> _Sides:
        return tokens_to_compare(text, heard, language, normaliser, words=self._unit(language) == "words")

    def _compared(self, text: str, heard: str, language: str, options: Options) -> _Sides:
        said = markup_step(options.keep_markup)
        return self._tokens(said(text), said(heard), language, options.normaliser)

    def _edits(self, reference: list[str], heard: list[str]) -> tuple[Edits, Mapping[str, int]]:
        """With any further counts."""
        return count_edits(reference, heard), {}

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        asr = toolkit.recogniser(language).recipe(language)
        tokens, normaliser = self._unit(language), toolkit.options.normaliser
        settings = {"metric": self.key, **asr.settings, "normaliser": normaliser, "tokens": tokens}
        settings |= normaliser_version(normaliser, language)
        recipe = Recipe(settings, f"{asr.description}; {normaliser} normaliser, counting {tokens}")
        return with_markup_step(recipe, toolkit.options.keep_markup)

    def inputs(self, sample: Sample) -> Sequence[str]:
        audio = sample.audio_to("transcribe")
        if not normalise_seed(sample.text, sample.language):
            raise InputError(_NO_TEXT)
        # A transcript from elsewhere must not decide the cached score of anyone else's copy of the audio.
        return audio.sha256, sample.text, *([] if sample.transcript is None else [sample.transcript])

    def measure_all(self, samples: Sequence[Sample], toolkit: Toolkit) -> list[Outcome]:
        # The recogniser is quicker in batches, so it first leaves what it hears in the cache.
        time_words(samples, toolkit)
        for language in sorted({sample.language for sample in samples}):
            own = [each for each in samples if each.language == language and each.transcript is None]
            texts = [spoken(each.text) for each in own]
            toolkit.transcripts([each.audio_to() for each in own], language, texts)
        return super().measure_all(samples, toolkit)

    def measure(self, sample: Sample, toolkit: Toolkit) -> Measurement:
        options, text, transcript = toolkit.options, sample.text, sample.transcript
        if transcript is None:
            transcript = toolkit.transcript(sample.audio_to(), sample.language)
        reference, heard = self._compared(text, transcript, sample.language, options)
        if not reference:
            raise InputError(_ONLY_MARKUP if markup_step(options.keep_markup)(text) != text else _NO_TEXT)
        edits, kinds = self._edits(reference, heard)
        details = {"transcript": transcript, **asdict(edits), **kinds, "runaway": edits.rate > _RUNAWAY_RATE}
        details |= waveform(sample, toolkit) | timing_details(sample, transcript, toolkit)
        marked = zip(_MARKUP, map(has_markup, (text, transcript)), strict=True)
        return Measurement(edits.rate, details | {name: True for name, had in marked if had})

    def estimate(self, measurements: Sequence[Measurement]) -> Summary:
        summary = super().estimate(measurements)
        if not all("reference_length" in each.details for each in measurements):
            return summary  # another tool's scores
        rates = [measurement.value for measurement in measurements]
        lengths = [measurement.details["reference_length"] for measurement in measurements]
        pooled_low, pooled_high = pooled_interval(rates, lengths)
        totals = {name: sum(each.details[name] for each in measurements) for name in self._counts}
        totals |= Counter(name for each in measurements for name in _MARKUP if each.details.get(name))
        return replace(
            summary,
            pooled=statistics.fmean(rates, lengths),
            pooled_low=pooled_low,
            pooled_high=pooled_high,
            totals={**totals, "runaway": sum(rate > _RUNAWAY_RATE for rate in rates)},
        )


class WordErrorRate(CharacterErrorRate):
    key = "wer"
    label = "WER"

    def _unit(self, language: str) -> str:
        # Seed-TTS-Eval's "WER" for Mandarin takes each character as a word.
        return "characters" if is_unspaced(language) else "words"


class MixedErrorRate(CharacterErrorRate):
    """For Mandarin with English in it, where CER counts a wrong word once for each of its letters."""

    key = "mer"
    label = "Mixed error rate"
    only_language = "zh"

    def _unit(self, language: str) -> str:
        return "characters and Latin words"

    def _tokens(self, text: str, heard: str, language: str, normaliser: str) -> _Sides:
        from zhconv import convert

        lenient = normaliser == "lenient"
        sides = text, heard if lenient else convert(heard, "zh-cn")
        reference, heard = (plain_words(side, language, lenient=lenient) for side in sides)
        return closest_readings(reference, heard, lambda side: split_tokens(side, language))

    @staticmethod
    def is_worth_it(mandarin: Iterable[str]) -> bool:
        """Whether enough of these texts have Latin words for it to be worth a column."""
        have = [bool(_LATIN_WORD.search(spoken(text))) for text in mandarin]
        return any(have) and 20 * sum(have) >= len(have)


class PinyinErrorRate(CharacterErrorRate):
    key = "pinyin"
    label = "Pinyin error rate"
    only_language = "zh"
    _counts = (*CharacterErrorRate._counts, *KINDS)

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        by_character = super().recipe(language, toolkit)
        return Recipe(
            {**by_character.settings, "pinyin": pinyin_version()},
            f"{by_character.description}; homophones are no error ({pinyin_version()})",
        )

    def _edits(self, reference: list[str], heard: list[str]) -> tuple[Edits, Mapping[str, int]]:
        kinds = count_kinds(reference, heard)
        return without_homophones(count_edits(reference, heard), kinds["homophone"]), kinds
