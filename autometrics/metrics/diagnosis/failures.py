"""Failures that a mean error rate hides."""

import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from statistics import median
from typing import Any, NamedTuple

from autometrics.metrics.diagnosis.alignment import Heard, Turn, find_parts, joined, plain_tokens
from autometrics.ordering import group_values
from autometrics.text.dialogue import script_turns
from autometrics.text.edits import Stretch, is_unspaced

FAILURES = {
    "cut_off": "Cut off",
    "skipped": "Passage skipped",
    "repeated": "Repeated or looping",
    "extra_speech": "Extra speech",
    "long_silence": "Silence or a long gap",
    "odd_duration": "Odd duration",
    "wrong_voice": "A turn in the wrong voice",
    "skipped_turn": "A turn skipped",
    "voice_drift": "A voice that drifts",
}
OF_TURNS = ("wrong_voice", "skipped_turn", "voice_drift")
"""Only a dialogue or a long clip can show these."""
# Raise this with any change of rule: rates under different rules are not compared.
RULES = 2
# A longer text gives a recogniser more chances to slip and a reader more to pause. Past each of these numbers
# of words, a passage needs one word more, and a gap or a wrong voice half a second more.
_LONGER_TEXTS = (50, 250, 1250)
_WORDS_IN_A_PASSAGE = 2
_CHARACTERS_IN_A_WORD = 1.5  # where a language has no spaces
_LETTERS_IN_A_PASSAGE = 5
_LONG_GAP_SECONDS = 1.5
_WRONG_VOICE_SECONDS = 1
_ABRUPT_END_DECIBELS = -10
_ODD_RATIO = 1.6
_SHORT_RATIO = 1.3
# Every clip has some silence at its ends, however short its text.
_PADDING_SECONDS = 0.5
_CLIPS_FOR_A_HABIT = 5
_CLEARLY_NEARER = 0.1
# A shorter stretch is less like its prompt for that reason alone.
_STEADY_SECONDS = 3
_DRIFT, _DRIFT_SECONDS, _OPENING_PARTS = 0.25, 8, 3


class _Duration(NamedTuple):
    """A clip's length over what is expected: of any system, and of its own, which may always be quick."""

    in_general: float = 1
    for_its_system: float = 1


class Timing(NamedTuple):
    """How long all systems take."""

    seconds_per_letter: float
    by_item: Mapping[Any, list[tuple[Any, float]]]
    """Each clip's system and seconds."""


def timing_of(clips: Collection[Heard]) -> Timing:
    timed = _timed(clips)
    paces = [max(seconds - _PADDING_SECONDS, 0) / letters for _, seconds, letters in timed]
    by_item = group_values((clip.item, (clip.system, seconds)) for clip, seconds, _ in timed)
    return Timing(median(paces or [0]), by_item)


def find_failures(clips: Collection[Heard], timing: Timing | None = None) -> list[list[str]]:
    """For each clip, its keys of FAILURES.

    Give all systems' clips of one test set in one language, or some systems' with the `timing` of all."""
    durations = _durations(clips, timing or timing_of(clips))
    found = (set(_failures(clip, durations.get(clip, _Duration()))) for clip in clips)
    return [[failure for failure in FAILURES if failure in its] for its in found]


def leaks_prompt(clip: Heard) -> bool:
    """Whether a passage of the prompt's text was heard that is not in the item's own."""
    reference, transcript = clip.tokens
    size = _passage(clip)
    prompt = _runs(clip.tokens_against(clip.prompt_text)[0], size) if clip.prompt_text else Counter()
    return bool((prompt.keys() - _runs(reference, size).keys()) & _runs(transcript, size).keys())


def is_in_wrong_voice(turn: Turn, least_seconds: float = 0) -> bool:
    """Clearly so: a turn that is like no prompt is nearest to one of them only by chance."""
    if "voice" not in turn or turn["end"] - turn["start"] < least_seconds:
        return False
    return turn["nearest"] - turn["value"] >= _CLEARLY_NEARER


def drifted(turns: Sequence[Turn]) -> set[int]:
    """The places of those in which a voice stays far less like its prompt than it was at first."""
    by_speaker = defaultdict(list)
    for place, turn in enumerate(turns):
        if "value" in turn and turn["end"] - turn["start"] >= _STEADY_SECONDS and not is_in_wrong_voice(turn):
            by_speaker[turn.get("speaker")].append(place)
    found = set()
    for places in by_speaker.values():
        opening = places[: max(min(_OPENING_PARTS, len(places) // 2), 1)]
        floor = median(turns[place]["value"] for place in opening) - _DRIFT
        low = {place for place in places if turns[place]["value"] <= floor}
        for is_low, run in itertools.groupby(places, key=low.__contains__):
            stretch = list(run)
            seconds = sum(turns[each]["end"] - turns[each]["start"] for each in stretch)
            if is_low and seconds >= _DRIFT_SECONDS:
                found.update(stretch)
    return found


def can_show(failure: str, text: str, voices: Sequence[Turn]) -> bool:
    if failure == "skipped_turn":
        return len(script_turns(text)) > 1
    if failure == "wrong_voice":
        return any("speaker" in turn for turn in voices)
    return failure != "voice_drift" or len(voices) > 1


def _in_tokens(words: int, language: str) -> int:
    return math.ceil(words * _CHARACTERS_IN_A_WORD) if is_unspaced(language) else words


def _length_class(clip: Heard) -> int:
    return sum(len(clip.tokens[0]) > _in_tokens(words, clip.language) for words in _LONGER_TEXTS)


def _passage(clip: Heard) -> int:
    """The fewest tokens that are more than a recogniser's slip."""
    return _in_tokens(_WORDS_IN_A_PASSAGE + _length_class(clip), clip.language)


def _runs(tokens: Sequence[str], size: int) -> Counter[tuple[str, ...]]:
    return Counter(zip(*(tokens[start:] for start in range(size)), strict=False))


def _failures(clip: Heard, duration: _Duration) -> Iterator[str]:
    reference, transcript = clip.tokens
    gap = clip.details.get("gap", 0)
    is_silent = gap >= clip.details.get("seconds", float("inf")) or not transcript
    if reference != transcript and not is_silent:  # a recogniser invents words for silence
        yield from _losses(clip, is_short=duration.for_its_system * _SHORT_RATIO <= 1)
        yield from _additions(clip)
    if is_silent or gap >= _LONG_GAP_SECONDS + _length_class(clip) / 2:
        yield "long_silence"
    if not all(1 / _ODD_RATIO < ratio < _ODD_RATIO for ratio in duration):
        yield "odd_duration"
    if not is_silent:
        yield from _failures_of_turns(clip)


def _failures_of_turns(clip: Heard) -> Iterator[str]:
    if len(turns := [turn.text for turn in script_turns(clip.text)]) > 1:
        places = find_parts(turns, plain_tokens(clip.transcript, clip.language), clip.language)
        lost = (text for text, place in zip(turns, places, strict=True) if not place)
        if any(len(plain_tokens(text, clip.language)) >= _passage(clip) for text in lost):
            yield "skipped_turn"
    if any(is_in_wrong_voice(turn, _WRONG_VOICE_SECONDS + _length_class(clip) / 2) for turn in clip.voices):
        yield "wrong_voice"
    if drifted(clip.voices):
        yield "voice_drift"


def _losses(clip: Heard, *, is_short: bool) -> Iterator[str]:
    """In a clip that is too short for its text, a smaller loss is no slip of the recogniser's."""
    size, letters = (_passage(clip) - 1, 1) if is_short else (_passage(clip), _LETTERS_IN_A_PASSAGE)
    stretches = _with_gaps_closed(clip.stretches)
    *within, last = (-_surplus(stretch, clip.language, letters) for stretch in stretches)
    ends_wrongly = stretches[-1].said != stretches[-1].heard and bool(stretches[-1].said)
    if last >= size or (ends_wrongly and clip.details.get("last_level", -100) > _ABRUPT_END_DECIBELS):
        yield "cut_off"
    if any(lost >= size for lost in within):
        yield "skipped"


def _additions(clip: Heard) -> Iterator[str]:
    size, run = _passage(clip), _in_tokens(_WORDS_IN_A_PASSAGE, clip.language)
    expected, heard = (_runs(tokens, run) for tokens in clip.tokens)
    end = 0
    for stretch in _with_gaps_closed(clip.stretches):
        tokens = stretch.heard.split()
        start, end = end, end + len(tokens)
        added = _surplus(stretch, clip.language, _LETTERS_IN_A_PASSAGE)
        # Recognisers stick on one word too, so in a long text that has to go on for longer.
        if added < size or (len(set(tokens)) == 1 and added < size * (size - run + 1)):
            continue
        around = _runs(clip.tokens[1][max(start - 1, 0) : end + 1], run)
        again = sum(count for each, count in around.items() if heard[each] > max(expected[each], 1))
        yield "repeated" if again and 2 * (again + run - 1) >= added else "extra_speech"


def _with_gaps_closed(stretches: Sequence[Stretch]) -> list[Stretch]:
    """A passage that was lost or added often aligns in two parts, around one word that matches by chance."""
    closed: list[Stretch] = []
    for stretch in stretches:
        closed.append(stretch)
        if len(closed) < 3 or closed[-2].said != closed[-2].heard or " " in closed[-2].said:
            continue
        before, _, after = closed[-3:]
        is_one_sided = not (before.said or after.said) or not (before.heard or after.heard)
        if is_one_sided and any(" " in part for part in (before.said, before.heard, after.said, after.heard)):
            closed[-3:] = [joined(closed[-3:])]
    return closed


def _surplus(stretch: Stretch, language: str, least_letters: int) -> int:
    """The tokens added, or lost if negative. Letters count too: "every one" is no more than "everyone"."""
    tokens = len(stretch.heard.split()) - len(stretch.said.split())
    letters = len(stretch.heard.replace(" ", "")) - len(stretch.said.replace(" ", ""))
    # A numeral is far shorter than its words, and nothing is lost.
    is_numeral = re.search(r"\d", stretch.said + stretch.heard) and stretch.said and stretch.heard
    is_speech = is_unspaced(language) or abs(letters) >= least_letters
    return tokens if is_speech and not is_numeral else 0


def _timed(clips: Collection[Heard]) -> list[tuple[Heard, float, int]]:
    """Those that have a length and a text, with their seconds and letters."""
    sizes = ((clip, clip.details.get("seconds", 0), len("".join(clip.tokens[0]))) for clip in clips)
    return [(clip, seconds, letters) for clip, seconds, letters in sizes if seconds and letters]


def _durations(clips: Collection[Heard], timing: Timing) -> dict[Heard, _Duration]:
    """A ratio is only as far from 1 as the text's length and the other systems' clips both make it."""
    ratios: dict[Any, dict[Heard, tuple[float, float]]] = defaultdict(dict)
    for clip, seconds, letters in _timed(clips):
        by_text = _PADDING_SECONDS + timing.seconds_per_letter * letters
        others = [its for system, its in timing.by_item[clip.item] if system != clip.system]
        ratios[clip.system][clip] = seconds / by_text, seconds / median(others or [by_text])
    durations = {}
    for own in ratios.values():
        has_habits = len(own) >= _CLIPS_FOR_A_HABIT
        habits = [median(each) if has_habits else 1 for each in zip(*own.values(), strict=True)]
        for clip, pair in own.items():
            for_its_system = (ratio / habit for ratio, habit in zip(pair, habits, strict=True))
            durations[clip] = _Duration(median([1, *pair]), median([1, *for_its_system]))
    return durations
