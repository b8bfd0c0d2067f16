"""When each word of a dialogue or a long clip was said."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from autometrics.asr.base import RATE, WINDOW
from autometrics.audio.sound import Sound
from autometrics.errors import ModelError
from autometrics.metrics.acoustics import waveform_facts
from autometrics.metrics.diagnosis.alignment import find_parts, plain_tokens
from autometrics.recipes import fingerprint
from autometrics.samples import Sample, TimedWord
from autometrics.text.dialogue import script_turns, sentences
from autometrics.toolkit import Toolkit

_Fill = Callable[[Sequence[str], float, float], list[TimedWord]]
_WORD_SECONDS, _PAUSE_SECONDS = 0.25, 0.5
_ROOM_SECONDS = 0.9
_LEVEL_OF_SPEECH = 0.3  # of the whole clip's


def waveform(sample: Sample, toolkit: Toolkit) -> dict[str, float]:
    """Cached, so that CER and WER decode a clip once between them."""
    audio = sample.audio_to()
    key = fingerprint("whole waveform", audio.sha256)
    return toolkit.cache.kept(key, lambda: waveform_facts(audio.load()))


def timed_words(sample: Sample, toolkit: Toolkit) -> list[TimedWord] | None:
    """None for a short clip that is no dialogue, and where the recogniser gives no times.

    Whisper can leave out all that one voice says. So where the transcript lacks a passage and the audio
    has room for it, that stretch alone is heard again. Speech there that still gives no words is
    unclear, and not skipped: it gets an x for each word."""
    audio, language, seconds = sample.audio_to(), sample.language, waveform(sample, toolkit)["seconds"]
    if seconds <= WINDOW / RATE and not script_turns(sample.text):
        return None

    def hear(span: tuple[float, float] | None = None) -> list[TimedWord] | None:
        # A clip that comes with its transcript is not recognised again only for its times.
        return toolkit.timed_words(
            audio, language, sample.text, span, only_cached=sample.transcript is not None
        )

    if (words := hear()) is None:
        return None
    # The last word of a recogniser's window may seem to run on to the window's end.
    ends = [*(word.start for word in words[1:]), seconds]
    words = [
        word._replace(end=max(min(word.end, end), word.start)) for word, end in zip(words, ends, strict=False)
    ]

    def heard_again(lost: Sequence[str], start: float, end: float) -> list[TimedWord]:
        again, tokens = hear((start, end)) or [], plain_tokens(" ".join(lost), language)
        heard = set(plain_tokens("".join(word.text for word in again), language))
        found = [place for own in find_parts(lost, [word.text for word in again], language) for place in own]
        # A recogniser invents words for a pause, so some must be the right ones.
        is_right = sum(token in heard for token in tokens) >= max(min(len(again), len(tokens)) / 2, 2)
        return again[found[0] : found[-1] + 1] if found and is_right else []

    def unclear(lost: Sequence[str], start: float, end: float) -> list[TimedWord]:
        count = len(plain_tokens(" ".join(lost), language))
        if end - start < _PAUSE_SECONDS + count * _WORD_SECONDS or not _is_speech(audio.load(), start, end):
            return []
        times = [round(start + (end - start) * number / count, 2) for number in range(count + 1)]
        return [TimedWord(" x", *pair) for pair in itertools.pairwise(times)]

    whole = [sentence.text for sentence in sentences(sample.text)]
    single = plain_tokens(" ".join(whole), language)
    # A stretch may hold two voices, and lose one of them again.
    for parts in (whole, whole, single):
        words = _mended(words, parts, language, seconds, heard_again)
    for parts in (whole, single):
        words = _mended(words, parts, language, seconds, unclear)
    return words


def _mended(
    words: list[TimedWord], parts: Sequence[str], language: str, seconds: float, fill: _Fill
) -> list[TimedWord]:
    """`fill` is given each run of parts that was not found, with the times where it would be."""
    places, mended = find_parts(parts, [word.text for word in words], language), list(words)
    groups = itertools.groupby(range(len(parts)), lambda number: bool(places[number]))
    for run in reversed([list(run) for is_found, run in groups if not is_found]):
        start = places[run[0] - 1].stop if run[0] else 0
        stop = places[run[-1] + 1].start if run[-1] + 1 < len(parts) else len(words)
        # The time of a word nearby has spread over what was left out.
        before, after = mended[max(start - 2, 0) : start], mended[stop : stop + 2]
        begins = round(before[0].start + len(before) * _WORD_SECONDS, 2) if before else 0.0
        ends = round(after[-1].end - len(after) * _WORD_SECONDS, 2) if after else seconds
        lost = [parts[number] for number in run]
        is_worth_it = len(plain_tokens(" ".join(lost), language)) > 1 and ends - begins >= _ROOM_SECONDS
        if is_worth_it and (new := fill(lost, begins, ends)):
            around = _within(before, 0, new[0].start), _within(after, new[-1].end, seconds)
            mended[start - len(before) : stop + len(after)] = [*around[0], *new, *around[1]]
    return mended


def _is_speech(sound: Sound, start: float, end: float) -> bool:
    part = sound.part(start + _PAUSE_SECONDS, end - _PAUSE_SECONDS).samples  # the ends may be the neighbours'
    return bool(len(part)) and float(part.std()) >= _LEVEL_OF_SPEECH * float(sound.samples.std())


def _within(words: list[TimedWord], start: float, end: float) -> list[TimedWord]:
    return [TimedWord(text, *(min(max(at, start), end) for at in times)) for text, *times in words]


def time_words(samples: Iterable[Sample], toolkit: Toolkit) -> None:
    """Leave the times in the cache, with the transcripts that the same pass gives."""
    for sample in samples:
        try:
            timed_words(sample, toolkit)
        except ModelError:
            raise
        except Exception:
            continue


def timing_details(sample: Sample, transcript: str, toolkit: Toolkit) -> dict[str, Any]:
    """For an error rate. `sentence_times` has the start and end of each of `sentences`, if it was heard."""
    if (words := timed_words(sample, toolkit)) is None:
        return {}
    heard = [word.text for word in words]
    places = find_parts([sentence.text for sentence in sentences(sample.text)], heard, sample.language)
    times = [[words[place[0]].start, words[place[-1]].end] if place else None for place in places]
    fuller = "".join(heard).strip()
    is_fuller = "".join(fuller.split()) != "".join(transcript.split())
    return {"sentence_times": times, **({"transcript_heard_again": fuller} if is_fuller else {})}
