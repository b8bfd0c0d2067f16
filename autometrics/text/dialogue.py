"""A dialogue's script: one text that holds several speakers' turns."""

import re
from typing import NamedTuple

from autometrics.text.markup import spoken

MOST_SPEAKERS = 5
# `[S1]` anywhere, or VibeVoice's `Speaker 1:` at the start of a line.
_SPEAKER_MARK = re.compile(r"\[[Ss](\d\d?)\]:?|^Speaker (\d\d?):", re.MULTILINE)


class ScriptTurn(NamedTuple):
    speaker: int
    """Counted from 1."""
    text: str
    """As written, with any markup but the speaker's mark."""


def script_turns(text: str) -> tuple[ScriptTurn, ...]:
    """The turns of `[S1]Hello.[S2]Hi.` A text that does not start with a speaker's mark has none."""
    marks = list(_SPEAKER_MARK.finditer(text))
    if not marks or spoken(text[: marks[0].start()]).strip():
        return ()
    numbers = [int(mark[1] or mark[2]) for mark in marks]
    shift = int(0 in numbers)  # some scripts count their speakers from 0
    ends = [*(mark.start() for mark in marks[1:]), len(text)]
    turns = (
        ScriptTurn(number + shift, text[mark.end() : end].strip())
        for number, mark, end in zip(numbers, marks, ends, strict=True)
    )
    return tuple(turn for turn in turns if turn.text)
