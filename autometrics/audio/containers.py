"""Taking apart a file that joins several, and mending or refusing each one before it is decoded.

Streaming servers join files into one, and write headers before they know the length.
"""

import re
import zlib
from functools import reduce
from itertools import pairwise
from typing import Literal

from autometrics.errors import InputError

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
# Bare MP3 and AAC frames show by how often their first two bytes come back. Those of FLAC are FF F8.
_FRAMES = rb"(?P<sync>\xff[\xe2\xe3\xf0-\xf3\xf9-\xfb])(?>.{20,1500}?(?P=sync)){8}"
ANOTHER_FILE = re.compile(b"|".join([_FRAMES, *(each.pattern for each in _OPENINGS)]), re.DOTALL)
MIXED_FORMATS = "joins files of different formats"
_BITS_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_CHUNK_NAME = re.compile(rb"[\w ()]{4}")
# These may follow the samples without a size that adds up.
_TAGS = (b"LIST", b"ID3", b"id3 ", b"TAG", b"APETAGEX")
# Fewer bytes than this after the samples are a stray line end or boundary, and not speech.
_FEWEST_UNCOUNTED_BYTES = 128
MPEG_OPENING = re.compile(rb"ID3|\xff[\xe0-\xff]")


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
    while _is_chunk(stream, end) and not ANOTHER_FILE.match(stream, end):
        if stream.startswith(b"data", end) and _chunk_size(stream, end):
            raise AudioError("holds several streams under one header")
        end = _after_chunk(stream, end)
    if ANOTHER_FILE.match(rest := stream[end:], _after_id3(rest)):
        raise AudioError(MIXED_FORMATS)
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
