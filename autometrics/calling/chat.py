"""Chat completions: how each provider carries audio in them, and asking a model or a judge through them."""

import base64
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from autometrics.audio.sound import AudioError
from autometrics.calling.chunks import Chunk, Pcm, checked_json, events_in, from_base64, join_chunks
from autometrics.calling.client import ApiClient, RejectedError
from autometrics.calling.model import Answer, Attempts, ChatModel, Request, RequestError
from autometrics.errors import InputError

_OWN_FIELDS = ("model", "messages", "modalities", "stream")
_NEEDS_AUDIO = "input content or output modality contain audio"
_FIXED_TEMPERATURE = re.compile(r"(^|/)(gpt-[5-9]|o\d)")
_BROKEN_IN_A_ROW = 3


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
            fields = {"modalities": ["text", "audio"]}
            fields |= {"audio": {"voice": voice, "format": "wav"}} if voice else {}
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
    "vllm-omni": Dialect(voice="", streams=True),
}


class ServedChatModel(ChatModel):
    usual_concurrency = 4

    def __init__(self, client: ApiClient, dialect: str, voice: str, parameters: Mapping[str, Any]) -> None:
        if dialect not in DIALECTS:
            raise InputError(f"There is no dialect '{dialect}'. Choose from: {', '.join(DIALECTS)}.")
        if own := [field for field in _OWN_FIELDS if field in parameters]:
            raise InputError(f"--param cannot set '{own[0]}', which the suite and the dialect decide.")
        self.name = client.endpoint.model
        self._client, self._dialect, self._parameters = client, DIALECTS[dialect], parameters
        self._voice = voice or self._dialect.voice_for(self.name)
        self._broken_in_a_row = 0
        self.settings = client.endpoint.redact_all(
            {
                "model": self.name,
                "url": client.endpoint.public_url,
                "dialect": dialect,
                "voice": self._voice,
                "parameters": dict(parameters),
            }
        )

    def ask(self, request: Request, attempts: Attempts) -> Answer:
        try:
            return self._ask(request, attempts)
        except RequestError as error:
            if request.wants_speech or _NEEDS_AUDIO not in str(error):
                raise
        # OpenAI's audio models take a question in text only if they may speak the answer.
        answer = self._ask(replace(request, wants_speech=True), attempts)
        return replace(answer, sound=None, details={**answer.details, "made_to_speak": True})

    def stop(self) -> None:
        self._client.stop()

    def _ask(self, request: Request, attempts: Attempts) -> Answer:
        fields = self._dialect.fields(request, self._voice) | {"messages": self._dialect.messages(request)}
        try:
            answer = _complete(self._client, {**fields, **self._parameters}, attempts)
        except _BrokenReplyError as error:
            self._broken_in_a_row += 1
            if self._broken_in_a_row >= _BROKEN_IN_A_ROW:  # each of them may be billed
                raise self._client.give_up(
                    f"{_BROKEN_IN_A_ROW} replies in a row are broken. {error}"
                ) from None
            raise
        self._broken_in_a_row = 0
        return answer


class TextClient(ApiClient):
    """For a language model that is asked in text and answers in text."""

    _refused: frozenset[str] = frozenset()

    def complete(
        self, messages: Sequence[Mapping[str, Any]], *, max_tokens: int, temperature: float | None = None
    ) -> Answer:
        """A parameter that the endpoint refuses is replaced or left out from then on.

        The answer's details name the `parameters` that it accepted."""
        if _FIXED_TEMPERATURE.search(self.endpoint.model):
            temperature = None
        while True:
            limit = "max_tokens" if "max_completion_tokens" in self._refused else "max_completion_tokens"
            parameters: dict[str, float] = {limit: max_tokens}
            if temperature is not None and "temperature" not in self._refused:
                parameters["temperature"] = temperature
            try:
                answer = _complete(self, {"messages": list(messages), **parameters})
            except RejectedError as error:
                if not (refused := _refused_parameters(str(error), parameters)):
                    raise
                self._refused |= refused
            else:
                return replace(answer, details={**answer.details, "parameters": parameters})


def _refused_parameters(message: str, sent: Mapping[str, float]) -> set[str]:
    if re.search(r"too (large|long)|context length|limit was reached", message):
        return set()
    return {name for name in ("temperature", "max_completion_tokens") if name in sent and name in message}


class _BrokenReplyError(RequestError):
    pass


def _complete(client: ApiClient, fields: Mapping[str, Any], attempts: Attempts | None = None) -> Answer:
    body = client.text("chat/completions", {"model": client.endpoint.model, **fields}, attempts).lstrip()
    if body.startswith("<"):
        raise client.give_up("it answers with a web page, not a chat completion")
    try:
        answer = _read_whole(checked_json(body)) if body.startswith("{") else _read_stream(body)
    except AudioError as error:
        cause = f"its audio {error}"
    except ValueError as error:
        cause = client.quoted(str(error))
    except (AttributeError, LookupError, TypeError):
        cause = "it is not a chat completion"
    else:
        text, refusal, details = client.endpoint.redact_all([answer.text, answer.refusal, answer.details])
        return Answer(text=text, sound=answer.sound, refusal=refusal, details=details)
    raise _BrokenReplyError(f"The reply is broken: {cause}. It starts: {client.quoted(body[:2000])[:200]}")


def _read_whole(body: dict[str, Any]) -> Answer:
    # vLLM-Omni gives the text as one choice, and the speech as another.
    choices = body["choices"] or [{}]
    messages = [choice.get("message") or {} for choice in choices]
    audio: dict[str, Any] = next(filter(None, (message.get("audio") for message in messages)), {})
    texts = [*(message.get("content") for message in messages), audio.get("transcript")]
    return _answer(
        text=next(filter(None, map(_text, texts)), ""),
        audio=[audio.get("data")],
        pcm=None,
        refusal=_text(messages[0].get("refusal")),
        facts={**body, **choices[0]},
    )


def _read_stream(body: str) -> Answer:
    deltas: list[dict[str, Any]] = []
    facts: dict[str, Any] = {}
    has_ended = False
    # Not splitlines(), which also breaks at separators that a reply's text may hold.
    for event in events_in(body.split("\n")):
        for choice in event.get("choices") or ():
            delta = choice.get("delta") or {}
            # vLLM-Omni puts speech where others put text.
            deltas.append(
                {"audio": {"data": delta.get("content")}} if event.get("modality") == "audio" else delta
            )
            facts["finish_reason"] = facts.get("finish_reason") or choice.get("finish_reason")
            has_ended = bool(choice.get("finish_reason")) or (has_ended and not any(delta.values()))
        facts |= {name: value for name, value in event.items() if value}
    if not (has_ended or facts.get("type") == "done"):
        raise ValueError("the stream ended early" if facts else "it is not a chat completion")
    audios = [delta.get("audio") or {} for delta in deltas]
    return _answer(
        text="".join(_text(delta.get("content")) for delta in deltas)
        or "".join(_text(audio.get("transcript")) for audio in audios),
        audio=[audio.get("data") for audio in audios],
        pcm=Pcm(),
        refusal="".join(_text(delta.get("refusal")) for delta in deltas),
        facts=facts,
    )


def _answer(
    *, text: str, audio: Sequence[str | None], pcm: Pcm | None, refusal: str, facts: dict[str, Any]
) -> Answer:
    if facts.get("finish_reason") == "content_filter":
        refusal = refusal or "Stopped by the provider's content filter."
    speech = join_chunks([Chunk(from_base64(each)) for each in audio], pcm)
    details = {name: facts[name] for name in ("model", "finish_reason", "usage") if facts.get(name)}
    return Answer(text=text, sound=speech.sound if speech else None, refusal=refusal, details=details)


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part.get("text") or "" for part in content)
    return "" if content is None else str(content)
