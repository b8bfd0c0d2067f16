"""Bytes to blocks of samples, read to their end.

libsndfile stops where a header says, so a file that it could cut short is left to ffmpeg.
"""

import io
import math
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, groupby, islice
from operator import attrgetter
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import soundfile
from numpy.typing import NDArray

from autometrics.audio.containers import ANOTHER_FILE, MIXED_FORMATS, MPEG_OPENING, AudioError

Block = tuple[NDArray[np.float32], int]
"""Frames, with a column for each channel, and their rate."""

# What a whole WebM file can have between its packets, in time and in bytes.
_ENCODER_DELAY_SECONDS, _FRAMING_BYTES = 0.15, 256
# Decoders differ by this much in what they make of an MP3 encoder's delay.
_MPEG_DELAY_SAMPLES = 1200
_BLOCK_SAMPLES = 1 << 18
# ffmpeg also reads playlists, which would let an uploaded file name other files or hosts.
_CONTAINERS = "wav,w64,flac,mp3,ogg,mov,aac,aiff,caf,matroska,avi"


class Header(NamedTuple):
    rate: int
    channels: int
    is_float: bool


def read_header(path: Path) -> Header | None:
    with suppress(soundfile.SoundFileError, OSError, AudioError), path.open("rb") as file:
        is_mpeg = MPEG_OPENING.match(file.read(3))
        file.seek(0)
        if is_mpeg:  # libsndfile's decoder prints warnings that name no file
            with _opened_by_ffmpeg(file) as container:
                track = container.streams.audio[0]
                return Header(track.rate, track.channels, is_float=False)
        info = soundfile.info(file)
        return Header(info.samplerate, info.channels, info.subtype in ("FLOAT", "DOUBLE"))
    return None


class Bytes(io.BytesIO):
    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        """A streamed header can send libsndfile out of range, and an error here would print a traceback."""
        try:
            return super().seek(offset, whence)
        except (OverflowError, ValueError):
            return super().seek(0, os.SEEK_END)


def libsndfile_reads_whole(stream: bytes) -> bool:
    """It is the quicker decoder, but it stops at the length that a header states, or that it estimates."""
    if MPEG_OPENING.match(stream):
        return False
    info = soundfile.info(Bytes(stream))
    if info.format not in ("FLAC", "OGG", "CAF"):
        return bool(info.frames) and not info.subtype.startswith("MPEG")
    with _opened_by_ffmpeg(Bytes(stream)) as container:
        # A short Vorbis clip's last packet has a negative length, which comes as 32 unsigned bits.
        ticks = sum(packet.duration or 0 for packet in _packets(container, stream)) % 2**32
        padding = 0.1 if info.format == "OGG" else 1e-6
        return bool(abs(ticks * container.streams.audio[0].time_base - info.duration) <= padding)


def was_misread(data: bytes, seconds: float, warning: str) -> bool:
    """Earlier versions gave the bytes as they are to libsndfile, and to ffmpeg only if that failed."""
    if warning:
        return True
    for decoder in (libsndfile_blocks, ffmpeg_blocks):
        with suppress(soundfile.SoundFileError, AudioError):
            if not (lengths := [(len(block), rate) for block, rate in decoder(data)]):
                break
            slack = (_MPEG_DELAY_SAMPLES if MPEG_OPENING.match(data) else 1) / lengths[0][1]
            return abs(sum(frames / rate for frames, rate in lengths) - seconds) > slack
    return True


def libsndfile_blocks(stream: bytes) -> Iterator[Block]:
    with soundfile.SoundFile(Bytes(stream)) as reader:
        yield from read_blocks(reader, sys.maxsize)


def read_blocks(reader: soundfile.SoundFile, left: int) -> Iterator[Block]:
    frames = _BLOCK_SAMPLES // reader.channels
    while len(block := reader.read(min(left, frames), dtype="float32", always_2d=True)):
        left -= len(block)
        yield block, reader.samplerate


@contextmanager
def _opened_by_ffmpeg(file: IO[bytes]) -> Iterator[Any]:
    import av  # slow to import, and WAV files never need it

    try:
        options = {"format_whitelist": _CONTAINERS}
        with av.open(file, mode="r", options=options, metadata_errors="ignore") as container:
            if not container.streams.audio or not container.streams.audio[0].codec_context:
                raise AudioError("has no audio track")
            yield container
    except (av.FFmpegError, OSError, ValueError) as error:
        raise AudioError("is damaged, or is not WAV, FLAC, MP3, Ogg or M4A audio") from error


def ffmpeg_blocks(stream: bytes) -> Iterator[Block]:
    import av

    with _opened_by_ffmpeg(Bytes(stream)) as container:
        for _, frames in groupby(_frames(container, stream), attrgetter("sample_rate", "layout.name")):
            to_float = av.AudioResampler(format="fltp", frame_size=_BLOCK_SAMPLES // 8)
            for block in chain.from_iterable(map(to_float.resample, chain(frames, [None]))):
                yield np.asarray(block.to_ndarray(), np.float32).T, block.sample_rate


def _packets(container: Any, stream: bytes) -> Iterator[Any]:
    """A demuxer passes over damage, and stops at a file of another format, without an error."""
    tick, due, read = float(container.streams.audio[0].time_base), math.inf, 0
    is_flac = container.format.name == "flac"
    is_bare_webm = "webm" in container.format.name and len(container.streams) == 1

    def check_gap(time: float, place: int) -> None:
        """WebM's times may jump, so there some bytes must have been passed over too."""
        is_in_webm = is_bare_webm and time - due > _ENCODER_DELAY_SECONDS and place - read > _FRAMING_BYTES
        if is_in_webm or (is_flac and time - due > 1e-6):
            raise AudioError(f"is damaged: it lacks its sound from {due:.2f} s to {time:.2f} s")

    for packet in container.demux(audio=0):
        if is_flac and not read and bytes(packet)[4:5] == b"\0":  # frame 0, given a later frame's time
            due = 0
        if packet.pts is not None and packet.duration:
            check_gap(packet.pts * tick, packet.pos or 0)
            due = (packet.pts + packet.duration) * tick
        if packet.pos is not None:  # FLAC's last packet takes in all that follows it
            read = packet.pos + (1 if is_flac else packet.size)
        yield packet
    if _opens_another_file(stream[read:]):
        raise AudioError(MIXED_FORMATS)
    if is_bare_webm:
        check_gap((container.duration or 0) / 1e6, len(stream))


def _opens_another_file(rest: bytes) -> bool:
    if (found := ANOTHER_FILE.search(rest)) and found["sync"]:  # a tone's bytes come back too
        with suppress(AudioError), _opened_by_ffmpeg(Bytes(rest[found.start() :])) as container:
            return len(list(islice(container.decode(audio=0), 8))) == 8
    return bool(found and not found["sync"])


def _frames(container: Any, stream: bytes) -> Iterator[Any]:
    import av

    damage = None
    for packet in _packets(container, stream):
        if damage and packet.size:
            raise damage
        try:
            yield from packet.decode()
        except av.InvalidDataError as error:
            if container.format.name != "mp3":
                raise
            # Tags lie between the frames of joined MP3s, and anything may lie after the last frame.
            damage = None if re.search(rb"ID3|TAG", bytes(packet)) else error
