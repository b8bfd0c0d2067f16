"""Speech recognition: the pooled word error rate, or the character error rate for Chinese."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from autometrics.intervals import Interval
from autometrics.options import Options
from autometrics.reading.layouts.texts import Hints
from autometrics.recipes import Recipe
from autometrics.samples import Failure, Measurement, Outcome
from autometrics.scoring.tables import Cell, Table, number_cell
from autometrics.suites.asr.corpora import read_corpora
from autometrics.suites.base import Extras, Graded, Prompt, Suite
from autometrics.suites.data import BenchItem, Dataset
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
from autometrics.text.markup import answer_in, has_markup, markup_note, markup_step, spoken, with_markup_step
from autometrics.text.pinyin import KINDS, count_kinds, pinyin_version, without_homophones
from autometrics.text.ways_to_read import alternation_readings, closest_readings
from autometrics.toolkit import Toolkit

_COUNTS = ("substitutions", "deletions", "insertions", "reference_length")
_PROMPTS = {
    "en": "Transcribe the audio word for word, in the language spoken. Reply with the transcript alone.",
    "zh": "请逐字转写这段音频，只输出转写的文字。",
}


class _Asr(Suite):
    key = "asr"
    title = "Speech recognition"
    best = 0
    worst = 100
    places = 4
    never_mixed = ("language", "corpus")
    takes_hints = True

    def read(self, path: Path, language: str | None) -> Dataset:
        return read_corpora(path, language)

    def read_with_hints(self, path: Path, language: str | None, hints: Hints) -> Dataset:
        return read_corpora(path, language, hints)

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
        return [
            _compare(item, response, toolkit.options) for item, response in zip(items, responses, strict=True)
        ]

    def metric_name(self, items: Sequence[BenchItem]) -> str:
        names = {"CER" if is_unspaced(item.language) else "WER" for item in items}
        return " and ".join(sorted(names, reverse=True))

    def missing(self, item: BenchItem) -> Measurement:
        length = _least_length(item)
        return _measurement(Edits(0, length, 0, length))

    def perfect(self, item: BenchItem) -> Measurement:
        return _measurement(Edits(0, 0, 0, _least_length(item)))

    def weight(self, graded: Graded) -> float:
        return float(graded.measurement.details["reference_length"])

    def value(self, graded: Sequence[Graded]) -> float:
        return Edits(*(sum(each.measurement.details[name] for each in graded) for name in _COUNTS)).rate

    def interval(self, graded: Sequence[Graded]) -> Interval:
        # An alternation can leave a reference with no words, and so with no rate to resample.
        worded = [each for each in graded if self.weight(each)]
        return super().interval(worded) if worded else (None, None)

    def marked(self, item: BenchItem, response: str, settings: Mapping[str, Any]) -> list[Stretch]:
        said, lenient = markup_step("markup" not in settings), settings.get("normaliser") == "lenient"
        reference, heard = _tokens(item, said(item.reference), said(answer_in(response)), lenient=lenient)
        return align(reference, heard, joiner=" ") if reference else []

    def extras(self, graded: Sequence[Graded]) -> Extras:
        totals: dict[tuple[str, str], dict[str, int]] = {}
        for item, measurement in graded:
            counts = totals.setdefault(
                (item.groups.get("corpus", ""), item.language), dict.fromkeys(_COUNTS, 0)
            )
            for name in _COUNTS:
                counts[name] += measurement.details[name]
        edits, rows = [], []
        for (corpus, language), counts in sorted(totals.items()):
            rate = Edits(**counts).rate
            edits.append({"corpus": corpus, "language": language, "value": rate, **counts})
            rows.append([Cell(corpus), Cell(language), self.cell(rate), *map(number_cell, counts.values())])
        columns = ["Corpus", "Language", "Value", "Substituted", "Deleted", "Inserted", "Reference tokens"]
        fates = {
            side: [found for _, each in graded if (found := each.details.get(f"markup_in_{side}"))]
            for side in ("reference", "response")
        }
        marked = {side: len(found) for side, found in fates.items()}
        kept = any("kept" in found for found in fates.values())
        notes = list(filter(None, [markup_note(marked, kept=kept)]))
        markup = {f"{side}s": count for side, count in marked.items()}
        by_sound = self._by_sound([each for each in graded if each.item.language == "zh"])
        return Extras(
            {"edits": edits, "markup": markup, **by_sound.figures},
            [Table("Edits", "", columns, rows, notes), *by_sound.tables],
        )

    def _by_sound(self, mandarin: Sequence[Graded]) -> Extras:
        by_corpus: dict[str, Counter[str]] = defaultdict(Counter)
        for item, measurement in mandarin:
            counts = {name: measurement.details.get(name, 0) for name in (*_COUNTS, *KINDS)}
            if counts["substitutions"] != sum(counts[kind] for kind in KINDS):
                return Extras()  # graded under a recipe that did not split them
            by_corpus[item.groups.get("corpus", "")].update(counts)
        if not by_corpus:
            return Extras()
        figures, rows = [], []
        for corpus, total in sorted(by_corpus.items()):
            rate = without_homophones(Edits(*(total[name] for name in _COUNTS)), total["homophone"]).rate
            figures.append({"corpus": corpus, "value": rate, **{kind: total[kind] for kind in KINDS}})
            rows.append([Cell(corpus), self.cell(rate), *(number_cell(total[kind]) for kind in KINDS)])
        columns = ["Corpus", "Pinyin error rate", "Homophones", "Wrong tones", "Other syllables"]
        kinds = {kind: sum(total[kind] for total in by_corpus.values()) for kind in KINDS}
        table = Table("Mandarin substitutions", "The pinyin error rate forgives homophones.", columns, rows)
        return Extras({"substitution_kinds": kinds, "pinyin": figures}, [table])


def _tokens(item: BenchItem, reference: str, response: str, *, lenient: bool) -> tuple[list[str], list[str]]:
    clean = partial(plain_words, language=item.language, lenient=lenient)
    said = alternation_readings(reference, clean) if item.facts.get("alternations") else clean(reference)
    return closest_readings(said, clean(response), partial(split_tokens, language=item.language))


def _least_length(item: BenchItem) -> int:
    return len(_tokens(item, spoken(item.reference), "", lenient=False)[0])


def _compare(item: BenchItem, response: str, options: Options) -> Outcome:
    said = markup_step(options.keep_markup)
    reference, heard = _tokens(
        item, said(item.reference), said(response), lenient=options.normaliser == "lenient"
    )
    if not reference and not item.facts.get("alternations"):
        return Failure("The reference has no words to compare the response with.")
    edits = count_edits(reference, heard)
    fate = "kept" if options.keep_markup else "removed"
    sides = {"markup_in_reference": item.reference, "markup_in_response": response}
    marked = {side: fate for side, text in sides.items() if has_markup(text)}
    kinds = count_kinds(reference, heard) if item.language == "zh" else {}
    return Measurement(edits.rate, vars(edits) | kinds | marked)


def _measurement(edits: Edits) -> Measurement:
    return Measurement(edits.rate, asdict(edits))


SUITE = _Asr()
