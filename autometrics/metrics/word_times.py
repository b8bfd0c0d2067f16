"""When each word of a dialogue or a long clip was said."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from autometrics.asr.base import RATE, WINDOW
from autometrics.metrics.diagnosis.alignment import find_parts, plain_tokens
from autometrics.metrics.diagnosis.waveform import waveform_facts
from autometrics.recipes import fingerprint
from autometrics.samples import Sample, TimedWord
from autometrics.text.dialogue import script_turns, sentences
from autometrics.toolkit import Toolkit
from autometrics.weights import ModelError

_Hear = Callable[[tuple[float, float]], list[TimedWord] | None]
_WORD_SECONDS = 0.25
_ROOM_SECONDS = 0.9


def waveform(sample: Sample, toolkit: Toolkit) -> dict[str, float]:
    """Cached, so that CER and WER decode a clip once between them."""
    assert sample.audio is not None  # `inputs` turns such samples away
    key = fingerprint("whole waveform", sample.audio.sha256)
    facts: dict[str, float] | None = toolkit.cache.get(key)
    if facts is None:
        toolkit.cache.put(key, facts := waveform_facts(sample.audio.load()))
    return facts


def timed_words(sample: Sample, toolkit: Toolkit) -> list[TimedWord] | None:
    """None for a short clip that is no dialogue, and where the recogniser gives no times.

    Whisper can leave out all that one voice says. So where the transcript lacks a passage and the audio
    has room for it, that stretch alone is heard again."""
    audio, language, seconds = sample.audio, sample.language, waveform(sample, toolkit)["seconds"]
    if audio is None or (seconds <= WINDOW / RATE and not script_turns(sample.text)):
        return None

    def hear(span: tuple[float, float] | None = None) -> list[TimedWord] | None:
        # A clip that comes with its transcript is not recognised again only for its times.
        return toolkit.timed_words(
            audio, language, sample.text, span, only_cached=sample.transcript is not None
        )

    if (words := hear()) is None:
        return None
    whole = [sentence.text for sentence in sentences(sample.text)]
    # A stretch may hold two voices, and lose one of them again. Last come the parts of sentences.
    for parts in (whole, whole, plain_tokens(" ".join(whole), language)):
        words = _mended(words, parts, language, seconds, hear)
    return words


def _mended(
    words: list[TimedWord], parts: Sequence[str], language: str, seconds: float, hear: _Hear
) -> list[TimedWord]:
    places, mended = find_parts(parts, [word.text for word in words], language), list(words)
    runs = [
        list(run)
        for is_found, run in itertools.groupby(range(len(parts)), lambda n: bool(places[n]))
        if not is_found
    ]
    for first, last in reversed([(run[0], run[-1]) for run in runs]):
        start = places[first - 1].stop if first else 0
        stop = places[last + 1].start if last + 1 < len(parts) else len(words)
        # The time of a word nearby has spread over what was left out.
        before, after = mended[max(start - 2, 0) : start], mended[stop : stop + 2]
        begins = round(before[0].start + len(before) * _WORD_SECONDS, 2) if before else 0.0
        ends = round(after[-1].end - len(after) * _WORD_SECONDS, 2) if after else seconds
        lost = parts[first : last + 1]
        tokens = plain_tokens(" ".join(lost), language)
        if len(tokens) < 2 or ends - begins < _ROOM_SECONDS:
            continue
        again = hear((begins, ends)) or []
        heard = set(plain_tokens("".join(word.text for word in again), language))
        own = find_parts(lost, [word.text for word in again], language)
        # A recogniser invents words for a pause, so some must be the right ones.
        if any(own) and sum(token in heard for token in tokens) >= max(min(len(again), len(tokens)) / 2, 2):
            found = [place for each in own for place in each]
            new = again[found[0] : found[-1] + 1]
            # Only a neighbour of what was found is cut back. The other still marks what is left to find.
            before = _within(before, 0, new[0].start) if own[0] else before
            after = _within(after, new[-1].end, seconds) if own[-1] else after
            mended[start - len(before) : stop + len(after)] = [*before, *new, *after]
    return mended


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
