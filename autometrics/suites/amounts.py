"""Numbers in a reply, each taken whole ("twenty-two" and "-2" do not say 2), and offers of alternatives."""

import re
from collections.abc import Iterable

from autometrics.suites.mentions import words_of
from autometrics.text.numerals import spell_numerals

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
AMOUNT = f"(?>{_ENGLISH}|{_CHINESE})"
"""A pattern for one number in `spelled` text."""

_AMOUNT = re.compile(AMOUNT)
# After a letter, a digit or a bracket, a dash is a hyphen or a subtraction.
_SIGN = re.compile(r"(?<![a-z\d)\]%-])[-−–－](?=\d)")
_MINUS = re.compile(rf"(?P<subtraction>{AMOUNT} minus\b)|\bminus(?= {AMOUNT})")
_WORD = r"(?:[㐀-鿿]|(?<![^\W㐀-鿿])[^\W_㐀-鿿]++)"
_TERM = rf"(?>{AMOUNT}|{_WORD})"
_OR = (
    r"(?:[\s,.，。(（*\"”]*+(?:\bor\b(?! (?:so|rather|at least)\b)|或(?!许)者?)[\s,*\"“]*+"
    r"(?:(?:maybe|perhaps|possibly|else|an?|the) |可能|是|一[只个条头种位辆])*)"
)
_COMMA = r"[\s,，、;；/]++"
_HEDGES = [
    re.compile(pattern)
    for pattern in (
        # "3 people or 4 people"
        rf"{AMOUNT} ?(?P<unit>{_WORD}){_OR}{AMOUNT} ?(?P=unit)",
        # Two numbers side by side can be an answer and its reason: "2, one of them a child".
        rf"{AMOUNT}(?:{_COMMA}{AMOUNT}){{2,}}(?:{_OR}{AMOUNT})*",
        rf"{AMOUNT}{_COMMA}{AMOUNT}(?:{_OR}{AMOUNT})+",
        rf"^\W*+{AMOUNT}{_COMMA}{AMOUNT}\W*+$",
        # Only articles or 、 tell a list from a remark, such as "a cat, purring or mewing".
        rf"\ban? {_WORD}(?:, an? {_WORD})++(?:{_OR}{_TERM})+",
        rf"{_WORD}(?:、{_WORD}{{1,4}}?){{1,8}}?(?:{_OR}{_TERM})+",
        rf"{_TERM}(?:{_OR}{_TERM})+",
    )
]
_BETWEEN = re.compile(rf"{_OR}|[,，、;；/]")


def spelled(text: str, language: str) -> str:
    """In lower case, with numerals in words and one word for every way of marking a negative."""
    text = text.lower()
    if language in ("zh", "yue"):
        return spell_numerals(_SIGN.sub("负", text), language).replace("零下", "负")
    text = spell_numerals(_SIGN.sub(" negative ", text), language)
    return _MINUS.sub(lambda match: match["subtraction"] or "negative", text)


def amounts_in(text: str) -> list[str]:
    """`text` is `spelled`."""
    return _AMOUNT.findall(text)


def without_hedges(reply: str, answers: Iterable[str]) -> str:
    """The `spelled` reply less its alternatives, but for those that are all answers or part of one."""
    accepted = {words_of(answer) for answer in answers}

    def unless_accepted(hedge: re.Match[str]) -> str:
        whole = " ".join(words_of(hedge[0]))
        is_quoted = any(f" {whole} " in f" {' '.join(answer)} " for answer in accepted)
        return hedge[0] if is_quoted or set(map(words_of, _BETWEEN.split(hedge[0]))) <= accepted else " _ "

    for pattern in _HEDGES:
        reply = pattern.sub(unless_accepted, reply)
    return reply
