"""When each word of a dialogue or a long clip was said."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from autometrics.asr.base import RATE, WINDOW
from autometrics.errors import ModelError
from autometrics.metrics.acoustics import waveform_facts
from autometrics.metrics.diagnosis.alignment import find_parts, plain_tokens
from autometrics.recipes import fingerprint
from autometrics.samples import Sample, TimedWord
from autometrics.text.dialogue import script_turns, sentences
from autometrics.text.markup import spoken
from autometrics.toolkit import Toolkit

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
    clip = _Clip(sample, toolkit)
    if (clip.seconds <= WINDOW / RATE and not script_turns(sample.text)) or (words := clip.hear()) is None:
        return None
    # The last word of a recogniser's window may seem to run on to the window's end.
    ends = [*(word.start for word in words[1:]), clip.seconds]
    words = [
        word._replace(end=max(min(word.end, end), word.start)) for word, end in zip(words, ends, strict=False)
    ]
    whole = [sentence.text for sentence in sentences(sample.text)]
    single = clip.tokens(" ".join(whole))
    # A stretch may hold two voices, and lose one of them again.
    for parts in (whole, whole, single):
        words = clip.mended(words, parts, clip.heard_again)
    for parts in (whole, single):
        words = clip.mended(words, parts, clip.unclear)
    return words


class _Gap(NamedTuple):
    """A run of the text's parts that was not found, with the times where it would be.

    It takes in the parts beside it that were misheard, as what was lost may lie on either side of those."""

    parts: Sequence[str]
    lost: int
    """How many of its tokens have no word at all."""
    start: float
    end: float


class _Clip:
    def __init__(self, sample: Sample, toolkit: Toolkit) -> None:
        self._sample, self._toolkit = sample, toolkit
        self.seconds = waveform(sample, toolkit)["seconds"]
        self.tokens = cache(partial(plain_tokens, language=sample.language))

    def hear(self, span: tuple[float, float] | None = None) -> list[TimedWord] | None:
        """The words of the clip, or of a span of it. None if there are no times.

        The same pass gives the clip's transcript, so ask for this first."""
        sample, toolkit, audio = self._sample, self._toolkit, self._sample.audio_to()
        recogniser = toolkit.recogniser(sample.language)
        recipe = recogniser.recipe(sample.language)
        key, found = toolkit.recall("timed words", audio.sha256, recipe, *span or (), made_from=[audio])
        # A clip that comes with its transcript is not recognised again only for its times.
        if found is None and sample.transcript is None:
            sound = audio.load().part(*span) if span else audio.load()
            text, words = recogniser.transcribe_timed(sound, sample.language, spoken(sample.text))
            if not span:
                toolkit.cache.put(toolkit.recall("transcript", audio.sha256, recipe, made_from=())[0], text)
            toolkit.cache.put(key, found := {"words": words})
        if not found or found["words"] is None:
            return None
        offset = span[0] if span else 0
        return [TimedWord(word, *(round(offset + at, 2) for at in times)) for word, *times in found["words"]]

    def mended(
        self, words: list[TimedWord], parts: Sequence[str], fill: Callable[[_Gap], list[TimedWord]]
    ) -> list[TimedWord]:
        """With what `fill` makes of each gap."""
        places, mended = find_parts(parts, [word.text for word in words], self._sample.language), list(words)

        def is_certain(number: int) -> bool:
            heard = {token for place in places[number] for token in self.tokens(words[place].text)}
            return not heard.isdisjoint(self.tokens(parts[number]))

        groups = itertools.groupby(range(len(parts)), is_certain)
        for run in reversed([list(run) for certain, run in groups if not certain]):
            start = places[run[0] - 1].stop if run[0] else 0
            stop = places[run[-1] + 1].start if run[-1] + 1 < len(parts) else len(words)
            # The time of a word nearby has spread over what was left out.
            before, after = mended[max(start - 2, 0) : start], mended[stop : stop + 2]
            begins = round(before[0].start + len(before) * _WORD_SECONDS, 2) if before else 0.0
            ends = round(after[-1].end - len(after) * _WORD_SECONDS, 2) if after else self.seconds
            lost = sum(len(self.tokens(parts[number])) for number in run if not places[number])
            is_worth_it = lost > 1 and ends - begins >= _ROOM_SECONDS
            if is_worth_it and (new := fill(_Gap(parts[run[0] : run[-1] + 1], lost, begins, ends))):
                around = _within(before, 0, new[0].start), _within(after, new[-1].end, self.seconds)
                mended[start - len(before) : stop + len(after)] = [*around[0], *new, *around[1]]
        return mended

    def heard_again(self, gap: _Gap) -> list[TimedWord]:
        again, tokens = self.hear((gap.start, gap.end)) or [], self.tokens(" ".join(gap.parts))
        texts = [word.text for word in again]
        heard = set(self.tokens("".join(texts)))
        found = [place for own in find_parts(gap.parts, texts, self._sample.language) for place in own]
        # A recogniser invents words for a pause, so some must be right, and not only those misheard before.
        right, misheard = sum(token in heard for token in tokens), len(tokens) - gap.lost
        is_right = right >= max(min(len(again), len(tokens)) / 2, 2, misheard + 1)
        return again[found[0] : found[-1] + 1] if found and is_right else []

    def unclear(self, gap: _Gap) -> list[TimedWord]:
        parts, lost, start, end = gap
        count = len(self.tokens(" ".join(parts)))
        pace = self.seconds / max(len(self.tokens(self._sample.text)), count)
        # The misheard words were said, so their time is no room for the lost ones.
        if end - start - (count - lost) * pace < _PAUSE_SECONDS + lost * _WORD_SECONDS:
            return []
        sound = self._sample.audio_to().load()
        part = sound.part(start + _PAUSE_SECONDS, end - _PAUSE_SECONDS).samples  # the ends may be neighbours'
        if not len(part) or part.std() < _LEVEL_OF_SPEECH * sound.samples.std():
            return []
        times = [round(start + (end - start) * number / count, 2) for number in range(count + 1)]
        return [TimedWord(" x", *pair) for pair in itertools.pairwise(times)]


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
