"""Following instructions about a recording: right by its label, or by a judge where it has a criterion."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from autometrics.errors import InputError, ModelError
from autometrics.judge import read_choices
from autometrics.recipes import Recipe
from autometrics.samples import Failure, Measurement, Outcome
from autometrics.suites.amounts import amounts_in, spelled, without_hedges
from autometrics.suites.base import Prompt
from autometrics.suites.data import BenchItem, Dataset
from autometrics.suites.judged import JudgedSuite
from autometrics.suites.mentions import Vocabulary, stated_answer, words_of
from autometrics.suites.plain import labels_of, read_plain
from autometrics.toolkit import Toolkit

# Part of the recipe: raise it with any change to how labels are matched.
_LABEL_RULE = 2
_BY_LABEL = f"a label is right if the reply asserts it and no rival (rule v{_LABEL_RULE})"
_OPPOSITES = {"yes": "no", "no": "yes", "true": "false", "false": "true", "是": "否", "否": "是"}
_CHINESE_NO = ("否", "不是")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
# "a dog", and "A dog" at the start of a sentence; but not "A is right" or "A or B".
_ARTICLE = re.compile(r"(?:\ba|(?:^|(?<=[.!?:)] ))A)(?= (?!(?:is|or|and|because|since|seems|fits)\b)[a-z])")
_SYSTEM = "Listen to the recording, and do as the instruction says."


class _Instructions(JudgedSuite):
    key = "instructions"
    title = "Instruction following"
    rubric_names = ("instructions",)

    def read(self, path: Path, language: str | None) -> Dataset:
        dataset = read_plain(path, language)
        labels: dict[str, set[str]] = defaultdict(set)
        for item in dataset.items:
            if not (item.question or item.audio):
                raise InputError(f"{path} has no instruction for '{item.key}'. Fill in 'instruction'.")
            if not (item.reference or _is_judged(item)):
                raise InputError(f"{path} has no 'reference' or 'criterion' for '{item.key}'. Fill in one.")
            if not _is_judged(item):
                labels[item.question].update(labels_of(item))
        items = [_completed(item, labels[item.question]) for item in dataset.items]
        return replace(dataset, items=items, warnings=[*dataset.warnings, *_rivalry_warnings(items)])

    def needs_judge(self, items: Sequence[BenchItem]) -> bool:
        return any(map(_is_judged, items))

    def prompt(self, item: BenchItem) -> Prompt:
        return Prompt(_SYSTEM, "" if item.audio and item.facts.get("spoken") else item.question)

    def context(self, item: BenchItem) -> Mapping[str, str]:
        criterion = item.facts.get("criterion", "")
        return {"instruction": item.question, "criterion": criterion, "reference": item.reference}

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        if _why_no_judge(toolkit):
            return Recipe({"labels": _LABEL_RULE}, f"{_BY_LABEL}; no judge")
        judge = super().recipe(language, toolkit)
        return Recipe(
            {"labels": _LABEL_RULE, **judge.settings}, f"{_BY_LABEL}; any criterion by {judge.description}"
        )

    def grade(self, items: Sequence[BenchItem], responses: Sequence[str], toolkit: Toolkit) -> list[Outcome]:
        places = [place for place, item in enumerate(items) if _is_judged(item)]
        verdicts: Sequence[Outcome]
        if not places:
            verdicts = []
        elif problem := _why_no_judge(toolkit):
            verdicts = [Failure(problem)] * len(places)
        else:
            verdicts = super().grade([items[n] for n in places], [responses[n] for n in places], toolkit)
        judged = dict(zip(places, verdicts, strict=True))
        return [judged.get(n) or _by_label(item, responses[n]) for n, item in enumerate(items)]


def _is_judged(item: BenchItem) -> bool:
    return "criterion" in item.facts


def _completed(item: BenchItem, labels: set[str]) -> BenchItem:
    """`labels` are the answers that the same instruction has anywhere in the set."""
    item = replace(item, groups={**item.groups, "rule": "criterion" if _is_judged(item) else "label"})
    if _is_judged(item) or "choices" in item.facts:
        return item
    opposites = {_OPPOSITES[label.casefold()] for label in labels if label.casefold() in _OPPOSITES}
    if "不是" in labels:
        opposites -= {"否"}
    return replace(item, facts={**item.facts, "choices": sorted(labels | opposites)})


def _rivalry_warnings(items: Sequence[BenchItem]) -> list[str]:
    alone = [i.key for i in items if not _is_judged(i) and set(i.facts["choices"]) <= set(labels_of(i))]
    warning = (
        f"Items with no rival label ({len(alone):,}): {', '.join(alone[:3])}. A reply that names other "
        "answers beside the right one may pass. List the possible answers in a 'choices' column."
    )
    return [warning] if alone else []


def _why_no_judge(toolkit: Toolkit) -> str:
    try:
        read_choices(toolkit.options)
    except ModelError as error:
        return str(error)
    return ""


def _by_label(item: BenchItem, response: str) -> Measurement:
    answers = labels_of(item)
    said = stated_answer(response) or response
    asserted, is_firm = ([said.strip()], True) if said.strip() in answers else _asserted(said, item)
    is_unrivalled = bool(asserted) and set(asserted) <= set(answers)
    reason = f"The reply says {' and '.join(asserted)}." if asserted else "The reply asserts no label."
    if is_unrivalled and not is_firm:
        reason = f"The reply offers {' and '.join(asserted)} only among alternatives."
    right = is_unrivalled and is_firm
    return Measurement(float(right), {"verdict": "yes" if right else "no", "reason": reason})


def _asserted(reply: str, item: BenchItem) -> tuple[list[str], bool]:
    """The labels that the reply asserts, and whether any is more than one of several alternatives."""
    answers, language = labels_of(item), item.language
    labels = [*answers, *item.facts["choices"]]
    phrases = [(spelled(label, language), label) for label in labels]
    phrases += [(form, label) for words, label in phrases for form in _other_forms(words)]
    text = spelled(_ARTICLE.sub("", reply) if {"a", "A"} & {*labels} else reply, language)
    # The longest phrase wins, so the "two" in 2.5, -2 or twenty-two is not taken for the label 2.
    numbers = [spelled(number, language) for number in _NUMBER.findall(reply)]
    if any(amounts_in(words) for words, _ in phrases):  # or "a negative one" would hide the label "negative"
        numbers += amounts_in(text)
    phrases += [(number, "") for number in numbers]
    vocabulary = Vocabulary((words, label) for words, label in phrases if words_of(words))
    firm = without_hedges(text, (words for words, label in phrases if label in answers))
    return list(filter(None, vocabulary.asserted(text))), any(vocabulary.asserted(firm))


def _other_forms(words: str) -> Sequence[str]:
    if len(words) > 2 and words.isascii() and words[-1].isalpha():
        return [f"{words}s", f"{words}es"]
    return _CHINESE_NO if words in _CHINESE_NO else ()


SUITE = _Instructions()
