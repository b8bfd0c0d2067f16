"""Files as streaming servers leave them: several joined into one, or with a header written too early."""

import re
from itertools import pairwise
from typing import Literal

# How each container opens. A decoder stops at the second opening, or plays its header as a click.
# MP3 and AAC are bare frames, which join as they are.
_OPENINGS = [
    re.compile(opening, re.DOTALL)
    for opening in (
        rb"RIFF....WAVE",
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
_CHUNK_NAME = re.compile(rb"[\w ()]{4}")
# These may follow the samples without a size that adds up.
_TAGS = (b"LIST", b"ID3", b"id3 ", b"TAG", b"APETAGEX")
# Fewer bytes than this after the samples are a stray line end or boundary, and not speech.
_FEWEST_UNCOUNTED_BYTES = 128


def whole_streams(data: bytes) -> list[bytes]:
    """Each stream of a file as a file of its own, whose header counts all of its samples."""
    if not (opening := next((each for each in _OPENINGS if each.match(data)), None)):
        return [data]
    starts = [found.start() for found in opening.finditer(data) if not _is_another_track(data, found.start())]
    streams = (data[start:end] for start, end in pairwise([*starts, len(data)]))
    return [whole for stream in streams if (whole := _recounted(stream))]


def _is_another_track(data: bytes, start: int) -> bool:
    """The tracks of one Ogg stream, such as sound and picture, open on pages that follow each other."""
    return start > 0 and data.startswith(b"OggS") and data[data.rfind(b"OggS\0", 0, start) + 5] == 2


def _recounted(stream: bytes) -> bytes:
    """A WAV or AIFF header may count nothing, or the first chunk alone. Empty if there are no samples."""
    if not stream.startswith((b"RIFF", b"FORM")):
        return stream
    head = 12
    while not stream.startswith((b"data", b"SSND"), head):
        if not _is_chunk(stream, head):
            return stream  # the decoder may still make sense of it
        head = _after_chunk(stream, head)
    start, size = head + 8, _chunk_size(stream, head)
    # Not all writers pad a chunk of an odd size.
    end = _after_chunk(stream, head) if _is_chunk(stream, _after_chunk(stream, head)) else start + size
    while _is_chunk(stream, end):
        end = _after_chunk(stream, end)
    rest = stream[end:]
    is_sound = size == 0 or (len(rest) >= _FEWEST_UNCOUNTED_BYTES and not rest.isascii())
    if not (rest and is_sound) or rest.lstrip(b"\0").startswith(_TAGS):
        return stream if size and len(stream) > start else b""
    samples = stream[start : start + size] + rest
    whole, own = (
        (count % 2**32).to_bytes(4, _order(stream)) for count in (head + len(samples), len(samples))
    )
    return b"".join([stream[:4], whole, stream[8 : head + 4], own, samples])


def _order(stream: bytes) -> Literal["little", "big"]:
    return "little" if stream.startswith(b"RIFF") else "big"


def _chunk_size(stream: bytes, place: int) -> int:
    return int.from_bytes(stream[place + 4 : place + 8], _order(stream))


def _after_chunk(stream: bytes, place: int) -> int:
    size = _chunk_size(stream, place)
    return place + 8 + size + size % 2


def _is_chunk(stream: bytes, place: int) -> bool:
    return bool(_CHUNK_NAME.match(stream, place)) and _after_chunk(stream, place) <= len(stream) + 1
