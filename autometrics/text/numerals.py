"""Spelling numbers out as they are spoken, so that "3" and "three" compare equal."""

import re

from autometrics.text.chinese import LONGEST_AMOUNT, chinese_readings
from autometrics.text.ways_to_read import either, usual_reading, without_marks

_THOUSANDS = r"\d{1,3}(?:,\d{3})+(?!\d)"
_ENGLISH_NUMBER = re.compile(
    rf"(?P<currency>[$£€])?(?P<whole>{_THOUSANDS}|\d+)(?:\.(?P<decimals>\d+))?"
    r"(?:(?P<suffix>st|nd|rd|th|'?s)\b|(?P<scale> (?:thousand|[mb]illion|trillion))\b)?",
    re.ASCII,
)
_TIME_OF_DAY = re.compile(r"(?<=\d) ?([ap])\.? ?m\b")
_ON_THE_HOUR = "o'clock"
_CURRENCIES = {"$": "dollar", "£": "pound", "€": "euro"}
_AND_WITHIN_A_NUMBER = re.compile(
    r"(hundred|thousand|illion),? and (?=(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    r"|first|second|third|fifth|ninth|twelfth|(?:twen|thir|for|four|fif|six|seven|eigh|nine)t(?:een|y|ie))"
    r"(?:th|h)?\b)"
)

_DASH_BEFORE_NUMBER = re.compile(r"[-−‐‒–—](?= ?[$£€]?\.?\d)")
# How a minus sign is read, where "minus" is not the only way.
_MINUS = {
    "ar": "سالب ناقص",
    "bg": "минус",
    "ca": "menys",
    "cs": "mínus minus",
    "el": "μείον πλην",
    "en": "minus negative",
    "es": "menos",
    "fa": "منفی منهای",
    "fi": "miinus",
    "fr": "moins",
    "he": "מינוס",
    "hi": "माइनस ऋण",
    "hu": "mínusz",
    "it": "meno",
    "ja": "マイナス 氷点下 零下",
    "ko": "마이너스 영하",
    "nl": "min minus",
    "pt": "menos",
    "ru": "минус",
    "th": "ลบ ติดลบ",
    "tr": "eksi",
    "uk": "мінус",
    "vi": "âm trừ",
}
_LETTER_BEFORE_A_HYPHEN = r"[^\W\u0e00-\u0eff\u2e80-\u9fff]"


def spell_numerals(text: str, language: str) -> str:
    """Takes lower-case text. Languages other than English and Chinese are left as they are."""
    if language not in ("en", "zh", "yue"):
        return text
    return usual_reading(number_readings(without_marks(text), language))


def number_readings(text: str, language: str) -> str:
    """Lower-case text with each numeral replaced by the ways of reading it."""
    if language in ("zh", "yue"):
        return chinese_readings(re.sub(_THOUSANDS, lambda match: match[0].replace(",", ""), text))
    text = re.sub(r"([$£€])([-−–])(?=\d)", r"\2\1", text)
    text = _DASH_BEFORE_NUMBER.sub(lambda dash: _dash(dash, language), text)
    if language == "en":
        return _spell_english(text)
    # Where words have spaces between them, a number with an ending is another word.
    edge = r"[\da-z]" if language in ("ja", "th") else r"[\w']"
    whole = rf"(?<!{edge})(?<!\d[.,])(?:0|[1-9]\d{{0,{LONGEST_AMOUNT - 1}}})(?!{edge}|[.,]\d)"
    return re.sub(whole, lambda number: _digits_or_words(number[0], language), text)


def _dash(match: re.Match[str], language: str) -> str:
    """A minus sign must be read. A dash that may only join or part two things need not be."""
    before, after = match.string[max(match.start() - 2, 0) : match.start()], match.string[match.end() :][:20]
    minus = _MINUS.get(language, "minus").casefold().split()
    to = ["to", "through"] if language == "en" else []
    if match[0] == "−" or (re.search(r"\d ?\Z", before) and re.match(r" ?[\d.]+ ?=", after)):
        readings = minus
    elif re.search(r"[\d%°]\Z", before):
        readings = ["", *to]
    elif re.search(r"\d \Z", before):
        readings = ["", *to, *minus] if after[0] == " " else [*minus, *to]
    elif re.search(rf"(?:{_LETTER_BEFORE_A_HYPHEN}|[-–—.)\u0900-\u0dff])\Z", before):
        return " "
    else:
        readings = ["", *minus] if match[0] == "—" or after[0] == " " else minus
    return f" {either(*readings)} "


def _digits_or_words(digits: str, language: str) -> str:
    from num2words import CONVERTER_CLASSES, num2words

    if language not in CONVERTER_CLASSES or language == "am":  # its Amharic never returns on some numbers
        return digits
    try:
        return either(digits, num2words(int(digits), lang=language).casefold())
    except (ArithmeticError, LookupError, NotImplementedError, TypeError):
        return digits


def _spell_english(text: str) -> str:
    text = _TIME_OF_DAY.sub(lambda half: f" {either(f'{half[1]}m', f'{half[1]} m')} ", text)
    text = re.sub(r"(?<=\d):00\b", f" {either('', _ON_THE_HOUR)} ", text)
    text = re.sub(r"(?<=\d):0(?=\d\b)", " oh ", text)
    text = re.sub(r"(?<=\d) ?°([cf]\b)?", _degrees, text)
    text = _ENGLISH_NUMBER.sub(_english_number, text).replace("%", " percent ")
    text = re.sub(r"\bper cent\b", "percent", " ".join(text.split()))
    text = re.sub(r"\ba (?=(?:hundred|thousand|[mb]illion)\b)", "one ", text)
    return _AND_WITHIN_A_NUMBER.sub(r"\1 ", text)


def _degrees(match: re.Match[str]) -> str:
    scale = {"c": "celsius", "f": "fahrenheit"}.get(match[1])
    return f" {either('degrees', 'degree', '')} {either(scale, match[1], '') if scale else ''} "


def _english_number(match: re.Match[str]) -> str:
    written, decimals, suffix = match["whole"], match["decimals"], match["suffix"] or ""
    digits = written.replace(",", "")
    longest = 15 if "," in written else LONGEST_AMOUNT
    if len(digits) > longest or (len(digits) > 1 and digits.startswith("0")):
        words = _as_code(digits)
    elif suffix in ("st", "nd", "rd", "th"):
        words = _english(digits, "ordinal")
    else:
        is_year = match[0].removesuffix(suffix) == digits and 1100 <= int(digits) < 2100
        words = _english(digits, "year" if is_year else "cardinal")
        # A bare number may name a room, a flight or a telephone. A round one is an amount.
        if match[0] == digits and len(digits) > 2 and not digits.endswith("00"):
            words = either(words, _english(digits), _as_code(digits), *_in_pairs(digits))
        elif re.fullmatch("[1-9]{2}00", digits) and not (suffix or decimals):
            words = either(words, _english(digits), f"{_english(digits[:2])} hundred")
    if suffix in ("s", "'s"):
        words = f"{words[:-1]}ies" if words.endswith("y") else words + suffix
    unit = _CURRENCIES.get(match["currency"], "")
    if unit and decimals and len(decimals) == 2 and not match["scale"]:
        whole, cents = f"{words} {unit}{'s' * (digits != '1')}", _english(decimals)
        change = f"{cents} {'pence' if unit == 'pound' else 'cents'}"
        readings = [f"{whole} {either('', 'and')} {change}", f"{either(whole, words)} {cents}"]
        readings += [change] * (digits == "0")
        return f" {either(*readings) if int(decimals) else whole} "
    if decimals:
        words += f" point {_as_code(decimals)}"
    words += match["scale"] or ""
    return f" {words} {unit}{'s' * (words != 'one')} " if unit else f" {words} "


def _as_code(digits: str) -> str:
    return " ".join(map(_english, digits)).replace("zero", either("zero", "oh", "o"))


def _in_pairs(digits: str) -> list[str]:
    """As in "seven forty-seven" and "twelve oh five"."""
    last = _as_code(digits[-2:]) if digits[-2] == "0" else _english(digits[-2:])
    return [f"{_english(digits[:-2])} {last}"] if len(digits) < 5 else []


def _english(digits: str, form: str = "cardinal") -> str:
    from num2words import num2words

    return str(num2words(int(digits), to=form))
