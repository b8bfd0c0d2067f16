"""Finding where a reply offers several alternatives, whether or not the others are known labels."""

import re
from collections.abc import Iterable

from autometrics.suites.amounts import AMOUNT
from autometrics.suites.mentions import words_of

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
