"""Audio kept once under its SHA-256, through Django's storage API."""

import hashlib
import io
import sys
from contextlib import suppress
from typing import IO

from django.core.files import File
from django.core.files.storage import default_storage
from django.forms import model_to_dict

from annotation.models import Audio
from autometrics.audio.sound import Sound, decode


def storage_name(sha256: str) -> str:
    return f"audio/{sha256[:2]}/{sha256}"


def save_file(sha256: str, file: IO[bytes]) -> None:
    """Put the bytes in storage. Do this before making their row, so that no row lacks its file."""
    name = storage_name(sha256)
    content = File(file)
    with suppress(FileNotFoundError):
        if default_storage.size(name) == content.size:
            return
        default_storage.delete(name)  # cut short by a crash or a full disk
    saved = default_storage.save(name, content)
    if saved != name:  # another process stored the same bytes first
        default_storage.delete(saved)


def delete_file(sha256: str) -> None:
    default_storage.delete(storage_name(sha256))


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
    sha256 = row.sha256
    save_file(sha256, io.BytesIO(data))
    audio, is_new = Audio.objects.get_or_create(sha256=sha256, defaults=model_to_dict(row))
    if is_new:  # deleting another study may have taken the file since it was saved
        save_file(sha256, io.BytesIO(data))
    return audio


def open_audio(sha256: str) -> IO[bytes]:
    return default_storage.open(storage_name(sha256), "rb")


def load_sound(sha256: str) -> Sound:
    with open_audio(sha256) as file:
        return decode(file.read(), most_samples=sys.maxsize)  # it met the limits that held when it was stored
