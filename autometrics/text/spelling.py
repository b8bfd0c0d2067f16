"""Ways of writing the same speech that belong to one script or language."""

import re
import unicodedata

from autometrics.text.ways_to_read import either

_DOTLESS_I = frozenset({"az", "crh", "gag", "tr"})
_APOSTROPHES = str.maketrans(dict.fromkeys("’‘‛ʼʻʽʹʾʿˈˊˋ`´′‵＇｀ꞌꞋ՚׳᾽᾿΄", "'"))
# A letter of a script that puts apostrophes inside words. In the others, they are quotation marks.
_LETTER = r"[^\W\d_\u0e00-\u109f\u1780-\u17ff\u2e80-\U0010ffff]"
_QUOTATION_MARK = rf"(?<!{_LETTER})'|'(?!{_LETTER})"
# Uzbek's oʻ and gʻ are letters, and so is the glottal stop that starts a Polynesian word.
_QUOTATION_MARKS = {
    "uz": rf"(?<!{_LETTER})'|(?<![og])'(?!{_LETTER})",
    **dict.fromkeys(("haw", "sm", "to"), rf"(?<!{_LETTER})'(?![aeiouāēīōū])|'(?!{_LETTER})"),
}
# The Bengali sign that is typed for a danda is a numeral to Unicode.
BENGALI_DANDA = "৷"
# Armenian writes its emphasis, exclamation and question marks over the stressed vowel.
ARMENIAN_TONES = "՛՜՞՟"

_SILENT = re.compile(
    "|".join(
        [
            f"[{ARMENIAN_TONES}]|(?<=[ա-և])['\u0301](?=[ա-և])",
            "[\u0640\u0610-\u061a\u064b-\u065f\u0670\u06d6-\u06ed]",  # Arabic tatweel and vowel marks
            "[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7]",  # Hebrew points
            "(?<=[א-ת])(?:[\"״”“]|'')(?=[א-ת])",  # in a Hebrew acronym
            "(?<=[аеёиоуыэюяіїєъ])[\u0300\u0301]",  # Cyrillic stress
            "(?<=i)\u0307",  # what lower-casing İ leaves
            "[\ufe00-\ufe0f\U000e0100-\U000e01ef\u20e3]",  # these choose a glyph
            "(?<=[가-힣])['\"”」』》〉)](?=[가-힣])",  # a Korean particle follows a quotation unspaced
        ]
    )
)
_HALF_SPACED = re.compile(r"\b\w+(?:\u200c\w+)+")
_PERSIAN = {"[يى]": "ی", "ك": "ک", "[أإٱ]": "ا"}
# By language: a pattern, and the spelling that stands for it.
_VARIANTS = {
    # Without its dots, the name Ali would be the word "on".
    "ar": {"[أإآٱ]": "ا", "ی": "ي", r"(?<!\bعل)ى": "ي", "ک": "ك", "[ةہھ]": "ه"},
    "fa": {**_PERSIAN, "[ۀة]": "ه"},
    "ur": {**_PERSIAN, "ه": "ہ", "ة": "ۃ"},
    "ca": {"(?<=l)[·•∙⋅‧・.](?=l)": ""},
    "hy": {"եւ": "եվ"},
    "ro": {"ş": "ș", "ţ": "ț"},
    "tr": {rf"(?<=\w)'(?={_LETTER})": ""},
    "bn": {"ত্\u200d": "ৎ"},
    "ml": {f"{full}്\u200d": chillu for full, chillu in zip("ണനരലളക", "ൺൻർൽൾൿ", strict=True)},
}
_VARIANTS |= dict.fromkeys(("arb", "arz", "ary", "apc", "acm", "afb", "aeb"), _VARIANTS["ar"])
_GREEK_STRESSED = dict(zip("αεηιουωϊϋ", "άέήίόύώΐΰ", strict=True))


def lower_case(text: str, language: str) -> str:
    if language in _DOTLESS_I:
        text = unicodedata.normalize("NFC", text).replace("İ", "i").replace("I", "ı")
    return text.lower()


def is_punctuation(character: str) -> bool:
    return unicodedata.category(character)[0] == "P" or character == BENGALI_DANDA


def plain_forms(text: str, language: str) -> str:
    """One case, one apostrophe, one set of digits, and no full-width or presentation forms."""
    text = unicodedata.normalize("NFKC", text.translate(_APOSTROPHES)).translate(_APOSTROPHES)
    text = re.sub("[➖˗]", "−", text)
    text = re.sub(r"(?![0-9])\d", lambda digit: str(int(digit[0])), text)
    if language == "el":
        text = re.sub(r"\b[Α-Ϋ]{2,30}\b", _stressed_anywhere, text)
    return unicodedata.normalize("NFC", lower_case(text, language).casefold())


def spoken_letters(text: str, language: str) -> str:
    """Words with one spelling for each letter, and no punctuation. Takes `plain_forms`."""
    # Twice, for a mark that stood between two others.
    text = unicodedata.normalize("NFC", _SILENT.sub("", _SILENT.sub("", text)))
    for variant, usual in _VARIANTS.get(language, {}).items():
        text = re.sub(variant, usual, text)
    if language == "fa":  # a half space is also typed as a space, or as none
        text = _HALF_SPACED.sub(lambda word: either(word[0], word[0].replace("\u200c", " ")), text)
    text = "".join(map(_spoken_part, text))
    return re.sub(_QUOTATION_MARKS.get(language, _QUOTATION_MARK), " ", text)


def _stressed_anywhere(capitals: re.Match[str]) -> str:
    """Greek in capitals is written without its accents."""
    word = capitals[0].lower()
    stressed = (f"{word[:n]}{_GREEK_STRESSED.get(c, c)}{word[n + 1 :]}" for n, c in enumerate(word))
    return either(word, *stressed)


def _spoken_part(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Cf":  # soft hyphens, joiners and direction marks
        return ""
    is_silent = category[0] == "S" or is_punctuation(character)
    return " " if is_silent and character != "'" else character
