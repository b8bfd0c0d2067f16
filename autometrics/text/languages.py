"""Language codes, however people write them, and the language of texts that state none."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import langcodes

from autometrics.errors import InputError

_ALIASES = {"cmn": "zh", "mandarin": "zh", "普通话": "zh", "汉语": "zh", "cn": "zh", "jp": "ja"}
_HAN = re.compile("[\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f]")
_OWN_SCRIPTS = {
    "ja": re.compile("[\u3041-\u3096\u30a1-\u30fa\uff66-\uff9d]"),
    "ko": re.compile("[\uac00-\ud7a3\u1100-\u11ff\u3131-\u318e]"),
    "th": re.compile("[\u0e01-\u0e3a\u0e40-\u0e4e]"),
}
_LETTER = re.compile(r"[^\W\d_]")
_TAG = re.compile(r"<[^<>]*>|\[[^\[\]]*\]")


def language_code(written: str) -> str:
    """`en-US`, `English` and `eng` all give `en`. Mandarin is `zh`; Cantonese is `yue`."""
    text = written.strip().lower()
    if text in _ALIASES:
        return _ALIASES[text]
    try:
        found = langcodes.get(text) if langcodes.tag_is_valid(text) else langcodes.find(text)
    except LookupError:
        found = None
    if found is None or not found.language:
        raise InputError(f"'{written}' is not a language. Use a code such as en or zh.")
    return _ALIASES.get(found.language, found.language)


def language_name(code: str, *, written_in: str = "en") -> str:
    return langcodes.get("cmn" if code == "zh" else code, normalize=False).display_name(written_in)


def languages_by_script(texts: Sequence[str]) -> list[str]:
    """Latin is taken for English and Han for Mandarin, unless Hangul, kana or Thai settles the whole list.

    A script that serves several languages raises InputError.
    """
    found = [_language(text) for text in texts]
    counts = Counter(filter(None, found))
    own = max(_OWN_SCRIPTS, key=counts.__getitem__)
    if counts[own]:
        han = [text for text, code in zip(texts, found, strict=True) if code == "zh"]
        if own != "th" and 10 * counts[own] >= len(han) and not _is_chinese(han, own):
            found = [own if code == "zh" else code for code in found]
        counts = Counter(filter(None, found))
        # A few lines that are only a name or a loanword are not a set in English.
        if counts["en"] < counts[own]:
            few = 3 * counts["en"] <= counts[own]
            pairs = zip(texts, found, strict=True)
            found = [own if code == "en" and (few or len(text.split()) < 4) else code for text, code in pairs]
    [(commonest, _)] = Counter(filter(None, found)).most_common(1) or [("en", 0)]
    return [code or commonest for code in found]


def _language(text: str) -> str:
    """Nothing, for a text with no letters."""
    if text.isascii():
        return "en" if _LETTER.search(text) else ""
    letters = _LETTER.findall(_TAG.sub("", text)) or _LETTER.findall(text)
    written, han = "".join(letters), len(_HAN.findall(text))
    for code, script in _OWN_SCRIPTS.items():
        # One borrowed sign, such as の in an advertisement or a quoted word, does not settle a sentence.
        count = len(script.findall(written))
        if count and 8 * count > han and (han or 6 * count > len(letters)):
            return code
    if han:
        return "zh"
    scripts = Counter(
        unicodedata.name(letter, "LATIN").partition(" ")[0]
        for letter in unicodedata.normalize("NFKC", written)
    )
    shared = [(count, name) for name, count in scripts.items() if name not in ("LATIN", "MODIFIER")]
    if shared and max(shared)[0] > 1 and 3 * max(shared)[0] >= len(letters):
        raise InputError(
            f"“{text[:40]}” is in {max(shared)[1].capitalize()} script, which does not tell its language. "
            "Give the language with --language, or in a 'language' column."
        )
    return "en" if letters else ""


def _is_chinese(texts: Sequence[str], neighbour: str) -> bool:
    """Whether many hold simplified characters, which Japan's and Korea's own character sets lack."""
    charset = {"ja": "cp932", "ko": "cp949"}[neighbour]
    foreign = sum(b"?" in "".join(_HAN.findall(text)).encode(charset, "replace") for text in texts)
    return 4 * foreign > len(texts)
