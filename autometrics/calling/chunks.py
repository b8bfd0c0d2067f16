"""Audio that arrives in chunks: joining them, and timing them as a listener would hear them."""

import base64
import io
import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from autometrics.audio.decoders import samples_chunk
from autometrics.audio.sound import AudioError, Sound, decode

_FILE_OPENINGS = (b"RIFF", b"OggS", b"fLaC", b"ID3")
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
    arrivals: Sequence[tuple[float, float]]
    """When each chunk of audio came, and how many seconds of it."""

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
    """None if they hold no audio. They are sounds, whole WAV files, or pieces of one file or of `pcm`."""
    pieces = [(audio, arrival) for audio, arrival in chunks if isinstance(audio, bytes) and audio]
    sounds = [(audio, arrival) for audio, arrival in chunks if isinstance(audio, Sound)]
    if pieces and sounds:
        raise AudioError("mixes bytes with samples")
    if not all(data.startswith(b"RIFF") for data, _ in pieces):
        return _one_file(pieces, pcm)
    sounds += [(sound, arrival) for data, arrival in pieces if (sound := _decoded(data))]
    if not (sounds := [(sound, arrival) for sound, arrival in sounds if len(sound.samples)]):
        return None
    rate = sounds[0][0].rate
    samples = np.concatenate([sound.resampled(rate).samples for sound, _ in sounds])
    return Speech(Sound(samples, rate), [(arrival, sound.seconds) for sound, arrival in sounds])


def _one_file(pieces: Sequence[tuple[bytes, float]], pcm: Pcm | None) -> Speech | None:
    data = b"".join(piece for piece, _ in pieces)
    pcm = None if data.startswith(_FILE_OPENINGS) else pcm
    if not (sound := pcm.decode(data) if pcm else _decoded(data)):
        return None
    # A header often comes at once, long before any audio. After it, each byte stands for the same time.
    header = 0 if pcm or len(pieces) == 1 else _header_size(data)
    ends = np.maximum(np.cumsum([len(piece) for piece, _ in pieces]) - header, 0)
    lengths = (np.diff(ends, prepend=0) / ends[-1] * sound.seconds).tolist()
    return Speech(sound, [(at, seconds) for (_, at), seconds in zip(pieces, lengths, strict=True) if seconds])


def _decoded(data: bytes) -> Sound | None:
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
