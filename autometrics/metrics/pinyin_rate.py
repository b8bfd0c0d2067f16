"""Mandarin's character error rate, less the substitutions that sound the same."""

from collections.abc import Sequence
from dataclasses import asdict, fields, replace

from autometrics.metrics.base import Summary
from autometrics.metrics.error_rates import CharacterErrorRate
from autometrics.options import Options
from autometrics.recipes import Recipe
from autometrics.samples import Measurement, Outcome, Sample
from autometrics.text.edits import Edits, tokens_to_compare
from autometrics.text.markup import markup_step
from autometrics.text.pinyin import KINDS, count_kinds, pinyin_version, without_homophones
from autometrics.toolkit import Toolkit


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

    def measure(self, sample: Sample, toolkit: Toolkit) -> Measurement:
        return _by_sound(super().measure(sample, toolkit), sample, toolkit.options)

    def measure_all(self, samples: Sequence[Sample], toolkit: Toolkit) -> list[Outcome]:
        return [
            _by_sound(outcome, sample, toolkit.options) if isinstance(outcome, Measurement) else outcome
            for sample, outcome in zip(samples, super().measure_all(samples, toolkit), strict=True)
        ]

    def estimate(self, measurements: Sequence[Measurement]) -> Summary:
        summary = super().estimate(measurements)
        kinds = {kind: sum(each.details[kind] for each in measurements) for kind in KINDS}
        return replace(summary, totals=summary.totals | kinds)


def _by_sound(by_character: Measurement, sample: Sample, options: Options) -> Measurement:
    details, said = by_character.details, markup_step(options.keep_markup)
    texts = said(sample.text), said(details["transcript"])
    kinds = count_kinds(*tokens_to_compare(*texts, sample.language, options.normaliser, words=False))
    edits = without_homophones(Edits(*(details[each.name] for each in fields(Edits))), kinds["homophone"])
    return Measurement(edits.rate, {**details, **asdict(edits), **kinds, "runaway": edits.rate > 100})
