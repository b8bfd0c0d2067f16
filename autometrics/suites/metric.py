"""A suite's rule as a metric, so that the command and the workers score it as they score any other."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from autometrics.asr.base import clips_per_chunk
from autometrics.metrics.base import BatchedMetric, Metric, failure_from
from autometrics.recipes import Recipe, fingerprint
from autometrics.samples import AudioFile, Failure, Outcome, Sample, StoredAudio
from autometrics.suites.base import Suite
from autometrics.suites.data import BenchItem
from autometrics.text.markup import answer_in
from autometrics.toolkit import Toolkit

_RULE_CHUNK = 256
_JUDGE_ROUNDS = 4


def suite_metric(suite: Suite, *, spoken: bool) -> Metric:
    """With `spoken`, the recogniser is part of the recipe, and a response's audio wins over its text."""
    facts = {
        "suite": suite,
        "spoken": spoken,
        "key": f"bench:{suite.key}",
        "label": suite.title,
        "stage": f"bench:{suite.key}",
        "lower_is_better": suite.best < suite.worst,
        "calls_api": suite.uses_judge,
        "worth_caching": spoken or suite.uses_judge,
    }
    metric: Metric = type("SuiteMetric", (_SuiteMetric,), facts)()
    return metric


def sample_for(item: BenchItem, reply: str) -> Sample:
    return Sample(
        language=item.language,
        question=item.question,
        reference=item.reference,
        facts=item.facts,
        reply=reply,
    )


def hear(audios: Sequence[AudioFile | StoredAudio], language: str, toolkit: Toolkit) -> list[str | Failure]:
    """Transcripts of spoken replies. Silence is an empty one, because recognisers invent words for it."""
    heard: list[str | Failure] = []
    for audio, transcript in zip(audios, toolkit.transcripts(audios, language), strict=True):
        try:
            if isinstance(transcript, Exception):
                raise transcript
            heard.append("" if audio.load().is_silent else transcript)
        except Exception as error:  # whatever one file does to a model, the others are still heard
            heard.append(failure_from(error))
    return heard


class _SuiteMetric(BatchedMetric):
    suite: ClassVar[Suite]
    spoken: ClassVar[bool]

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        rule = self.suite.recipe(language, toolkit)
        settings = {"metric": self.key, **rule.settings}
        if not self.spoken:
            return Recipe(settings, rule.description)
        asr = toolkit.recogniser(language).recipe(language)
        description = f"{rule.description}; speech transcribed by {asr.description}"
        return Recipe({**settings, "asr": dict(asr.settings)}, description)

    def chunk_size(self, toolkit: Toolkit) -> int:
        if self.suite.uses_judge:
            return _JUDGE_ROUNDS * toolkit.options.judge_concurrency
        return clips_per_chunk() if self.spoken else _RULE_CHUNK

    def inputs(self, sample: Sample) -> Sequence[str]:
        response = sample.audio.sha256 if self.spoken and sample.audio else answer_in(sample.reply)
        return [fingerprint(sample.language, sample.question, sample.reference, dict(sample.facts)), response]

    def measure_all(self, samples: Sequence[Sample], toolkit: Toolkit) -> list[Outcome]:
        heard: dict[int, str | Failure] = {}
        for language in {sample.language for sample in samples} if self.spoken else ():
            audios = {n: s.audio for n, s in enumerate(samples) if s.audio and s.language == language}
            heard.update(zip(audios, hear(list(audios.values()), language, toolkit), strict=True))
        responses = {n: heard.get(n, answer_in(sample.reply)) for n, sample in enumerate(samples)}
        texts = {n: response for n, response in responses.items() if isinstance(response, str)}
        items = [
            BenchItem(key="", language=s.language, question=s.question, reference=s.reference, facts=s.facts)
            for s in (samples[n] for n in texts)
        ]
        outcomes = {n: response for n, response in responses.items() if isinstance(response, Failure)}
        grades = self.suite.grade(items, list(texts.values()), toolkit) if texts else []
        graded = {
            n: replace(grade, details={"transcript": texts[n], **grade.details}) if n in heard else grade
            for n, grade in zip(texts, grades, strict=True)
        }
        return [graded.get(n) or outcomes[n] for n in range(len(samples))]
