"""What an id looks like, and which id a file's name stands for."""

import itertools
import re
import string
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Self

from autometrics.audio.sound import AUDIO_SUFFIXES
from autometrics.ordering import group_values

# Lists also name audio in forms that cannot be played here.
_SUFFIXES = (*AUDIO_SUFFIXES, ".sph", ".pcm", ".wv1", ".amr", ".webm", ".mp4")
_CODE = re.compile(r"(?=.*[^\W\d]|.*\d[-_/]\d)(?=.*[\d_/])[\w./\\:+@#=~-]*\w")
_NUMBER_IN_SPEECH = re.compile(r"\d+(st|nd|rd|th|s|am|pm|(-[a-z]+)+)", re.IGNORECASE)


def is_audio_path(text: str) -> bool:
    return text.lower().endswith(_SUFFIXES)


def is_code(word: str) -> bool:
    """Such as `utt_1`, `1089-134686-0000` or `a/b.wav`, which no sentence starts with."""
    if len(word) > 4096 or _NUMBER_IN_SPEECH.fullmatch(word):
        return False
    return bool(_CODE.fullmatch(word)) or (is_audio_path(word) and " " not in word)


def is_numbering(words: Sequence[str]) -> bool:
    """Whether these count lines off, as 1, 2, 3 or a, b, c do, and are not just numbers that were said."""
    if "".join(words) == string.ascii_lowercase[: len(words)]:
        return True
    if not all(re.fullmatch(r"[0-9]{1,18}", word) for word in words):
        return False
    numbers = [int(word) for word in words]
    return (
        (len({len(word) for word in words}) == 1 and (len(words[0]) > 4 or min(words)[0] == "0"))
        or (max(numbers) - min(numbers) < len(numbers) and (min(numbers) < 2 or numbers == sorted(numbers)))
        or (len(numbers) > 4 and all(one < other for one, other in itertools.pairwise(numbers)))
    )


class Names:
    """Finds an item by its key, or by a path with as many folders as it takes to tell it apart."""

    def __init__(self, names: Iterable[tuple[str, str]]) -> None:
        """Pairs of a key and a name that it goes by."""
        self._names = [(key, name) for key, name in names if name]
        self._exact = {_composed(key): key for key, name in self._names if name == key}

    @classmethod
    def of(cls, keys: Iterable[str]) -> Self:
        return cls((key, key) for key in keys)

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        return group_values((end.casefold(), key) for key, name in self._names for end in _endings(name))

    def candidates(self, name: str) -> list[str]:
        """None, one, or two of those that it could be. Letter case counts only where keys differ in it."""
        if key := self._exact.get(_composed(name)):
            return [key]
        for ending in _endings(name):
            if key := self._exact.get(ending):
                return [key]
            if keys := self._by_ending.get(ending.casefold()):
                return keys[:1] if keys[0] == keys[-1] else [keys[0], keys[-1]]
        return []

    def only(self, name: str) -> str | None:
        keys = self.candidates(name)
        return keys[0] if len(keys) == 1 else None


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip())


def _endings(name: str) -> list[str]:
    """Longest first, with no audio suffix, and without the `audio` folders that layouts differ in."""
    *folders, last = _composed(name).replace("\\", "/").split("/")[-12:]
    stem = last.rpartition(".")[0] if is_audio_path(last) else last
    parts = [*(folder for folder in folders if folder not in ("", ".", "audio")), stem]
    return ["/".join(parts[start:]) for start in range(len(parts))] if stem else []


def stretch_id(recording: str, start: float) -> str:
    """For a part of a longer recording."""
    return f"{recording}@{start:.3f}" if start else recording


def stretch_of(key: str) -> tuple[str, float]:
    """The reverse of `stretch_id`."""
    found = re.fullmatch(r"(.+)@(\d+\.\d{3})", key)
    return (found[1], float(found[2])) if found else (key, 0)
