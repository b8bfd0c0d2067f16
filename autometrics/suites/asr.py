"""Speech recognition: the pooled word error rate, or the character error rate for Chinese."""

from collections.abc import Mapping, Sequence
from typing import Any

from autometrics.options import Options
from autometrics.recipes import Recipe
from autometrics.samples import Failure, Measurement, Outcome
from autometrics.suites.base import Prompt, Suite
from autometrics.suites.corpora import read_corpora
from autometrics.suites.data import BenchItem
from autometrics.text.edits import (
    Edits,
    Stretch,
    align,
    count_edits,
    is_unspaced,
    normaliser_version,
    plain_words,
    split_tokens,
)
from autometrics.text.markup import answer_in, markup_step, spoken, with_markup_step
from autometrics.text.pinyin import count_kinds, pinyin_version
from autometrics.text.ways_to_read import alternation_readings, closest_readings
from autometrics.toolkit import Toolkit

_PROMPTS = {
    "en": "Transcribe the audio word for word, in the language spoken. Reply with the transcript alone.",
    "zh": "请逐字转写这段音频，只输出转写的文字。",
}


class Asr(Suite):
    title = "Speech recognition"
    best = 0
    worst = 100
    places = 4
    is_pooled = True
    takes_hints = True
    read = staticmethod(read_corpora)

    def prompt(self, item: BenchItem) -> Prompt:
        return Prompt(text=item.question or _PROMPTS.get(item.language, _PROMPTS["en"]))

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        lenient = toolkit.options.normaliser == "lenient"
        unit = "characters and Latin words" if is_unspaced(language) else "words"
        cleaning = "the lenient normaliser" if lenient else "case and punctuation removed"
        settings = {"rule": 1, "normaliser": "lenient" if lenient else "case and punctuation", "tokens": unit}
        settings |= normaliser_version(toolkit.options.normaliser, language)
        if language == "zh":
            settings["pinyin"] = pinyin_version()
        recipe = Recipe(settings, f"errors pooled over {unit}, with {cleaning}")
        return with_markup_step(recipe, toolkit.options.keep_markup)

    def grade(self, items: Sequence[BenchItem], responses: Sequence[str], toolkit: Toolkit) -> list[Outcome]:
        return [_compare(item, said, toolkit.options) for item, said in zip(items, responses, strict=True)]

    def metric_name(self, items: Sequence[BenchItem]) -> str:
        names = {"CER" if is_unspaced(code) else "WER" for code in {item.language for item in items}}
        return " and ".join(sorted(names, reverse=True))

    def missing(self, item: BenchItem) -> Measurement:
        length = _least_length(item)
        return _measurement(Edits(0, length, 0, length))

    def perfect(self, item: BenchItem) -> Measurement:
        return _measurement(Edits(0, 0, 0, _least_length(item)))

    def marked(self, item: BenchItem, response: str, settings: Mapping[str, Any]) -> list[Stretch]:
        said, lenient = markup_step("markup" not in settings), settings.get("normaliser") == "lenient"
        reference, heard = _tokens(item, said(item.reference), said(answer_in(response)), lenient=lenient)
        return align(reference, heard, joiner=" ") if reference else []


def _tokens(item: BenchItem, reference: str, response: str, *, lenient: bool) -> tuple[list[str], list[str]]:
    def clean(text: str) -> str:
        return plain_words(text, item.language, lenient=lenient)

    said = alternation_readings(reference, clean) if item.facts.get("alternations") else clean(reference)
    return closest_readings(said, clean(response), lambda text: split_tokens(text, item.language))


def _least_length(item: BenchItem) -> int:
    return len(_tokens(item, spoken(item.reference), "", lenient=False)[0])


def _compare(item: BenchItem, response: str, options: Options) -> Outcome:
    written = item.reference, response
    bare = spoken(item.reference), spoken(response)
    compared = written if options.keep_markup else bare
    reference, heard = _tokens(item, *compared, lenient=options.normaliser == "lenient")
    if not reference and not item.facts.get("alternations"):
        return Failure("The reference has no words to compare the response with.")
    more: dict[str, Any] = dict(count_kinds(reference, heard)) if item.language == "zh" else {}
    for side, text, said in zip(("reference", "response"), written, bare, strict=True):
        if said != text:
            more[f"markup_in_{side}"] = "kept" if options.keep_markup else "removed"
    return _measurement(count_edits(reference, heard), **more)


def _measurement(edits: Edits, **more: object) -> Measurement:
    return Measurement(edits.rate, vars(edits) | more)
