"""A suite's rule as a metric, so that a study's workers score it as they score any other."""

from collections.abc import Sequence
from typing import Any

from autometrics.asr.base import clips_per_chunk
from autometrics.metrics.base import BatchedMetric
from autometrics.recipes import Recipe
from autometrics.samples import Failure, Outcome, Sample, with_details
from autometrics.suites.base import Suite
from autometrics.suites.data import BenchItem
from autometrics.suites.scoring import hear, rule_recipe
from autometrics.text.markup import answer_in
from autometrics.toolkit import Toolkit


class SuiteMetric(BatchedMetric):
    # What is costly, a transcript or a judge's reply, is cached by itself.
    worth_caching = False

    def __init__(self, suite: Suite, *, spoken: bool) -> None:
        """With `spoken`, the recogniser is part of the recipe, and a response's audio wins over its text."""
        self.suite, self.spoken = suite, spoken
        self.key = self.stage = f"bench:{suite.key}"
        self.label = suite.title
        self.lower_is_better = suite.best < suite.worst
        self.calls_api = suite.uses_judge
        self.option_parts = ["normaliser", "markup", *["judge"] * suite.uses_judge]

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        rule = rule_recipe(self.suite, language, toolkit)
        if not self.spoken:
            return rule
        asr = toolkit.recogniser(language).recipe(language)
        description = f"{rule.description}; speech transcribed by {asr.description}"
        return Recipe({**rule.settings, "asr": dict(asr.settings)}, description)

    def chunk_size(self, toolkit: Toolkit) -> int:
        waits_on_recogniser = self.spoken and not self.suite.uses_judge
        return clips_per_chunk() if waits_on_recogniser else self.suite.chunk_size(toolkit.options)

    def inputs(self, sample: Sample) -> Sequence[str]:
        return ()

    def measure_all(self, samples: Sequence[Sample], toolkit: Toolkit) -> list[Outcome]:
        heard: dict[int, str | Failure] = {}
        for language in {sample.language for sample in samples} if self.spoken else ():
            audios = {n: s.audio for n, s in enumerate(samples) if s.audio and s.language == language}
            heard.update(zip(audios, hear(list(audios.values()), language, toolkit), strict=True))
        responses = {n: heard.get(n, answer_in(sample.reply)) for n, sample in enumerate(samples)}
        texts = {n: response for n, response in responses.items() if isinstance(response, str)}
        outcomes: dict[int, Outcome] = {n: each for n, each in heard.items() if isinstance(each, Failure)}
        grades = self.suite.grade([bench_item(samples[n]) for n in texts], list(texts.values()), toolkit)
        for n, grade in zip(texts, grades, strict=True):
            outcomes[n] = with_details(grade, {"transcript": texts[n]}) if n in heard else grade
        return [outcomes[n] for n in range(len(samples))]


def bench_item(of: Any, key: str = "", file_name: str = "") -> BenchItem:
    """From a study's item, or from the Sample of one of its outputs."""
    return BenchItem(
        key=key,
        language=of.language,
        question=of.question,
        reference=of.reference,
        facts=dict(of.facts),
        groups=dict(tag.split("=", 1) for tag in of.tags if "=" in tag),
        file_name=file_name,
    )
