"""Decoding, resampling and writing audio, with no ffmpeg program."""

import hashlib
import io
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from autometrics.errors import InputError

Samples = NDArray[np.float32]

AUDIO_SUFFIXES = frozenset(
    {".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".m4a", ".aac", ".aif", ".aiff"}
)
# In all channels together: an hour of mono or half an hour of stereo at 48 kHz, and 720 MB decoded.
MOST_SAMPLES = 180_000_000
OPPOSITE_PHASE = (
    "has two channels in opposite phase, which cancel in mono. Only the first is scored and played."
)
# Averaging keeps all the energy of equal channels, and half that of unrelated ones.
_LEFT_BY_CANCELLING = 0.1
_UNKNOWN_LENGTH = 1 << 62
_SILENT_PEAK = 10 ** (-60 / 20)
_BLOCK_SAMPLES = 1 << 18
# ffmpeg also reads playlists, which would let an uploaded file name other files or hosts.
_CONTAINERS = "wav,w64,flac,mp3,ogg,mov,aac,aiff,caf,matroska,avi"


class AudioError(InputError):
    """The bytes are not usable audio."""


class TooLongError(AudioError):
    """The audio lasts longer, or holds more samples, than the caller allows."""


@dataclass(frozen=True, eq=False)
class Sound:
    """Mono samples, nominally between -1 and 1."""

    samples: Samples
    rate: int
    opposite_phase: bool = False
    """Whether this is one channel of a file whose two channels cancel."""

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    @property
    def peak(self) -> float:
        return float(max(self.samples.max(initial=0.0), -self.samples.min(initial=0.0)))

    @property
    def is_silent(self) -> bool:
        return self.peak < _SILENT_PEAK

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

    Of two channels in opposite phase, whose average would be silence, the first is taken.
    """
    if isinstance(source, Path):
        try:
            with source.open("rb") as opened:
                return decode(opened, max_seconds=max_seconds, span=span, most_samples=most_samples)
        except OSError as error:
            raise AudioError(f"cannot be read ({error.strerror})") from error
    file = io.BytesIO(source) if isinstance(source, bytes) else source
    limit = _Limit(max_seconds, most_samples)
    with suppress(soundfile.SoundFileError):
        return _mixed_down(_libsndfile_blocks(file, span, limit), limit)
    file.seek(0)
    blocks = _ffmpeg_blocks(file)
    return _mixed_down(_within(blocks, span) if span else blocks, limit)


def is_in_opposite_phase(path: Path) -> bool:
    """Most files are mono, which their header shows with no decoding."""
    with suppress(soundfile.SoundFileError, OSError), path.open("rb") as file:
        if soundfile.info(file).channels != 2:
            return False
    try:
        return decode(path).opposite_phase
    except AudioError:
        return False


def stated_rate(path: Path) -> int | None:
    """From the header, where that can be read with no decoding."""
    with suppress(soundfile.SoundFileError, OSError), path.open("rb") as file:
        return int(soundfile.info(file).samplerate)
    return None


class _Block(NamedTuple):
    frames: Samples
    """A column for each channel."""
    rate: int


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


def _mixed_down(blocks: Iterator[_Block], limit: _Limit) -> Sound:
    # These grow in place, where joining a list of blocks would hold the clip twice.
    average, first = bytearray(), bytearray()
    frames, rate, channels_energy, average_energy = 0, 0, 0.0, 0.0
    for block, rate in blocks:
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
        channel = Sound(np.frombuffer(first, np.float32), rate, opposite_phase=True)
        if not channel.is_silent:
            return channel
    return Sound(np.frombuffer(average, np.float32), rate)


def _libsndfile_blocks(file: IO[bytes], span: tuple[float, float] | None, limit: _Limit) -> Iterator[_Block]:
    with soundfile.SoundFile(file) as reader:
        left = sys.maxsize
        if span:
            start, end = (min(reader.frames, round(seconds * reader.samplerate)) for seconds in span)
            left = max(0, end - reader.seek(start))
        elif reader.format != "MP3" and reader.frames < _UNKNOWN_LENGTH:  # an MP3's length is an estimate
            limit.check(reader.frames, reader.channels, reader.samplerate)
        frames = _BLOCK_SAMPLES // reader.channels
        while len(block := reader.read(min(left, frames), dtype="float32", always_2d=True)):
            left -= len(block)
            yield _Block(block, reader.samplerate)


def _within(blocks: Iterator[_Block], span: tuple[float, float]) -> Iterator[_Block]:
    passed = 0
    for block, rate in blocks:
        start, end = (max(0, round(seconds * rate) - passed) for seconds in span)
        if not end:
            return
        yield _Block(block[start:end], rate)
        passed += len(block)


def _ffmpeg_blocks(file: IO[bytes]) -> Iterator[_Block]:
    import av  # slow to import, and most files never need it

    try:
        with av.open(file, mode="r", options={"format_whitelist": _CONTAINERS}) as container:
            if not container.streams.audio:
                raise AudioError("has no audio track")
            to_float = av.AudioResampler(format="fltp")
            for frame in container.decode(audio=0):
                for converted in to_float.resample(frame):
                    yield _Block(np.asarray(converted.to_ndarray(), np.float32).T, converted.sample_rate)
    except (av.FFmpegError, OSError, ValueError) as error:
        raise AudioError("is damaged, or is not WAV, FLAC, MP3, Ogg or M4A audio") from error
