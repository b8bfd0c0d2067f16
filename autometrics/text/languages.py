"""Language codes, however people write them."""

import langcodes

from autometrics.errors import InputError

_ALIASES = {"cmn": "zh", "mandarin": "zh", "普通话": "zh", "汉语": "zh", "cn": "zh", "jp": "ja"}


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
