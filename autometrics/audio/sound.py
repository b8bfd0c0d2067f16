"""A mono sound: decoding, resampling, levelling and writing one, with no ffmpeg program."""

import hashlib
import io
import math
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from autometrics.audio.containers import MPEG_OPENING, whole_streams
from autometrics.audio.containers import AudioError as AudioError
from autometrics.audio.decoders import (
    Block,
    Bytes,
    Header,
    ffmpeg_blocks,
    libsndfile_blocks,
    libsndfile_reads_whole,
    read_blocks,
    was_misread,
)

Samples = NDArray[np.float32]

AUDIO_SUFFIXES = frozenset(
    {".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".m4a", ".aac", ".aif", ".aiff"}
)
# In all channels together: an hour of mono or half an hour of stereo at 48 kHz, and 720 MB decoded.
MOST_SAMPLES = 180_000_000
_OPPOSITE_PHASE = (
    "has two channels in opposite phase, which cancel in mono. Only the first is scored and played."
)
# Averaging keeps all the energy of equal channels, and half that of unrelated ones.
_LEFT_BY_CANCELLING = 0.1
# Float samples go a little past 1, or far past it for an instant. Not this far for a hundredth of a second.
_FAR_PAST_FULL_SCALE, _INSTANT = 32, 0.01
_MOST_STREAMS = 10_000
_UNKNOWN_LENGTH = 1 << 62
_GATING_BLOCK_SECONDS = 0.4
_HIGHEST_SAMPLE = 32767 / 32768
_SILENT_PEAK = 10 ** (-60 / 20)
_PAUSE_SECONDS = 0.2


class TooLongError(AudioError):
    """The audio lasts longer, or holds more samples, than the caller allows."""


@dataclass(frozen=True, eq=False)
class Sound:
    """Mono samples, nominally between -1 and 1."""

    samples: Samples
    rate: int
    warning: str = ""
    """What had to be done to its file to make it usable, in words that follow the file's name."""
    was_misread: Callable[[], bool] = bool
    """Tells whether earlier versions made another sound of its file, so that their scores are wrong."""

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    @property
    def peak(self) -> float:
        return float(max(self.samples.max(initial=0.0), -self.samples.min(initial=0.0)))

    @property
    def is_silent(self) -> bool:
        return self.peak < _SILENT_PEAK

    def part(self, start: float, end: float) -> "Sound":
        """Between two times, in seconds. It shares this sound's memory."""
        return Sound(self.samples[round(start * self.rate) : round(end * self.rate)], self.rate)

    def windows(self, seconds: float) -> list[tuple[float, float]]:
        """The starts and ends of parts of about this length, each cut where the sound nearby is quietest."""
        count, size = max(round(self.seconds / seconds), 1), max(round(_PAUSE_SECONDS * self.rate), 1)
        length, cuts = self.seconds / count, [0.0]
        for number in range(1, count):
            earliest = (number - 0.25) * length
            nearby = self.part(earliest, earliest + length / 2).samples
            energy = np.cumsum(np.square(nearby), dtype=float)
            quietest = int((energy[size:] - energy[:-size]).argmin())
            cuts.append(round(earliest + (quietest + size / 2) / self.rate, 2))
        return list(pairwise([*cuts, self.seconds]))

    def resampled(self, rate: int) -> "Sound":
        if rate == self.rate:
            return self
        return Sound(soxr.resample(self.samples, self.rate, rate), rate)

    def resampled_as_torchaudio(self, rate: int) -> "Sound":
        """By its default: a Hann-windowed sinc with 6 zero crossings, and a roll-off of 0.99."""
        if rate == self.rate:
            return self
        from scipy.signal import resample_poly  # slow to import

        up, down = Fraction(rate, self.rate).as_integer_ratio()
        step = 0.99 / max(up, down)
        crossings = np.arange(-int(6 / step), int(6 / step) + 1) * step
        taps = step * np.sinc(crossings) * np.cos(crossings * np.pi / 12) ** 2
        return Sound(resample_poly(self.samples, up, down, window=taps).astype(np.float32), rate)

    def to_wav(self) -> bytes:
        """16-bit PCM with a bare 44-byte header: no metadata."""
        pcm = np.clip(np.rint(self.samples * 32768), -32768, 32767).astype(np.int16)
        buffer = io.BytesIO()
        soundfile.write(buffer, pcm, self.rate, format="WAV", subtype="PCM_16")
        return buffer.getvalue()


def loudness(sound: Sound) -> float | None:
    """Integrated loudness in LUFS by ITU-R BS.1770, or None for a sound too short or too quiet for one."""
    import pyloudnorm  # it brings scipy.signal, which is slow to import

    if sound.is_silent or sound.seconds <= _GATING_BLOCK_SECONDS:
        return None
    lufs = float(pyloudnorm.Meter(sound.rate).integrated_loudness(sound.samples.astype(np.float64)))
    return lufs if math.isfinite(lufs) else None


def levelled(sound: Sound, lufs: float) -> Sound:
    """The sound at this loudness, or as near as it gets without clipping."""
    measured = loudness(sound)
    gain = 1.0 if measured is None else 10 ** ((lufs - measured) / 20)
    return without_clipping(Sound(sound.samples * np.float32(gain), sound.rate))


def without_clipping(sound: Sound) -> Sound:
    if sound.peak <= 1:
        return sound
    return Sound(sound.samples * np.float32(_HIGHEST_SAMPLE / sound.peak), sound.rate)


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def decode(
    source: Path | bytes | IO[bytes],
    *,
    max_seconds: float | None = None,
    span: tuple[float, float] | None = None,
    most_samples: int = MOST_SAMPLES,
) -> Sound:
    """Decode by content, whatever the file is called, and average the channels. `span` is in seconds.

    The file is read to its end, whatever its header counts. Of two channels in opposite phase, whose
    average would be silence, the first is taken.
    """
    if isinstance(source, Path):
        try:
            with source.open("rb") as opened:
                return decode(opened, max_seconds=max_seconds, span=span, most_samples=most_samples)
        except OSError as error:
            raise AudioError(f"cannot be read ({error.strerror})") from error
    file = Bytes(source) if isinstance(source, bytes) else source
    limit = _Limit(max_seconds, most_samples)
    file.seek(0)
    if span or not MPEG_OPENING.match(file.read(3)):
        file.seek(0)
        with suppress(soundfile.SoundFileError), soundfile.SoundFile(file) as reader:
            # A span that lies within what the header counts is read without the hours around it.
            if span and span[1] * reader.samplerate <= reader.frames < _UNKNOWN_LENGTH:
                start, end = (round(seconds * reader.samplerate) for seconds in span)
                return _mixed_down(read_blocks(reader, end - reader.seek(min(start, end))), limit)
            # A long file is refused before any of it is read. An MP3's length is only an estimate.
            if not span and reader.format != "MP3" and reader.frames < _UNKNOWN_LENGTH:
                limit.check(reader.frames, reader.channels, reader.samplerate)
    file.seek(0)
    return _decoded(file.read(), span, limit)


def decoding_warning(path: Path, header: Header | None) -> str:
    """Most files are mono integers, which need no warning, and their header shows that with no decoding."""
    if header and header.channels != 2 and not header.is_float:
        return ""
    try:
        return decode(path).warning
    except AudioError:
        return ""


class _Limit(NamedTuple):
    seconds: float | None
    samples: int

    def check(self, frames: int, channels: int, rate: int) -> None:
        if self.seconds is not None and frames / rate > self.seconds:
            raise TooLongError(f"lasts longer than the limit of {self.seconds:g} seconds")
        if frames * channels > self.samples:
            minutes = self.samples / channels / rate / 60
            raise TooLongError(
                f"holds more than the limit of {self.samples:,} samples, which is {minutes:.1f} minutes "
                f"of {'mono' if channels == 1 else f'{channels} channels'} at {rate / 1000:g} kHz"
            )


def _decoded(data: bytes, span: tuple[float, float] | None, limit: _Limit) -> Sound:
    streams = whole_streams(data)
    if len(streams) > _MOST_STREAMS:
        raise TooLongError(f"joins more than the limit of {_MOST_STREAMS:,} streams")

    def read_with(decoder: Callable[[bytes], Iterator[Block]]) -> Sound:
        blocks = chain.from_iterable(map(decoder, streams))
        return _mixed_down(_within(blocks, span) if span else blocks, limit)

    sound = None
    with suppress(soundfile.SoundFileError):
        if all(map(libsndfile_reads_whole, streams)):
            sound = read_with(libsndfile_blocks)
    is_plain = sound is not None and streams == [data]
    sound = sound or read_with(ffmpeg_blocks)
    if is_plain and not sound.warning:
        return sound
    return replace(sound, was_misread=partial(was_misread, data, sound.seconds, sound.warning))


def _mixed_down(blocks: Iterable[Block], limit: _Limit) -> Sound:
    # These grow in place, where joining a list of blocks would hold the clip twice.
    average, first, shapes = bytearray(), bytearray(), set()
    frames, rate, channels_energy, average_energy = 0, 0, 0.0, 0.0
    for block, rate in blocks:
        shapes.add((rate, block.shape[1]))
        if len(shapes) > 1:
            raise AudioError("joins streams that differ in their sample rate or number of channels")
        frames += len(block)
        limit.check(frames, block.shape[1], rate)
        mono = block[:, 0] if block.shape[1] == 1 else np.mean(list(block.T), axis=0)
        if not np.isfinite(mono).all():
            raise AudioError("holds samples that are NaN or infinite")
        average += mono.tobytes()
        if block.shape[1] == 2:
            first += block[:, 0].tobytes()
            channels_energy += float(np.square(block).sum()) / 2
            average_energy += float(np.square(mono).sum())
    if not frames:
        raise AudioError("holds no audio samples")
    if average_energy < _LEFT_BY_CANCELLING * channels_energy:
        channel = Sound(np.frombuffer(first, np.float32), rate, _OPPOSITE_PHASE)
        if not channel.is_silent:
            return _within_full_scale(channel)
    return _within_full_scale(Sound(np.frombuffer(average, np.float32), rate))


def _within_full_scale(sound: Sound) -> Sound:
    """A float file can hold the numbers of an integer one, if its writer forgot to divide them."""
    peak, instant = sound.peak, _INSTANT * min(sound.rate, len(sound.samples))
    if peak < _FAR_PAST_FULL_SCALE or np.sum(np.abs(sound.samples) > _FAR_PAST_FULL_SCALE) < instant:
        return sound
    bits = next((bits for bits in (16, 24) if peak <= 2**bits), 32)
    warning = (
        f"has float samples of up to {peak:,.0f} times full scale. They are taken for {bits}-bit "
        f"values, and divided by {2 ** (bits - 1):,} before they are scored and played."
    )
    samples = sound.samples / np.float32(2 ** (bits - 1))
    return Sound(samples, sound.rate, " It also ".join(filter(None, [sound.warning, warning])))


def _within(blocks: Iterator[Block], span: tuple[float, float]) -> Iterator[Block]:
    passed = 0
    for block, rate in blocks:
        start, end = (max(0, round(min(seconds * rate, sys.maxsize)) - passed) for seconds in span)
        if not end:
            return
        yield block[start:end], rate
        passed += len(block)
