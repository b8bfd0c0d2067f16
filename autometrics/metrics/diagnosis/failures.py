"""Failures that a mean error rate hides."""

import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence

from autometrics.metrics.diagnosis.alignment import Heard
from autometrics.text.edits import Stretch, is_unspaced

FAILURES = {
    "cut_off": "Cut off",
    "skipped": "Passage skipped",
    "repeated": "Repeated or looping",
    "extra_speech": "Extra speech",
    "long_silence": "Silence or a long gap",
    "odd_duration": "Odd duration",
}
# Raise this with any change of rule: rates under different rules are not compared.
RULES = 1
_LONG_GAP_SECONDS = 1.5
_ABRUPT_END_DECIBELS = -10
_LETTERS_IN_A_PASSAGE = 5
_ODD_RATIO = 1.6
# Every clip has some silence at its ends, however short its text.
_PADDING_SECONDS = 0.5


def find_failures(clips: Sequence[Heard]) -> list[list[str]]:
    """For each clip, its keys of FAILURES. Give all systems' clips of one test set in one language."""
    odd = _odd_durations(clips)
    return [[*_own_failures(clip), *(["odd_duration"] if clip in odd else [])] for clip in clips]


def failure_shares(found: Mapping[Heard, Sequence[str]], failure: str) -> dict[Hashable, float]:
    """For each item of one system, the share of its takes that have the failure."""
    takes = defaultdict(list)
    for clip, its in found.items():
        takes[clip.item].append(failure in its)
    return {item: statistics.fmean(flags) for item, flags in takes.items()}


def leaks_prompt(clip: Heard) -> bool:
    """Whether a passage of the prompt's text was heard that is not in the item's own."""
    reference, transcript = clip.tokens
    size = _passage(clip)
    prompt = _runs(clip.tokens_against(clip.prompt_text)[0], size) if clip.prompt_text else Counter()
    return bool((prompt.keys() - _runs(reference, size).keys()) & _runs(transcript, size).keys())


def _passage(clip: Heard) -> int:
    """The fewest tokens that are more than a recogniser's slip."""
    return 3 if is_unspaced(clip.language) else 2


def _runs(tokens: Sequence[str], size: int) -> Counter[tuple[str, ...]]:
    return Counter(zip(*(tokens[start:] for start in range(size)), strict=False))


def _own_failures(clip: Heard) -> Iterator[str]:
    reference, transcript = clip.tokens
    gap = clip.details.get("gap", 0)
    is_silent = gap >= clip.details.get("seconds", float("inf")) or not transcript
    if reference != transcript and not is_silent:  # a recogniser invents words for silence
        yield from _misreadings(clip)
    if is_silent or gap >= _LONG_GAP_SECONDS:
        yield "long_silence"


def _misreadings(clip: Heard) -> Iterator[str]:
    reference, transcript = clip.tokens
    size = _passage(clip)
    surpluses = [_surplus(stretch, clip.language) for stretch in clip.stretches]
    ends_wrongly = clip.stretches[-1].said != clip.stretches[-1].heard and bool(clip.stretches[-1].said)
    is_abrupt = clip.details.get("last_level", -100) > _ABRUPT_END_DECIBELS
    if surpluses[-1] <= -size or (ends_wrongly and is_abrupt):
        yield "cut_off"
    if any(surplus <= -size for surplus in surpluses[:-1]):
        yield "skipped"
    expected = _runs(reference, size)
    again = sum(max(count - max(expected[run], 1), 0) for run, count in _runs(transcript, size).items())
    added = len(transcript) - len(reference)
    if added > 0 and again and 2 * (again + size - 1) >= added:
        yield "repeated"
    elif max(surpluses) >= size:
        yield "extra_speech"


def _surplus(stretch: Stretch, language: str) -> int:
    """The tokens added, or lost if negative. Letters count too: "every one" is no more than "everyone"."""
    tokens = len(stretch.heard.split()) - len(stretch.said.split())
    letters = len(stretch.heard.replace(" ", "")) - len(stretch.said.replace(" ", ""))
    # A numeral is far shorter than its words, and nothing is lost.
    is_numeral = re.search(r"\d", stretch.said + stretch.heard) and stretch.said and stretch.heard
    is_speech = is_unspaced(language) or abs(letters) >= _LETTERS_IN_A_PASSAGE
    return tokens if is_speech and not is_numeral else 0


def _odd_durations(clips: Sequence[Heard]) -> set[Heard]:
    """Those far, in one direction, from both the text's length at the usual pace and the other systems."""
    timed = [clip for clip in clips if "seconds" in clip.details and clip.tokens[0]]
    letters = {clip: len("".join(clip.tokens[0])) for clip in timed}
    if not timed:
        return set()
    pace = statistics.median(
        max(clip.details["seconds"] - _PADDING_SECONDS, 0) / letters[clip] for clip in timed
    )
    by_item: dict[Hashable, list[Heard]] = defaultdict(list)
    for clip in timed:
        by_item[clip.item].append(clip)

    def is_odd(clip: Heard) -> bool:
        seconds = clip.details["seconds"]
        ratio = seconds / (_PADDING_SECONDS + pace * letters[clip])
        if 1 / _ODD_RATIO < ratio < _ODD_RATIO:
            return False
        others = [other.details["seconds"] for other in by_item[clip.item] if other.system != clip.system]
        usual = statistics.median(others) if others else seconds / max(ratio, 1e-9)
        return bool(seconds >= _ODD_RATIO * usual if ratio > 1 else seconds * _ODD_RATIO <= usual)

    return set(filter(is_odd, timed))
