"""Bytes to blocks of samples, read to their end.

Streaming servers join several files into one, and write headers before they know the length. libsndfile
stops where a header says, so such files are taken apart and recounted first, or else left to ffmpeg.
"""

import io
import math
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import reduce
from itertools import chain, groupby, islice, pairwise
from operator import attrgetter
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple

import numpy as np
import soundfile
from numpy.typing import NDArray

from autometrics.errors import InputError

Block = tuple[NDArray[np.float32], int]
"""Frames, with a column for each channel, and their rate."""

WAV_OPENING = re.compile(rb"RIFF....WAVE", re.DOTALL)
# How each container opens. A decoder stops at the second opening, or plays its header as a click.
# MP3 and AAC are bare frames, which join as they are.
_OPENINGS = [
    re.compile(opening, re.DOTALL)
    for opening in (
        WAV_OPENING.pattern,
        rb"RF64....WAVE",
        rb"riff\x2e\x91\xcf\x11",
        rb"FORM....AIF[FC]",
        rb"\.snd\0\0\0",
        rb"caff\0\x01\0\0desc",
        rb"fLaC[\0\x80]\0\0\x22",
        rb"OggS\0\x02\0{8}",
        rb"\0\0\0.ftyp",
        rb"\x1a\x45\xdf\xa3.{1,8}\x42\x86\x81",
    )
]
# Not every MPEG frame's opening, since raw PCM often starts with small negative samples.
_MP3_OR_AAC = rb"ID3|\xff[\xe2\xe3\xf0-\xf3\xf8-\xfb]"
FILE_OPENING = re.compile(b"|".join([_MP3_OR_AAC, *(each.pattern for each in _OPENINGS)]), re.DOTALL)
# Bare MP3 and AAC frames show by how often their first two bytes come back.
_FRAMES = rb"(?P<sync>\xff[\xe2\xe3\xf0-\xf3\xf9-\xfb])(?>.{20,1500}?(?P=sync)){8}"
_ANOTHER_FILE = re.compile(b"|".join([_FRAMES, *(each.pattern for each in _OPENINGS)]), re.DOTALL)
_MIXED = "joins files of different formats"
_ENCODER_DELAY_SECONDS, _FRAMING_BYTES = 0.15, 256
_BITS_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_CHUNK_NAME = re.compile(rb"[\w ()]{4}")
# These may follow the samples without a size that adds up.
_TAGS = (b"LIST", b"ID3", b"id3 ", b"TAG", b"APETAGEX")
# Fewer bytes than this after the samples are a stray line end or boundary, and not speech.
_FEWEST_UNCOUNTED_BYTES = 128
MPEG_OPENING = re.compile(rb"ID3|\xff[\xe0-\xff]")
# Decoders differ by this much in what they make of an MP3 encoder's delay.
_MPEG_DELAY_SAMPLES = 1200
_BLOCK_SAMPLES = 1 << 18
# ffmpeg also reads playlists, which would let an uploaded file name other files or hosts.
_CONTAINERS = "wav,w64,flac,mp3,ogg,mov,aac,aiff,caf,matroska,avi"


class AudioError(InputError):
    """The bytes are not usable audio."""


def whole_streams(data: bytes) -> list[bytes]:
    """Each stream of a file as a file of its own, whose header counts all of its samples."""
    first = _after_id3(data)
    if not (opening := next((each for each in _OPENINGS if each.match(data, first)), None)):
        return [data]
    starts = [at.start() for at in opening.finditer(data, first) if not _is_another_track(data, at.start())]
    streams = (data[start:end] for start, end in pairwise([*starts, len(data)]))
    return [whole for stream in streams if (whole := _recounted(stream))]


def _after_id3(data: bytes) -> int:
    """Taggers put MP3's tag before other containers too. Its size has seven bits in each byte."""
    return 10 + reduce(lambda size, byte: size << 7 | byte, data[6:10], 0) if data.startswith(b"ID3") else 0


def _is_another_track(data: bytes, start: int) -> bool:
    """The tracks of one Ogg stream, such as sound and picture, open on pages that follow each other."""
    return start > 0 and data.startswith(b"OggS") and data[data.rfind(b"OggS\0", 0, start) + 5] == 2


def samples_chunk(stream: bytes) -> tuple[int, int] | None:
    """Where the samples of a WAV or AIFF file start, and how many bytes of them its header counts."""
    head = 12
    while not stream.startswith((b"data", b"SSND"), head):
        if not _is_chunk(stream, head):
            return None
        head = _after_chunk(stream, head)
    return head + 8, _chunk_size(stream, head)


def _recounted(stream: bytes) -> bytes:
    """A header may count nothing, or the first chunk alone. Empty if there are no samples."""
    if stream.startswith(b"OggS") and not _has_every_page(stream):
        raise AudioError("is damaged, or is cut off")
    if stream.startswith(b".snd"):  # nothing follows its samples, so their size can be left unknown
        return stream[:8] + b"\xff" * 4 + stream[12:]
    if not (stream.startswith((b"RIFF", b"RF64", b"FORM")) and (found := samples_chunk(stream))):
        return stream  # the decoder may still make sense of it
    (start, size), head = found, found[0] - 8
    if stream.startswith(b"RF64"):  # it keeps its sizes in a chunk of their own
        size = int.from_bytes(stream[28:36], "little")
    # Not all writers pad a chunk of an odd size.
    end = _after_chunk(stream, head) if _is_chunk(stream, _after_chunk(stream, head)) else start + size
    while _is_chunk(stream, end) and not _ANOTHER_FILE.match(stream, end):
        if stream.startswith(b"data", end) and _chunk_size(stream, end):
            raise AudioError("holds several streams under one header")
        end = _after_chunk(stream, end)
    if _ANOTHER_FILE.match(rest := stream[end:], _after_id3(rest)):
        raise AudioError(_MIXED)
    is_sound = size == 0 or (len(rest) >= _FEWEST_UNCOUNTED_BYTES and not rest.isascii())
    if not (rest and is_sound) or rest.lstrip(b"\0").startswith(_TAGS):
        return stream if size and len(stream) > start else b""
    samples = stream[start : start + size] + rest
    whole, own = (
        (count % 2**32).to_bytes(4, _order(stream)) for count in (head + len(samples), len(samples))
    )
    return b"".join([stream[:4].replace(b"RF64", b"RIFF"), whole, stream[8 : head + 4], own, samples])


def _has_every_page(ogg: bytes) -> bool:
    """Decoders pass over a page that is missing, or whose CRC is wrong. That CRC takes bits in reverse."""
    due: dict[bytes, int] = {}
    for page in (b"OggS\0" + rest for rest in ogg.split(b"OggS\0")[1:]):
        track, number = page[14:18], int.from_bytes(page[18:22], "little")
        sizes = page[27 : 27 + int.from_bytes(page[26:27])]
        summed = page[:22] + bytes(4) + page[26 : 27 + len(sizes) + sum(sizes)]
        crc = zlib.crc32(summed.translate(_BITS_REVERSED), 0xFFFFFFFF) ^ 0xFFFFFFFF
        if crc.to_bytes(4).translate(_BITS_REVERSED) != page[22:26] or due.get(track, number) != number:
            return False
        if track in due or any(page[6:14]):  # a capture of a live stream starts late, after the headers
            due[track] = number + 1
    return True


def _order(stream: bytes) -> Literal["little", "big"]:
    return "big" if stream.startswith(b"FORM") else "little"


def _chunk_size(stream: bytes, place: int) -> int:
    return int.from_bytes(stream[place + 4 : place + 8], _order(stream))


def _after_chunk(stream: bytes, place: int) -> int:
    size = _chunk_size(stream, place)
    return place + 8 + size + size % 2


def _is_chunk(stream: bytes, place: int) -> bool:
    return bool(_CHUNK_NAME.match(stream, place)) and _after_chunk(stream, place) <= len(stream) + 1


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
        raise AudioError(_MIXED)
    if is_bare_webm:
        check_gap((container.duration or 0) / 1e6, len(stream))


def _opens_another_file(rest: bytes) -> bool:
    if (found := _ANOTHER_FILE.search(rest)) and found["sync"]:  # a tone's bytes come back too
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
