"""Audio kept once under its SHA-256, through Django's storage API, and sent to browsers."""

import hashlib
import io
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Any

from django.core.files import File
from django.core.files.storage import default_storage
from django.forms import model_to_dict
from django.http import HttpRequest, HttpResponse

from annotation.models import Audio
from autometrics.audio.sound import AudioError, Sound, decode
from autometrics.errors import InputError

_RANGE = re.compile(r"bytes=(\d{0,18})-(\d{0,18})")
_SIGNATURES = {
    b"RIFF": "wav",
    b"RF64": "wav",
    b"fLaC": "flac",
    b"OggS": "ogg",
    b"ftyp": "mp4",
    b"FORM": "aiff",
}


def storage_name(sha256: str) -> str:
    return f"audio/{sha256[:2]}/{sha256}"


def has_hash(file: Any, sha256: str) -> bool:
    """Reads the open file in blocks, and rewinds it."""
    found = hashlib.file_digest(file, "sha256").hexdigest()
    file.seek(0)
    return found == sha256


def save_file(sha256: str, size: int, source: Callable[[str], IO[bytes]]) -> None:
    """`source` opens the file that has this hash. It is called only if the storage lacks it."""
    name = storage_name(sha256)
    with suppress(FileNotFoundError):
        if default_storage.size(name) == size:
            return
        default_storage.delete(name)  # cut short by a crash or a full disk
    with source(sha256) as file:
        saved = default_storage.save(name, File(file))
    if saved != name:  # another process stored the same bytes first
        default_storage.delete(saved)


@contextmanager
def saving_files(rows: Sequence[Audio], source: Callable[[str], IO[bytes]]) -> Iterator[None]:
    """Make these rows inside it, so that no row lacks its file."""
    for row in rows:
        save_file(row.sha256, row.size, source)
    yield
    # Deleting another study may have taken a file between its saving and the making of its row.
    for row in rows:
        save_file(row.sha256, row.size, source)


def store_sound(sound: Sound) -> Audio:
    """Store a sound as WAV."""
    return store_wav(sound.to_wav(), sound)


def audio_row(data: bytes, sound: Sound | None = None) -> Audio:
    """Not yet saved. Passing the sound that the bytes hold saves decoding them."""
    sound = sound or decode(data)
    facts = {"seconds": sound.seconds, "sample_rate": sound.rate, "silent": sound.is_silent}
    return Audio(sha256=hashlib.sha256(data).hexdigest(), size=len(data), **facts)


def store_wav(data: bytes, sound: Sound | None = None) -> Audio:
    row = audio_row(data, sound)
    with saving_files([row], lambda _: io.BytesIO(data)):
        return Audio.objects.get_or_create(sha256=row.sha256, defaults=model_to_dict(row))[0]


def open_audio(sha256: str) -> IO[bytes]:
    return default_storage.open(storage_name(sha256), "rb")


def named_sound(sha256: str, name: str) -> Sound:
    """As `load_sound`, with an error that says whose audio it is."""
    try:
        return load_sound(sha256)
    except (AudioError, OSError) as error:
        raise InputError(f"The stored audio of {name} cannot be read: {error}") from error


def load_sound(sha256: str) -> Sound:
    with open_audio(sha256) as file:
        return decode(file.read(), most_samples=sys.maxsize)  # it met the limits that held when it was stored


def audio_response(
    request: HttpRequest, sha256: str, size: int, content_type: str = "audio/wav"
) -> HttpResponse:
    """With ranges, which Safari needs, and no header that tells which file it is."""
    wanted = _wanted_bytes(request, size)
    headers = {"Accept-Ranges": "bytes", "Cache-Control": "no-store"}
    if wanted is not None and not wanted:
        return HttpResponse(status=416, headers=headers | {"Content-Range": f"bytes */{size}"})
    with open_audio(sha256) as file:
        if wanted is None:
            return HttpResponse(file.read(), content_type=content_type, headers=headers)
        file.seek(wanted.start)
        headers["Content-Range"] = f"bytes {wanted.start}-{wanted.stop - 1}/{size}"
        return HttpResponse(file.read(len(wanted)), content_type=content_type, status=206, headers=headers)


def media_type(sha256: str) -> str:
    """Of an original upload, which is stored with no name."""
    with open_audio(sha256) as file:
        start = file.read(8)
    return f"audio/{_SIGNATURES.get(start[:4]) or _SIGNATURES.get(start[4:], 'mpeg')}"


def reaches_the_end(request: HttpRequest, size: int) -> bool:
    """False for the probes that players send before they fetch the audio."""
    wanted = _wanted_bytes(request, size)
    return request.method == "GET" and (wanted is None or size - 1 in wanted)


def _wanted_bytes(request: HttpRequest, size: int) -> range | None:
    """None for the whole file, which HTTP also allows as the answer to a range we do not understand."""
    match = _RANGE.fullmatch(request.headers.get("Range", ""))
    if not match or not any(match.groups()):
        return None
    first, last = match.groups()
    if not first:
        return range(max(0, size - int(last)), size)
    return range(int(first), min(size, int(last) + 1) if last else size)
