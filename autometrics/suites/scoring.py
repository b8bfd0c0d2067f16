"""The second and third phases: spoken replies to text, and text to grades, in a run's folder or a study."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from autometrics.asr.base import clips_per_chunk
from autometrics.errors import InputError, ModelError
from autometrics.metrics.base import BatchedMetric, failure_from
from autometrics.ordering import group_values
from autometrics.recipes import Recipe, differences
from autometrics.samples import AudioFile, Failure, Outcome, Sample, StoredAudio, with_details
from autometrics.storing import append_record, read_log
from autometrics.suites.base import Suite
from autometrics.suites.data import BenchItem, Dataset
from autometrics.suites.responses import Responses
from autometrics.text.edits import normalise
from autometrics.text.markup import answer_in, markup_step
from autometrics.toolkit import Toolkit

# Told how many are done, out of how many.
Progress = Callable[[int, int], object]


@dataclass
class ScoredRun:
    """`texts` and `outcomes` are by item key. `recipes` is by language, for the rule and the recogniser."""

    suite: Suite
    dataset: Dataset
    system: str
    texts: dict[str, str] = field(default_factory=dict)
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    recipes: dict[str, dict[str, Any]] = field(default_factory=lambda: {"rule": {}, "asr": {}})
    problems: list[str] = field(default_factory=list)

    def outcome_of(self, item: BenchItem) -> Outcome:
        return self.outcomes.get(item.key) or self.suite.missing(item)

    @property
    def failures(self) -> dict[str, str]:
        return {key: each.reason for key, each in self.outcomes.items() if isinstance(each, Failure)}

    @property
    def is_whole(self) -> bool:
        return len(self.outcomes) == len(self.dataset.items) and not self.failures


class Scorer:
    """Fills in a run from its responses. Call `transcribe` if any is spoken, and then `grade`."""

    def __init__(self, run: ScoredRun, responses: Responses, toolkit: Toolkit) -> None:
        self.run, self._responses, self._toolkit = run, responses, toolkit
        self._spoken = {key: AudioFile(each.audio) for key, each in responses.by_item.items() if each.audio}
        self._stored = read_log(responses.transcripts) if responses.transcripts else {}
        run.texts = {key: each.text for key, each in responses.by_item.items() if not each.audio}

    def transcribe(self, on_progress: Progress, *, store: bool = True, any_recipe: bool = False) -> int:
        """Gives the number that are new, as stored ones are kept if their audio is unchanged. With
        `any_recipe`, so are another recogniser's, which lets a machine with no recogniser score them."""
        run, log, made = self.run, self._responses.transcripts, 0
        spoken = ((item.language, item.key) for item in run.dataset.items if item.key in self._spoken)
        for language, keys in sorted(group_values(spoken).items()):
            try:
                for record in self._records(keys, language, any_recipe):
                    run.texts[record["id"]] = record["transcript"]
                    run.recipes["asr"].setdefault(language, record["recipe"])
                    if record != self._stored.get(record["id"]):
                        made += 1
                        if log and store:
                            append_record(log, record)
                    on_progress(len(run.texts) + len(run.outcomes), len(self._responses.by_item))
            except ModelError as error:
                self._give_up([key for key in keys if key not in run.texts], error)
        return made

    def grade(self, on_progress: Progress) -> None:
        run, metric = self.run, SuiteMetric(self.run.suite, spoken=False)
        size = metric.chunk_size(self._toolkit)
        for language in sorted({item.language for item in run.dataset.items}):
            items = [one for one in run.dataset.items if one.language == language and one.key in run.texts]
            try:
                run.recipes["rule"][language] = metric.recipe(language, self._toolkit).as_dict()
                for start in range(0, len(items), size):
                    chunk = items[start : start + size]
                    answers = [answer_in(run.texts[item.key]) for item in chunk]
                    grades = run.suite.grade(chunk, answers, self._toolkit)
                    run.outcomes.update(zip((item.key for item in chunk), grades, strict=True))
                    on_progress(len(run.outcomes), len(self._responses.by_item))
            except ModelError as error:
                self._give_up([item.key for item in items if item.key not in run.outcomes], error)

    def _give_up(self, keys: list[str], error: ModelError) -> None:
        self.run.problems = list(dict.fromkeys([*self.run.problems, str(error)]))
        self.run.outcomes |= dict.fromkeys(keys, Failure(str(error)))

    def _records(self, keys: list[str], language: str, any_recipe: bool) -> Iterator[dict[str, Any]]:
        """As the log has them. An item that gets none gets a failure."""
        toolkit, audios, failures, known = self._toolkit, self._spoken, self.run.outcomes, {}
        for key in keys:
            record, audio = self._stored.get(key, {}), audios[key]
            try:
                is_same = audio.sha256 == record.get("audio_sha256")
                if is_same and (record.get("whole") or not audio.was_misread):
                    known[key] = record
            except InputError as error:
                failures[key] = failure_from(error)
        readable = [key for key in keys if key not in failures]
        # Transcripts from two recognisers are never mixed in one figure.
        recipes = list({record["recipe"]["id"]: record["recipe"] for record in known.values()}.values())
        is_mixed = any(differences(recipes[0], each) for each in recipes)
        if any_recipe and len(known) == len(readable) and not is_mixed:
            yield from known.values()
            return
        recipe = toolkit.recogniser(language).recipe(language).as_dict()
        known = {key: record for key, record in known.items() if not differences(record["recipe"], recipe)}
        yield from known.values()
        waiting, size = [key for key in readable if key not in known], clips_per_chunk()
        for start in range(0, len(waiting), size):
            chunk = waiting[start : start + size]
            for key, heard in zip(chunk, _hear([audios[k] for k in chunk], language, toolkit), strict=True):
                if isinstance(heard, Failure):
                    failures[key] = heard
                    continue
                said = markup_step(toolkit.options.keep_markup)(heard)
                normalised = normalise(said, language, toolkit.options.normaliser, is_transcript=True)
                text = {"transcript": heard, "normalised": normalised}
                yield {"id": key, **text, "audio_sha256": audios[key].sha256, "whole": True, "recipe": recipe}


def _hear(audios: Sequence[AudioFile | StoredAudio], language: str, toolkit: Toolkit) -> list[str | Failure]:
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


class SuiteMetric(BatchedMetric):
    """A suite's rule as a metric, so that a study's workers score it as they score any other."""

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
        rule = self.suite.recipe(language, toolkit)
        settings, description = {"metric": self.key, **rule.settings}, rule.description
        if self.spoken:
            asr = toolkit.recogniser(language).recipe(language)
            settings["asr"] = dict(asr.settings)
            description += f"; speech transcribed by {asr.description}"
        return Recipe(settings, description)

    def chunk_size(self, toolkit: Toolkit) -> int:
        if self.suite.uses_judge:
            # A chunk ends by waiting for its slowest request, so it holds several rounds of them.
            return 4 * toolkit.options.judge_concurrency
        return clips_per_chunk() if self.spoken else 256

    def inputs(self, sample: Sample) -> Sequence[str]:
        return ()

    def measure_all(self, samples: Sequence[Sample], toolkit: Toolkit) -> list[Outcome]:
        heard: dict[int, str | Failure] = {}
        for language in {sample.language for sample in samples} if self.spoken else ():
            audios = {n: s.audio for n, s in enumerate(samples) if s.audio and s.language == language}
            heard.update(zip(audios, _hear(list(audios.values()), language, toolkit), strict=True))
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
