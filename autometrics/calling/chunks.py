"""Audio that arrives in chunks: joining them, and timing them as a listener would hear them."""

import base64
import io
import itertools
import json
import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from autometrics.audio.sound import AudioError, Sound, decode

_FILE_OPENINGS = (b"RIFF", b"OggS", b"fLaC", b"ID3")
# A WAV that is streamed cannot know its length, and states none or a huge one.
_UNKNOWN_WAV_BYTES = 1 << 30
_PLAIN_HEADER_BYTES = 44
_FRAME_SECONDS, _AUDIBLE_RMS = 0.01, 0.01
_STALL_SECONDS = 0.1


class Pcm(NamedTuple):
    """How to read 16-bit samples that come with no header."""

    rate: int = 24_000
    channels: int = 1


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
    pieces = [(each.audio, each.arrival) for each in chunks if isinstance(each.audio, bytes) and each.audio]
    sounds = [(each.audio, each.arrival) for each in chunks if isinstance(each.audio, Sound)]
    if pieces and sounds:
        raise AudioError("mixes bytes with samples")
    pieces = _under_one_header(pieces)
    if not all(data.startswith(b"RIFF") for data, _ in pieces):
        return _one_file(pieces, pcm)
    sounds += [(sound, arrival) for data, arrival in pieces if (sound := _decoded(data, None))]
    if not (sounds := [(sound, arrival) for sound, arrival in sounds if len(sound.samples)]):
        return None
    rate = sounds[0][0].rate
    samples = np.concatenate([sound.resampled(rate).samples for sound, _ in sounds])
    return Speech(Sound(samples, rate), [(arrival, sound.seconds) for sound, arrival in sounds])


def _under_one_header(pieces: list[tuple[bytes, float]]) -> list[tuple[bytes, float]]:
    """Whole WAV files of one format, as pieces of one file. Thousands are slow to decode one by one."""
    start = _PLAIN_HEADER_BYTES
    if len(pieces) < 2 or not all(
        data.startswith(b"RIFF")
        and data[8:40] == pieces[0][0][8:40]
        and _wav_header(data) == (start, len(data) - start)
        for data, _ in pieces
    ):
        return pieces
    size = sum(len(data) - start for data, _ in pieces)
    header = struct.pack("<4sI32sI", b"RIFF", size + start - 8, pieces[0][0][8:40], size)
    return [(header, pieces[0][1]), *((data[start:], arrival) for data, arrival in pieces)]


def _one_file(pieces: Sequence[tuple[bytes, float]], pcm: Pcm | None) -> Speech | None:
    data = b"".join(piece for piece, _ in pieces)
    pcm = None if data.startswith(_FILE_OPENINGS) else pcm
    if not (sound := _decoded(data, pcm)):
        return None
    # A header often comes at once, long before any audio. After it, each byte stands for the same time.
    header = 0 if pcm or len(pieces) == 1 else _header_size(data)
    ends = [max(end - header, 0) for end in itertools.accumulate(len(piece) for piece, _ in pieces)]
    shares = np.diff(ends, prepend=0) / ends[-1]
    arrivals = zip((arrival for _, arrival in pieces), (shares * sound.seconds).tolist(), strict=True)
    return Speech(sound, [(arrival, seconds) for arrival, seconds in arrivals if seconds])


def _decoded(data: bytes, pcm: Pcm | None) -> Sound | None:
    if pcm:
        if len(data) % (2 * pcm.channels):
            raise AudioError("is cut off, or is not 16-bit PCM")
        frames = np.frombuffer(data, "<i2").reshape(-1, pcm.channels)
        return Sound(frames.mean(axis=1, dtype=np.float32) / np.float32(32768), pcm.rate)
    if data.startswith(b"RIFF") and (header := _wav_header(data)):
        start, stated = header
        if len(data) - start < stated < _UNKNOWN_WAV_BYTES:
            raise AudioError(f"is cut off after {len(data) - start:,} of {stated:,} bytes")
        if len(data) == start:
            return None
    return decode(data)


def _wav_header(data: bytes) -> tuple[int, int] | None:
    """Where the samples start, and how many bytes of them the header promises."""
    start = 12
    while start + 8 <= len(data):
        name, size = struct.unpack_from("<4sI", data, start)
        if name == b"data":
            return start + 8, size
        start += 8 + size + size % 2
    return None


def _header_size(data: bytes) -> int:
    if data.startswith(b"RIFF") and (header := _wav_header(data)):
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


def events_in(lines: Iterable[str]) -> Iterator[dict[str, Any]]:
    """A stream's server-sent events, with `[DONE]` as one of the type "done". Raises ValueError."""
    for line in lines:
        if line.startswith("data:") and (data := line.removeprefix("data:").strip()):
            yield {"type": "done"} if data == "[DONE]" else checked_json(data)


def checked_json(text: str) -> dict[str, Any]:
    """Raises ValueError if it is no object, or if it reports an error."""
    try:
        found = json.loads(text)
    except ValueError:
        found = None
    if not isinstance(found, dict):
        raise ValueError("it is cut off, or is not JSON")
    if found.get("error") or str(found.get("type")).endswith("error"):
        raise ValueError(f"it reports an error, {json.dumps(found.get('error', found), ensure_ascii=False)}")
    return found
