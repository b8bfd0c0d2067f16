"""The first languages that a rater can declare."""

from django.utils.text import slugify
from django.utils.translation import gettext as _

from autometrics.text.languages import language_name

OTHER = "other"
_COMMON = """
    am ar bg bn ca cs da de el en es fa fi fil fr gu ha hak he hi hr hu id it ja kn ko ml mr ms nan nl no
    pa pl pt ro ru sk sr sv sw ta te th tr uk ur vi wuu yo yue zh zu
"""


def first_languages(wanted: str, *, written_in: str) -> list[tuple[str, str]]:
    """Codes and names in one alphabetical list, which gives no hint of the language that is wanted."""
    named = {code: language_name(code, written_in=written_in) for code in {*_COMMON.split(), wanted}}
    if written_in == "zh":
        # Unicode's tables have no Chinese name for Mandarin.
        named["zh"] = "普通话"
    # GB 18030 has the common characters in the order of their pinyin, and a slug has no accents or case.
    order = sorted(named, key=lambda code: (slugify(named[code]), named[code].encode("gb18030")))
    return [*((code, named[code]) for code in order), (OTHER, _("Another language"))]
