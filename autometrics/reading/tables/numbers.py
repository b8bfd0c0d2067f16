"""Numbers as people and spreadsheets write them."""

import re
import unicodedata

_BLANK = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "none", "null"})
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?")


def is_blank(cell: object) -> bool:
    return str(cell).strip().lower() in _BLANK


def parse_number(cell: object) -> float | None:
    """None if it is no number. A comma is a decimal comma."""
    text = unicodedata.normalize("NFKC", str(cell)).strip(" '\u200b").replace("−", "-").lower()
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None
