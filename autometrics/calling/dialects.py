"""How each provider's chat completions carry audio."""

import base64
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from autometrics.audio.sound import AudioError, Sound, decode
from autometrics.calling.model import Answer, Request
from autometrics.judge.client import RequestError

_STREAM_RATE = 24_000
_WAV_HEADER_BYTES = 44


@dataclass(frozen=True, kw_only=True)
class Dialect:
    voice: str
    prefix: str = ""
    names_format: bool = True
    streams: bool = False
    most_bytes: int | None = None
    other_voices: tuple[tuple[str, str], ...] = ()
    """For models that lack `voice`: a pattern of their names, and a voice that they have."""

    def voice_for(self, model: str) -> str:
        return next(
            (voice for name, voice in self.other_voices if re.search(name, model.lower())), self.voice
        )

    def messages(self, request: Request) -> list[Any]:
        content = [self._audio_part(wav)] if (wav := request.wav) else []
        if request.text:
            content.append({"type": "text", "text": request.text})
        system = [{"role": "system", "content": request.system}] if request.system else []
        return [*system, {"role": "user", "content": content}]

    def _audio_part(self, wav: bytes) -> dict[str, Any]:
        data = self.prefix + base64.b64encode(wav).decode()
        if self.most_bytes and len(data) > self.most_bytes:
            raise RequestError(
                f"Not sent: its audio is {len(data) / 1e6:.1f} MB when encoded, and this dialect takes "
                f"{self.most_bytes / 1e6:g} MB at most."
            )
        audio = {"data": data, "format": "wav"} if self.names_format else {"data": data}
        return {"type": "input_audio", "input_audio": audio}

    def fields(self, request: Request, voice: str) -> dict[str, Any]:
        """The body's fields besides the model and the messages."""
        fields: dict[str, Any] = {"modalities": ["text"]}
        if request.wants_speech:
            fields = {"modalities": ["text", "audio"], "audio": {"voice": voice, "format": "wav"}}
        if self.streams:
            fields |= {"stream": True, "stream_options": {"include_usage": True}}
        return fields


DIALECTS = {
    "openai": Dialect(voice="alloy"),
    "qwen-omni": Dialect(
        voice="Cherry",
        prefix="data:;base64,",
        streams=True,
        other_voices=((r"qwen2\.5", "Chelsie"), (r"qwen(3\.\d|[4-9])", "Tina")),
    ),
    "step-audio": Dialect(
        voice="wenrounansheng", prefix="data:audio/wav;base64,", names_format=False, most_bytes=10_000_000
    ),
}


def read_answer(body: str) -> Answer:
    """From a whole completion or a stream of chunks. Raises ValueError, saying what is wrong with it."""
    try:
        return _read_whole(json.loads(body)) if body.lstrip().startswith("{") else _read_stream(body)
    except AudioError as error:
        raise ValueError(f"its audio {error}") from None
    except (AttributeError, LookupError, TypeError, json.JSONDecodeError):
        raise ValueError("it is not a chat completion") from None


def _read_whole(body: dict[str, Any]) -> Answer:
    _raise_error_in(body)
    choice = (body["choices"] or [{}])[0]
    message = choice.get("message") or {}
    audio = message.get("audio") or {}
    return _answer(
        text=_text(message.get("content")) or _text(audio.get("transcript")),
        sound=_sound_in_file(_bytes(audio.get("data"))),
        refusal=_text(message.get("refusal")),
        facts={**body, **choice},
    )


def _read_stream(body: str) -> Answer:
    deltas: list[dict[str, Any]] = []
    facts: dict[str, Any] = {}
    events = list(_events(body))
    if not events:
        raise ValueError("it is not a chat completion")
    for chunk in (json.loads(event) for event in events if event != "[DONE]"):
        _raise_error_in(chunk)
        choice = (chunk.get("choices") or [{}])[0]
        deltas.append(choice.get("delta") or {})
        facts |= {name: value for name, value in {**chunk, **choice}.items() if value}
    if "[DONE]" not in events and "finish_reason" not in facts:
        raise ValueError("the stream ended early")
    audios = [delta.get("audio") or {} for delta in deltas]
    return _answer(
        text="".join(_text(delta.get("content")) for delta in deltas)
        or "".join(_text(audio.get("transcript")) for audio in audios),
        # Each chunk has its own padding, so the base64 cannot be joined first.
        sound=_sound_in_pcm(b"".join(_bytes(audio.get("data")) for audio in audios)),
        refusal="".join(_text(delta.get("refusal")) for delta in deltas),
        facts=facts,
    )


def _events(body: str) -> Iterator[str]:
    # Not splitlines(), which also breaks at separators that a reply's text may hold.
    for line in body.split("\n"):
        if line.startswith("data:") and (event := line.removeprefix("data:").strip()):
            yield event


def _raise_error_in(body: dict[str, Any]) -> None:
    if body.get("error"):
        raise ValueError(f"it reports an error, {json.dumps(body['error'], ensure_ascii=False)}")


def _answer(*, text: str, sound: Sound | None, refusal: str, facts: dict[str, Any]) -> Answer:
    if facts.get("finish_reason") == "content_filter":
        refusal = refusal or "Stopped by the provider's content filter."
    details = {name: facts[name] for name in ("model", "finish_reason", "usage") if facts.get(name)}
    return Answer(text=text, sound=sound, refusal=refusal, details=details)


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part.get("text") or "" for part in content)
    return "" if content is None else str(content)


def _bytes(data: str | None) -> bytes:
    bare = "".join((data or "").rpartition("base64,")[2].split())
    try:
        return base64.b64decode(bare + "=" * (-len(bare) % 4), validate=True)
    except ValueError:
        raise ValueError("its audio is not base64") from None


def _sound_in_file(data: bytes) -> Sound | None:
    is_empty = not data or (data.startswith(b"RIFF") and len(data) == _WAV_HEADER_BYTES)
    return None if is_empty else decode(data)


def _sound_in_pcm(data: bytes) -> Sound | None:
    if not data or data.startswith(b"RIFF"):
        return _sound_in_file(data)
    if len(data) % 2:
        raise ValueError("its audio is not 16-bit PCM")
    return Sound(np.frombuffer(data, "<i2").astype(np.float32) / np.float32(32768), _STREAM_RATE)
