"""Numbers in a reply, each taken whole: "twenty-two" and "-2" do not say 2."""

import re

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
