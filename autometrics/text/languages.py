"""Language codes, however people write them, and the language of texts that state none."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache

import langcodes

from autometrics.errors import InputError

_ALIASES = {"jp": "ja", **dict.fromkeys(("cmn", "cn", "chinese", "mandarin", "普通话", "汉语"), "zh")}
# The library takes a tenth of a command's start to load its names.
_USUAL_NAMES = {"en": "English", "zh": "Mandarin Chinese"}
_HAN = re.compile("[\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f]")
_OWN_SCRIPTS = {
    "ja": re.compile("[\u3041-\u3096\u30a1-\u30fa\uff66-\uff9d]"),
    "ko": re.compile("[\uac00-\ud7a3\u1100-\u11ff\u3131-\u318e]"),
    "th": re.compile("[\u0e01-\u0e3a\u0e40-\u0e4e]"),
}
_LETTER = re.compile(r"[^\W\d_]")
# A whole name: `de`, `to_hard_zh` and `en_rhyme` (CV3-Eval), `cmn_hans_cn` (FLEURS), `mls_dutch`, `test-fr`.
_PARTS = "(?:to|hard|rhyme|test|dev|eval|valid|val|train|meta|items|mls|fleurs|cv)"
_NAMED = re.compile(
    rf"(?:{_PARTS}[-_])*([a-z]{{2}}|cmn|yue|fil|ceb|ckb|[a-z]{{4,12}})(?:[-_]han[st])?"
    rf"(?:[-_](?:[a-z]{{2}}|419))?(?:[-_]{_PARTS})*"
)
# Fewer letters, and fewer words in lower case, may be only a name such as Rio de Janeiro.
_ENOUGH_LETTERS, _ENOUGH_WORDS = 40, 4
_MOST_IDENTIFIED = 400
# What English is mistaken for: Scots, Latin and Pig Latin.
_AS_ENGLISH = ("sco", "la", "zzp")
_TAG = re.compile(r"<[^<>]*>|\[[^\[\]]*\]")


@lru_cache
def language_code(written: str) -> str:
    """`en-US`, `English` and `eng` all give `en`. Mandarin is `zh`; Cantonese is `yue`."""
    text = written.strip().lower()
    if text.endswith(" chinese"):  # "Cantonese Chinese", as in FLEURS
        return "yue" if "cantonese" in text or "yue" in text else "zh"
    if text in _ALIASES:
        return _ALIASES[text]
    try:
        found = langcodes.get(text) if langcodes.tag_is_valid(text) else langcodes.find(text)
    except LookupError:
        found = None
    if found is None or not found.language:
        raise InputError(f"'{written}' is not a language. Use a code such as en or zh.")
    code = min(found.language, found.prefer_macrolanguage().language or "", key=len)  # `arb` is `ar`
    return _ALIASES.get(code, code)


def language_name(code: str, *, written_in: str = "en") -> str:
    if written_in == "en" and code in _USUAL_NAMES:
        return _USUAL_NAMES[code]
    return langcodes.get("cmn" if code == "zh" else code, normalize=False).display_name(written_in)


def language_in_names(names: Iterable[str]) -> str:
    """The language that the first such name of a set, a file or a folder states, or nothing."""
    for name in names:
        if found := _NAMED.fullmatch(name.lower()):
            word = found[1]
            if len(word) > 3:
                if code := _codes_by_name().get(word):
                    return code
            elif word not in ("to", "in") and (word in _ALIASES or langcodes.tag_is_valid(word)):
                return language_code(word)
    return ""


@cache
def _codes_by_name() -> dict[str, str]:
    import pycld2

    return {name.lower(): code for name, code in pycld2.LANGUAGES if len(code) == 2} | _ALIASES


def languages_of(texts: Sequence[str], expected: str = "") -> list[str]:
    """For one test set. `expected`, from its folder or its study, holds unless the texts rule it out.

    Raises InputError where the user must say.
    """
    if expected not in ("", "en") and _fits(texts, expected):
        return [expected] * len(texts)
    codes = _by_script(texts)
    latin = [text for text, code in zip(texts, codes, strict=True) if code == "en"]
    main = _identified(latin, "en") or "en"
    lines = Counter(_identified([text], main) or main for text in _sample(latin))
    # Single lines often pass for a close relative of their language, but English has none.
    if lines.total() - lines[main] >= max(2, lines.total() / (20 if "en" in lines else 4)):
        names = " and ".join(language_name(code) for code, _ in lines.most_common(3))
        raise InputError(
            f"The texts seem to be in several languages, such as {names}. Give each item's language in a "
            "'language' column, or one for all with --language."
        )
    return [main if code == "en" else code for code in codes]


def language_note(codes: Iterable[str]) -> list[str]:
    """A line for the user, if a language that nobody stated is neither English nor Mandarin."""
    names = " and ".join(map(language_name, sorted({*codes} - {"en", "zh", "und"})))
    cure = "If that is wrong, add a 'language' column, or state one language for all items with --language"
    return [f"The language was taken to be {names}. {cure}."] if names else []


def _fits(texts: Sequence[str], language: str) -> bool:
    """A folder called `it` or `no` need not be Italian or Norwegian."""
    sample = _sample(texts)
    scripts = Counter(map(_script, _LETTER.findall("".join(sample))))
    own = {_script(letter) for letter in _LETTER.findall(langcodes.get(language).autonym())}
    if "LATIN" not in own:  # such texts may well be full of Latin words
        return 10 * sum(scripts[name] for name in own) >= scripts.total()
    found = _identified(sample, language)
    # The library knows fewer languages than there are, and gives the nearest one for the others.
    is_other = found == "en" or (language in _codes_by_name().values() and found not in ("", language))
    is_code_switched = 2 * sum(bool(_HAN.search(text)) for text in sample) > len(sample)
    return 2 * scripts["LATIN"] >= scripts.total() and not is_other and not is_code_switched


def _script(letter: str) -> str:
    return unicodedata.name(letter, "LATIN").partition(" ")[0]


def _sample(texts: Sequence[str]) -> list[str]:
    return [_TAG.sub(" ", text)[:500] for text in dict.fromkeys(texts[:: 1 + len(texts) // _MOST_IDENTIFIED])]


def _identified(texts: Sequence[str], likely: str) -> str:
    """The main language of texts in Latin script, or nothing if that is not clear."""
    import pycld2

    words = re.findall(r"[^\W\d_]+", " ".join(sample := _sample(texts)))
    is_enough = sum(map(len, words)) >= _ENOUGH_LETTERS or sum(map(str.islower, words)) >= _ENOUGH_WORDS
    hint = likely if likely in _codes_by_name().values() else None
    # English seldom has accents in most of its lines.
    accented = sum(not "".join(_LETTER.findall(text)).isascii() for text in sample)
    is_foreign = any(map(str.islower, words)) and 1 < len(sample) <= 2 * accented
    is_reliable, _, best = pycld2.detect(" ".join(words), True, hintLanguage=hint, bestEffort=is_foreign)
    code = "en" if best[0][1] in _AS_ENGLISH else best[0][1]
    is_clear = is_reliable and code != "un" and (is_enough or is_foreign or code == "en")
    return language_code(code) if is_clear else ""


def _by_script(texts: Sequence[str]) -> list[str]:
    """Latin gives `en` and Han `zh`, unless Hangul, kana or Thai settles the whole list."""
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
    scripts = Counter(map(_script, unicodedata.normalize("NFKC", written)))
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
