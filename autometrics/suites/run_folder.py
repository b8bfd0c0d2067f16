"""What each phase of a run leaves for the next. Logs are append-only, so a kill loses one line at most."""

from pathlib import Path, PurePosixPath

from autometrics.audio.sound import file_hash
from autometrics.errors import InputError
from autometrics.recipes import fingerprint
from autometrics.suites.data import BenchItem

# {"id", "text", "audio" (relative to the folder, or null), "error" (if the request failed), ...}
RESPONSES = "responses.jsonl"
# {"id", "audio_sha256", "transcript", "normalised", "recipe", "whole" (absent if the audio may be cut)}
TRANSCRIPTS = "transcripts.jsonl"


class AudioFingerprints:
    """What a reply records of the audio that was sent. Many items can be spans of one long file."""

    def __init__(self) -> None:
        self._hashes: dict[Path, str] = {}

    def of(self, item: BenchItem) -> str | None:
        """None if the audio is not here."""
        if not (item.audio and item.audio.is_file()):
            return None
        if item.audio not in self._hashes:
            try:
                self._hashes[item.audio] = file_hash(item.audio)
            except OSError as error:
                raise InputError(f"Cannot read {item.audio}: {error.strerror}.") from None
        return fingerprint(self._hashes[item.audio], list(item.span or ()))


def reply_name(item: BenchItem) -> str:
    """Where in the folder an item's spoken reply goes: under the input's file name, as WAV."""
    written = PurePosixPath((item.file_name or f"{item.key}.wav").replace("\\", "/"))
    parts = [part.replace("\0", "") for part in written.parts if part not in ("/", "..")]
    return str(PurePosixPath("audio", *parts).with_suffix(".wav"))
