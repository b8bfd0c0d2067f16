"""Which systems are human recordings, by the names that people give them."""

import re

_HUMAN = re.compile(
    r"(humans?|ground.?truth|gt|references?|ref|natural)(.(speech|recordings?))?|recordings?", re.IGNORECASE
)


def is_human(system: str) -> bool:
    return bool(_HUMAN.fullmatch(system))
