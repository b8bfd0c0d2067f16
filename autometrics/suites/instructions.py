"""Following instructions about a recording: right by its label, or by a judge where it has a criterion."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from autometrics.errors import InputError, ModelError
from autometrics.judge import TextJudge
from autometrics.reading.layouts.texts import Hints
from autometrics.recipes import Recipe
from autometrics.samples import Failure, Measurement, Outcome
from autometrics.suites.base import Prompt
from autometrics.suites.data import BenchItem, Dataset, warning_of
from autometrics.suites.judged import JudgedSuite
from autometrics.suites.mentions import Vocabulary, stated_answer, words_of
from autometrics.suites.plain import read_plain
from autometrics.text.numerals import spell_numerals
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
_ADD_CHOICES = (
    ". A reply that names other answers beside the right one may pass. List the possible answers in a "
    "'choices' column."
)

# Numbers in a reply are each taken whole: "twenty-two" and "-2" do not say 2.
_UNIT = "(?:one|two|three|four|five|six|seven|eight|nine)"
_TENS = "(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
_TEENS = "(?:ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen)"
_SMALL = rf"(?:{_TENS}(?:[ -]{_UNIT})?|{_TEENS}|{_UNIT}|zero)\b"
_SCALE = r"(?:hundred|thousand|[mb]illion|trillion)\b"
_ENGLISH = (
    rf"\b(?:negative )?(?:\d+(?:[.,]\d+)*|{_SMALL}(?:[ -]{_SCALE}(?:,?[ -]{_SMALL})?)*"
    rf"(?: point(?: (?:{_UNIT}|zero)\b)+)?(?: {_SCALE})?)"
)
_CHINESE = "负?[零一二三四五六七八九十百千万亿]+(?:点[零一二三四五六七八九]+)?"
_AMOUNT = f"(?>{_ENGLISH}|{_CHINESE})"  # one number in `_spelled` text
# After a letter, a digit or a bracket, a dash is a hyphen or a subtraction.
_SIGN = re.compile(r"(?<![a-z\d)\]%-])[-−–－](?=\d)")
_MINUS = re.compile(rf"(?P<subtraction>{_AMOUNT} minus\b)|\bminus(?= {_AMOUNT})")
_WORD = r"(?:[㐀-鿿]|(?<![^\W㐀-鿿])[^\W_㐀-鿿]++)"
_TERM = rf"(?>{_AMOUNT}|{_WORD})"
_OR = (
    r"(?:[\s,.，。(（*\"”]*+(?:\bor\b(?! (?:so|rather|at least)\b)|或(?!许)者?)[\s,*\"“]*+"
    r"(?:(?:maybe|perhaps|possibly|else|an?|the) |可能|是|一[只个条头种位辆])*)"
)
_COMMA = r"[\s,，、;；/]++"
_HEDGES = [
    re.compile(pattern)
    for pattern in (
        # "3 people or 4 people"
        rf"{_AMOUNT} ?(?P<unit>{_WORD}){_OR}{_AMOUNT} ?(?P=unit)",
        # Two numbers side by side can be an answer and its reason: "2, one of them a child".
        rf"{_AMOUNT}(?:{_COMMA}{_AMOUNT}){{2,}}(?:{_OR}{_AMOUNT})*",
        rf"{_AMOUNT}{_COMMA}{_AMOUNT}(?:{_OR}{_AMOUNT})+",
        rf"^\W*+{_AMOUNT}{_COMMA}{_AMOUNT}\W*+$",
        # Only articles or 、 tell a list from a remark, such as "a cat, purring or mewing".
        rf"\ban? {_WORD}(?:, an? {_WORD})++(?:{_OR}{_TERM})+",
        rf"{_WORD}(?:、{_WORD}{{1,4}}?){{1,8}}?(?:{_OR}{_TERM})+",
        rf"{_TERM}(?:{_OR}{_TERM})+",
    )
]
_BETWEEN = re.compile(rf"{_OR}|[,，、;；/]")


class Instructions(JudgedSuite):
    title = "Instruction following"

    def read(self, path: Path, language: str | None, hints: Hints) -> Dataset:
        dataset = read_plain(path, language)
        labels: dict[str, set[str]] = defaultdict(set)
        for item in dataset.items:
            if not (item.question or item.audio):
                raise InputError(f"{path} has no instruction for '{item.key}'. Fill in 'instruction'.")
            if not (item.reference or _is_judged(item)):
                raise InputError(f"{path} has no 'reference' or 'criterion' for '{item.key}'. Fill in one.")
            if not _is_judged(item):
                labels[item.question].update(item.labels)
        alone = []
        for item in dataset.items:
            item.groups["rule"] = "criterion" if _is_judged(item) else "label"
            if not _is_judged(item):
                choices = item.facts.setdefault("choices", _with_opposites(labels[item.question]))
                alone += [item.key] if set(choices) <= set(item.labels) else []
        dataset.warnings += warning_of("Items with no rival label", alone, _ADD_CHOICES)
        return dataset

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
        description = f"{_BY_LABEL}; any criterion by {judge.description}"
        return Recipe({"labels": _LABEL_RULE, **judge.settings}, description)

    def grade(self, items: Sequence[BenchItem], responses: Sequence[str], toolkit: Toolkit) -> list[Outcome]:
        places = [place for place, item in enumerate(items) if _is_judged(item)]
        verdicts: Sequence[Outcome] = []
        if places and (problem := _why_no_judge(toolkit)):
            verdicts = [Failure(problem)] * len(places)
        elif places:
            verdicts = super().grade([items[n] for n in places], [responses[n] for n in places], toolkit)
        judged = dict(zip(places, verdicts, strict=True))
        return [judged.get(n) or _by_label(item, responses[n]) for n, item in enumerate(items)]


def _is_judged(item: BenchItem) -> bool:
    return "criterion" in item.facts


def _with_opposites(labels: set[str]) -> list[str]:
    """`labels` are the answers that one instruction has anywhere in the set."""
    opposites = {_OPPOSITES[label.casefold()] for label in labels if label.casefold() in _OPPOSITES}
    if "不是" in labels:
        opposites -= {"否"}
    return sorted(labels | opposites)


def _why_no_judge(toolkit: Toolkit) -> str:
    try:
        TextJudge(toolkit.options)
    except ModelError as error:
        return str(error)
    return ""


def _by_label(item: BenchItem, response: str) -> Measurement:
    answers = item.labels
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
    answers, language = item.labels, item.language
    labels = [*answers, *item.facts["choices"]]
    phrases = [(_spelled(label, language), label) for label in labels]
    phrases += [(form, label) for words, label in phrases for form in _other_forms(words)]
    text = _spelled(_ARTICLE.sub("", reply) if {"a", "A"} & {*labels} else reply, language)
    # The longest phrase wins, so the "two" in 2.5, -2 or twenty-two is not taken for the label 2.
    numbers = [_spelled(number, language) for number in _NUMBER.findall(reply)]
    # Only where a label is a number, or "a negative one" would hide the label "negative".
    if any(re.search(_AMOUNT, words) for words, _ in phrases):
        numbers += re.findall(_AMOUNT, text)
    phrases += [(number, "") for number in numbers]
    vocabulary = Vocabulary((words, label) for words, label in phrases if words_of(words))
    firm = _without_hedges(text, (words for words, label in phrases if label in answers))
    return list(filter(None, vocabulary.asserted(text))), any(vocabulary.asserted(firm))


def _other_forms(words: str) -> Sequence[str]:
    if len(words) > 2 and words.isascii() and words[-1].isalpha():
        return [f"{words}s", f"{words}es"]
    return _CHINESE_NO if words in _CHINESE_NO else ()


def _spelled(text: str, language: str) -> str:
    """In lower case, with numerals in words and one word for every way of marking a negative."""
    text = text.lower()
    if language in ("zh", "yue"):
        return spell_numerals(_SIGN.sub("负", text), language).replace("零下", "负")
    text = spell_numerals(_SIGN.sub(" negative ", text), language)
    return _MINUS.sub(lambda match: match["subtraction"] or "negative", text)


def _without_hedges(reply: str, answers: Iterable[str]) -> str:
    """The `_spelled` reply less its alternatives, but for those that are all answers or part of one."""
    accepted = {words_of(answer) for answer in answers}

    def unless_accepted(hedge: re.Match[str]) -> str:
        whole = " ".join(words_of(hedge[0]))
        is_quoted = any(f" {whole} " in f" {' '.join(answer)} " for answer in accepted)
        return hedge[0] if is_quoted or set(map(words_of, _BETWEEN.split(hedge[0]))) <= accepted else " _ "

    for pattern in _HEDGES:
        reply = pattern.sub(unless_accepted, reply)
    return reply
