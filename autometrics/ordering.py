"""The order in which people expect names."""

import re

MOST_DIGITS = 30
_NUMBER = re.compile(f"[0-9]{{1,{MOST_DIGITS}}}")


def natural_order(name: str) -> str:
    """A sort key that puts step-900 before step-1000. It is text, so that a database can sort by it too."""
    return _NUMBER.sub(lambda number: "\x01" + number[0].zfill(MOST_DIGITS), name)
