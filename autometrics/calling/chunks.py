"""Audio that arrives in chunks: joining them, and timing them as a listener would hear them."""

import base64
import io
import json
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from autometrics.audio.containers import FILE_OPENING, WAV_OPENING, samples_chunk
from autometrics.audio.sound import AudioError, Sound, decode

_Arrivals = list[tuple[float, float]]
"""When each chunk of audio came, and how many seconds of it."""

# A WAV that is streamed cannot know its length, and states none or a huge one.
_UNKNOWN_WAV_BYTES = 1 << 30
_PLAIN_MONO_WAV = re.compile(rb"(?s)RIFF....WAVEfmt \x10\0\0\0\x01\0\x01\0(?!\0{4})(?P<rate>....).{6}\x10\0")
_FRAME_SECONDS, _AUDIBLE_RMS = 0.01, 0.01
_STALL_SECONDS = 0.1


class Pcm(NamedTuple):
    """How to read 16-bit samples that come with no header."""

    rate: int = 24_000
    channels: int = 1

    def decode(self, data: bytes) -> Sound:
        if len(data) % (2 * self.channels):
            raise AudioError("is cut off, or is not 16-bit PCM")
        frames = np.frombuffer(data, "<i2").reshape(-1, self.channels)
        return Sound(frames.mean(axis=1, dtype=np.float32) / np.float32(32768), self.rate)


class Chunk(NamedTuple):
    audio: bytes | Sound
    arrival: float = 0.0
    """In seconds after the request."""


class Speech(NamedTuple):
    sound: Sound
    arrivals: _Arrivals

    def timing(self) -> dict[str, float]:
        """With no `ttfa` if nothing is ever audible."""
        first, last = self.arrivals[0][0], self.arrivals[-1][0]
        waits, runs_out = [], first
        for arrival, seconds in self.arrivals:
            waits.append(max(arrival - runs_out, 0.0))
            runs_out = max(runs_out, arrival) + seconds
        timing = {
            "rtf": last / self.sound.seconds,
            "stalls": sum(wait > _STALL_SECONDS for wait in waits),
            "longest_wait": max(waits),
        }
        size = max(round(_FRAME_SECONDS * self.sound.rate), 1)
        frames = self.sound.samples[: len(self.sound.samples) // size * size].reshape(-1, size)
        if len(audible := np.flatnonzero(np.square(frames).mean(axis=1) > _AUDIBLE_RMS**2)):
            timing["ttfa"] = first + int(audible[0]) * size / self.sound.rate
        return {name: round(value, 6) for name, value in timing.items()}


def join_chunks(chunks: Sequence[Chunk], pcm: Pcm | None = None) -> Speech | None:
    """None if they hold no audio. They are sounds, or else pieces of a file, of WAV files or of `pcm`."""
    pieces = [(audio, arrival) for audio, arrival in chunks if isinstance(audio, bytes) and audio]
    timed = [(audio, at) for audio, at in chunks if isinstance(audio, Sound) and len(audio.samples)]
    if pieces and timed:
        raise AudioError("mixes bytes with samples")
    sounds, arrivals = [sound for sound, _ in timed], [(at, sound.seconds) for sound, at in timed]
    if pieces:
        sounds, arrivals = _from_bytes(pieces, pcm)
    if not sounds:
        return None
    rate = sounds[0].rate
    return Speech(Sound(np.concatenate([each.resampled(rate).samples for each in sounds]), rate), arrivals)


def _from_bytes(pieces: Sequence[tuple[bytes, float]], pcm: Pcm | None) -> tuple[list[Sound], _Arrivals]:
    """The network cuts a stream where it likes, so its files are found in the joined bytes."""
    data = b"".join(piece for piece, _ in pieces)
    starts = [found.start() for found in WAV_OPENING.finditer(data)] if WAV_OPENING.match(data) else [0]
    sounds, places, seconds = [], [0], [0.0]
    for start, end in pairwise([*starts, len(data)]):
        if sound := sound_in(file := data[start:end], pcm):
            sounds.append(sound)
            # A header often comes at once, long before any audio. After it, each byte lasts equally long.
            places += [start + (_header_size(file) if len(pieces) > 1 else 0), end]
            seconds += [seconds[-1], seconds[-1] + sound.seconds]
    heard = np.interp(np.cumsum([len(piece) for piece, _ in pieces]), places, seconds)
    lengths = np.diff(heard, prepend=0).tolist()
    return sounds, [(at, length) for (_, at), length in zip(pieces, lengths, strict=True) if length]


def sound_in(data: bytes, pcm: Pcm | None = None) -> Sound | None:
    """None if there are no samples. Raises AudioError, also for a WAV file that is cut off."""
    if not FILE_OPENING.match(data):
        if not pcm:
            raise AudioError("is damaged, or is not an audio file. For raw PCM, `synth` needs --rate")
        return pcm.decode(data)
    if data.startswith(b"RIFF") and (header := samples_chunk(data)):
        start, stated = header
        if len(data) - start < stated < _UNKNOWN_WAV_BYTES:
            raise AudioError(f"is cut off after {len(data) - start:,} of {stated:,} bytes")
        if len(data) == start:
            return None
        # A stream may hold thousands of such files, and the general decoder is slow to start.
        if len(data) - start == stated and stated % 2 == 0 and (plain := _PLAIN_MONO_WAV.match(data)):
            return Pcm(int.from_bytes(plain["rate"], "little")).decode(data[start:])
    return decode(data)


def _header_size(data: bytes) -> int:
    if data.startswith(b"RIFF") and (header := samples_chunk(data)):
        return header[0]
    if not FILE_OPENING.match(data):
        return 0
    import av  # slow to import, and most streams never need it

    with av.open(io.BytesIO(data), mode="r") as container:
        return max(next(container.demux(audio=0)).pos or 0, 0)


def from_base64(data: str | None) -> bytes:
    """Each chunk of a stream has its own padding, so they cannot be joined first."""
    bare = "".join((data or "").rpartition("base64,")[2].split())
    try:
        return base64.b64decode(bare + "=" * (-len(bare) % 4), validate=True)
    except ValueError:
        raise AudioError("is not base64") from None


def event_in(line: str) -> dict[str, Any]:
    """A whole reply's JSON, or that of a stream's line. `[DONE]` becomes an event of the type "done".

    Raises ValueError if it is no object, or if it reports an error."""
    text = line.removeprefix("data:").strip()
    if text in ("", "[DONE]"):
        return {"type": "done"} if text else {}
    try:
        found = json.loads(text)
    except ValueError:
        found = None
    if not isinstance(found, dict):
        raise ValueError("it is cut off, or is not JSON")
    if found.get("error") or str(found.get("type")).endswith("error"):
        raise ValueError(f"it reports an error, {json.dumps(found.get('error', found), ensure_ascii=False)}")
    return found
