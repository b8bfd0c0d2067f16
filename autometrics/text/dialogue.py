"""The parts of a text: the turns of a dialogue's script, and sentences."""

import re
import textwrap
from typing import NamedTuple

from autometrics.text.markup import spoken

MOST_SPEAKERS = 5
# `[S1]` anywhere, or VibeVoice's `Speaker 1:` at the start of a line.
_SPEAKER_MARK = re.compile(r"\[[Ss](\d\d?)\]:?|^Speaker (\d\d?):", re.MULTILINE)
_SENTENCE = re.compile(
    r""".+?(?:(?<!\b[A-Z])(?<!\b(?:Mr|Ms|Dr|St))(?<!\bMrs)[.!?…।؟]+["'”’»)]*(?=\s)|[。！？]+[”’」』）]*|$)""",
    re.MULTILINE,
)
# In characters: about 20 s of speech, in a script with spaces and in one without.
_LONGEST_SPACED, _LONGEST_UNSPACED = 300, 80


class ScriptTurn(NamedTuple):
    speaker: int
    """Counted from 1."""
    text: str
    """As written, with any markup but the speaker's mark."""


class Sentence(NamedTuple):
    turn: int
    """Its turn's place in the script, from 0. A text that is no script is one turn, of speaker 1."""
    speaker: int
    text: str
    """Without markup."""


def script_turns(text: str) -> tuple[ScriptTurn, ...]:
    """The turns of `[S1]Hello.[S2]Hi.` A text that does not start with a speaker's mark has none."""
    before, *parts = _SPEAKER_MARK.split(text)
    if not parts or spoken(before).strip():
        return ()
    numbers = [int(bracketed or named) for bracketed, named in zip(parts[::3], parts[1::3], strict=True)]
    shift = int(0 in numbers)  # some scripts count their speakers from 0
    turns = zip(numbers, map(str.strip, parts[2::3]), strict=True)
    return tuple(ScriptTurn(number + shift, said) for number, said in turns if said)


def sentences(text: str) -> list[Sentence]:
    """All that is to be said, in order. A sentence that runs on and on is cut into several."""
    return [
        Sentence(place, speaker, part.strip())
        for place, (speaker, written) in enumerate(script_turns(text) or [ScriptTurn(1, text)])
        for whole in _SENTENCE.findall(spoken(written))
        for part in textwrap.wrap(whole, _LONGEST_SPACED if whole.count(" ") > 9 else _LONGEST_UNSPACED)
    ]
