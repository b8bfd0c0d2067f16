"""The second and third phases: spoken replies to stored text, and text to grades, with no study."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from autometrics.asr.base import clips_per_chunk
from autometrics.errors import InputError, ModelError
from autometrics.metrics.base import failure_from
from autometrics.recipes import Recipe, differences
from autometrics.samples import AudioFile, Failure, Outcome, StoredAudio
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
class Transcripts:
    """By item key. `records` are as the log has them, and `made` counts those that are new."""

    records: dict[str, dict[str, Any]] = field(default_factory=dict)
    failures: dict[str, Failure] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    made: int = 0


@dataclass
class ScoredRun:
    """`texts` and `outcomes` are by item key. `recipes` is by language, for the rule and the recogniser."""

    suite: Suite
    dataset: Dataset
    system: str
    texts: dict[str, str]
    outcomes: dict[str, Outcome]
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


def score_responses(
    suite: Suite,
    dataset: Dataset,
    responses: Responses,
    transcripts: Transcripts,
    toolkit: Toolkit,
    *,
    system: str,
    on_progress: Progress = lambda done, total: None,
) -> ScoredRun:
    """A response that is in `transcripts` is scored by what was heard, and any other by its text."""
    texts = {key: each.text for key, each in responses.by_item.items() if key not in transcripts.failures}
    texts |= {key: record["transcript"] for key, record in transcripts.records.items()}
    run = ScoredRun(suite, dataset, system, texts, dict(transcripts.failures), problems=transcripts.problems)
    size = suite.chunk_size(toolkit.options)
    for language in sorted({item.language for item in dataset.items}):
        items = [item for item in dataset.items if item.language == language and item.key in texts]
        if spoken := next((item.key for item in items if item.key in transcripts.records), None):
            run.recipes["asr"][language] = transcripts.records[spoken]["recipe"]
        try:
            run.recipes["rule"][language] = rule_recipe(suite, language, toolkit).as_dict()
            for start in range(0, len(items), size):
                chunk = items[start : start + size]
                grades = suite.grade(chunk, [answer_in(texts[item.key]) for item in chunk], toolkit)
                run.outcomes.update(zip((item.key for item in chunk), grades, strict=True))
                on_progress(len(run.outcomes), len(responses.by_item))
        except ModelError as error:
            run.problems = list(dict.fromkeys([*run.problems, str(error)]))
            run.outcomes |= {item.key: Failure(str(error)) for item in items if item.key not in run.outcomes}
    return run


def rule_recipe(suite: Suite, language: str, toolkit: Toolkit) -> Recipe:
    rule = suite.recipe(language, toolkit)
    return Recipe({"metric": f"bench:{suite.key}", **rule.settings}, rule.description)


def transcribe_replies(
    items: Sequence[BenchItem],
    responses: Responses,
    toolkit: Toolkit,
    *,
    store: bool = True,
    any_recipe: bool = False,
    on_progress: Progress = lambda done, total: None,
) -> Transcripts:
    """Stored ones are kept if their audio is unchanged. With `any_recipe`, so are another recogniser's,
    which lets a machine with no recogniser score what another one transcribed."""
    spoken = {key: AudioFile(each.audio) for key, each in responses.by_item.items() if each.audio}
    log = responses.transcripts
    stored, result = read_log(log) if log else {}, Transcripts()
    for language in sorted({item.language for item in items if item.key in spoken}):
        audios = {
            item.key: spoken[item.key] for item in items if item.key in spoken and item.language == language
        }
        try:
            for record in _records(audios, language, stored, any_recipe, toolkit, result):
                result.records[record["id"]] = record
                if record != stored.get(record["id"]):
                    result.made += 1
                    if log and store:
                        append_record(log, record)
                on_progress(len(result.records) + len(result.failures), len(spoken))
        except ModelError as error:
            result.problems = list(dict.fromkeys([*result.problems, str(error)]))
            result.failures |= {key: Failure(str(error)) for key in audios if key not in result.records}
    return result


def _records(
    audios: dict[str, AudioFile],
    language: str,
    stored: dict[str, dict[str, Any]],
    any_recipe: bool,
    toolkit: Toolkit,
    result: Transcripts,
) -> Iterator[dict[str, Any]]:
    known = {}
    for key, audio in audios.items():
        try:
            record = stored.get(key, {})
            if audio.sha256 == record.get("audio_sha256") and (record.get("whole") or not audio.was_misread):
                known[key] = record
        except InputError as error:
            result.failures[key] = failure_from(error)
    readable = [key for key in audios if key not in result.failures]
    # Transcripts from two recognisers are never mixed in one figure.
    recipes = list({record["recipe"]["id"]: record["recipe"] for record in known.values()}.values())
    if (
        any_recipe
        and len(known) == len(readable)
        and not any(differences(recipes[0], each) for each in recipes)
    ):
        yield from known.values()
        return
    recipe = toolkit.recogniser(language).recipe(language).as_dict()
    known = {key: record for key, record in known.items() if not differences(record["recipe"], recipe)}
    yield from known.values()
    waiting, size = [key for key in readable if key not in known], clips_per_chunk()
    for start in range(0, len(waiting), size):
        keys = waiting[start : start + size]
        for key, heard in zip(keys, hear([audios[key] for key in keys], language, toolkit), strict=True):
            if isinstance(heard, Failure):
                result.failures[key] = heard
                continue
            said = markup_step(toolkit.options.keep_markup)(heard)
            normalised = normalise(said, language, toolkit.options.normaliser, is_transcript=True)
            text = {"transcript": heard, "normalised": normalised}
            yield {"id": key, **text, "audio_sha256": audios[key].sha256, "whole": True, "recipe": recipe}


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
