"""Asking a model or a judge for a reply: by chat completions, in each provider's dialect, or by function."""

import base64
import inspect
import itertools
import re
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from autometrics.audio.containers import AudioError
from autometrics.audio.sound import Sound
from autometrics.calling import Attempts, BrokenReplyError, RejectedError, RequestError
from autometrics.calling.chunks import Chunk, Pcm, event_in, from_base64, join_chunks
from autometrics.calling.client import TIMEOUT_SECONDS, Endpoint, ServedModel, model_under_test
from autometrics.calling.function import FunctionModel, audio_of, without_keys
from autometrics.errors import InputError
from autometrics.options import ModelOptions

_OWN_FIELDS = ("model", "messages", "modalities", "stream")
_FIXED_TEMPERATURE = re.compile(r"(^|/)(gpt-[5-9]|o\d)")
# Servers explain a rejection only in words. If they reject this too, the set-up is at fault and not the item.
_GREETING = "Say OK."
_RETURNED_FIELDS = {"text", "audio", "rate", "refusal"}
_RETURNS = "Return text, an audio file's bytes or Path, or a dict with text, audio, rate or refusal."


@dataclass(frozen=True, kw_only=True)
class Request:
    """All that a model learns of an item. File names can give the answer away, so there is none."""

    sound: Sound | None
    """None for a question that is only text."""
    system: str
    text: str
    wants_speech: bool

    @property
    def wav(self) -> bytes | None:
        """Written afresh from the samples, so that no tag in the file travels with them."""
        return self.sound.to_wav() if self.sound else None


@dataclass(frozen=True, kw_only=True)
class Answer:
    """It may be empty, or a refusal: the request has still succeeded. `seconds` times the last try."""

    text: str
    sound: Sound | None
    refusal: str
    seconds: float
    details: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Dialect:
    voice: str
    prefix: str = ""
    names_format: bool = True
    streams: bool = False
    most_bytes: int | None = None
    other_voices: tuple[tuple[str, str], ...] = ()
    """For models that lack `voice`: a pattern of their names, and a voice that they have."""

    def body(self, request: Request, voice: str) -> dict[str, Any]:
        content = [self._audio_part(wav)] if (wav := request.wav) else []
        if request.text:
            content.append({"type": "text", "text": request.text})
        system = [{"role": "system", "content": request.system}] if request.system else []
        body: dict[str, Any] = {"messages": [*system, {"role": "user", "content": content}]}
        body["modalities"] = ["text", "audio"] if request.wants_speech else ["text"]
        if request.wants_speech and voice:
            body["audio"] = {"voice": voice, "format": "wav"}
        if self.streams:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        return body

    def _audio_part(self, wav: bytes) -> dict[str, Any]:
        data = self.prefix + base64.b64encode(wav).decode()
        if self.most_bytes and len(data) > self.most_bytes:
            raise RequestError(
                f"Not sent: its audio is {len(data) / 1e6:.1f} MB when encoded, and this dialect takes "
                f"{self.most_bytes / 1e6:g} MB at most."
            )
        audio = {"data": data, "format": "wav"} if self.names_format else {"data": data}
        return {"type": "input_audio", "input_audio": audio}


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


class ServedChatModel(ServedModel):
    usual_concurrency = 4

    def __init__(self, endpoint: Endpoint, options: ModelOptions) -> None:
        if options.dialect not in DIALECTS:
            raise InputError(f"There is no dialect '{options.dialect}'. Choose from: {', '.join(DIALECTS)}.")
        if own := [name for name in _OWN_FIELDS if name in options.parameters]:
            raise InputError(f"--param cannot set '{own[0]}', which the suite and the dialect decide.")
        super().__init__(endpoint, options)
        self._dialect = DIALECTS[options.dialect]
        fitting = (voice for name, voice in self._dialect.other_voices if re.search(name, self.name.lower()))
        self._voice = options.voice or next(fitting, self._dialect.voice)
        chosen = {"dialect": options.dialect, "voice": self._voice, "parameters": options.parameters}
        self.settings = endpoint.redact({"model": self.name, "url": endpoint.public_url, **chosen})

    def ask(self, request: Request, attempts: Attempts) -> Answer:
        try:
            return self._answer(request, attempts)
        except RejectedError:
            if self._answered_at:
                raise
            opening = request.sound and request.sound.part(0, 1)
            try:
                self._answer(replace(request, sound=opening, text=_GREETING), Attempts())
            except RejectedError as error:
                raise self.give_up(f"even a short request fails. {error}") from None
            raise

    def _answer(self, request: Request, attempts: Attempts) -> Answer:
        body = self._dialect.body(request, self._voice) | self.options.parameters
        try:
            return _complete(self, body, attempts)
        except RejectedError:
            if not (request.sound or request.wants_speech):
                # OpenAI's audio models take a question in text only if they may speak the answer.
                with suppress(RejectedError):
                    answer = self._answer(replace(request, wants_speech=True), attempts)
                    return replace(answer, sound=None, details={**answer.details, "made_to_speak": True})
            raise


class FunctionChatModel(FunctionModel):
    def __init__(self, options: ModelOptions) -> None:
        super().__init__(options)
        self._check_takes("one request, and any --param by name", inspect.signature(self._function))

    def ask(self, request: Request, attempts: Attempts) -> Answer:
        return self.call(lambda: self._run(partial(_returned, attempts), request), attempts)


ChatModel = ServedChatModel | FunctionChatModel


def open_chat_model(options: ModelOptions, key_variable: str = "") -> ChatModel:
    """Sends nothing yet."""
    if options.function and (options.url or options.voice or options.dialect != ModelOptions.dialect):
        raise InputError("--function takes the place of --url, --dialect and --voice. Give one or the other.")
    if options.function:
        return FunctionChatModel(options)
    if not (options.model and options.url):
        raise InputError("Name the model under test with --model and --url, or with --function.")
    endpoint = model_under_test(options, key_variable)
    return ServedChatModel(endpoint, replace(options, timeout=options.timeout or TIMEOUT_SECONDS))


class TextClient(ServedModel):
    """For a language model that is asked in text and answers in text."""

    def __init__(self, endpoint: Endpoint, options: ModelOptions | None = None) -> None:
        super().__init__(endpoint, options)
        self._limit_name, self._takes_temperature = "max_completion_tokens", True
        self._greeting = threading.Lock()

    def complete(
        self, messages: Sequence[Mapping[str, Any]], *, max_tokens: int, temperature: float | None = None
    ) -> Answer:
        """The answer's details name the `parameters` that the endpoint accepted."""
        while True:
            parameters = self._parameters(self._limit_name, max_tokens, temperature)
            try:
                answer = _complete(self, {"messages": list(messages), **parameters}, Attempts())
                return replace(answer, details={**answer.details, "parameters": parameters})
            except RejectedError:
                self.greet([max_tokens], temperature)
                if parameters == self._parameters(self._limit_name, max_tokens, temperature):
                    raise

    def greet(self, limits: Sequence[int], temperature: float | None = None) -> None:
        """Unless the endpoint has answered already, finds the parameters that it takes."""
        forms = itertools.product(limits, (temperature, None), ("max_completion_tokens", "max_tokens"))
        with self._greeting:
            if self._answered_at:
                return
            refusals = []
            for limit, warmth, name in dict.fromkeys(forms):
                greeting = {"messages": [{"role": "user", "content": _GREETING}]}
                try:
                    _complete(self, greeting | self._parameters(name, limit, warmth), Attempts())
                except RejectedError as error:
                    refusals.append(error)
                else:
                    self._limit_name, self._takes_temperature = name, warmth == temperature
                    return
            raise self.give_up(f"even a short request fails. {refusals[0]}")

    def _parameters(self, limit_name: str, limit: int, temperature: float | None) -> dict[str, Any]:
        if temperature is None or not self._takes_temperature or _FIXED_TEMPERATURE.search(self.name):
            return {limit_name: limit}
        return {limit_name: limit, "temperature": temperature}


def _complete(model: ServedModel, body: Mapping[str, Any], attempts: Attempts) -> Answer:
    endpoint = model.endpoint

    def once() -> Answer:
        with model.sending("chat/completions", {"model": model.name, **body}, attempts) as response:
            reply, seconds = "".join(response.iter_text()).lstrip(), attempts.elapsed()
        if reply.startswith("<"):
            raise model.give_up("it answers with a web page, not a chat completion")
        try:
            return _read(reply, seconds, endpoint)
        except AudioError as error:
            cause = f"its audio {error}"
        except ValueError as error:
            cause = endpoint.quoted(str(error))
        except (AttributeError, LookupError, TypeError):
            cause = "it is not a chat completion"
        start = endpoint.quoted(reply[:2000])[:200]
        raise BrokenReplyError(f"The reply is broken: {cause}. It starts: {start}")

    return model.call(once, attempts)


def _read(reply: str, seconds: float, endpoint: Endpoint) -> Answer:
    is_whole = reply.startswith("{")
    parts, facts = _whole_parts(reply) if is_whole else _streamed_parts(reply)
    audios = [part.get("audio") or {} for part in parts]
    text = "".join(_text(part.get("content")) for part in parts)
    text = text or "".join(_text(audio.get("transcript")) for audio in audios)
    refusal = "".join(_text(part.get("refusal")) for part in parts)
    if facts.get("finish_reason") == "content_filter":
        refusal = refusal or "Stopped by the provider's content filter."
    chunks = [Chunk(from_base64(audio.get("data"))) for audio in audios]
    speech = join_chunks(chunks, None if is_whole else Pcm())
    details = {name: facts[name] for name in ("model", "finish_reason", "usage") if facts.get(name)}
    said = endpoint.redact({"text": text, "refusal": refusal, "details": details})
    return Answer(**said, sound=speech.sound if speech else None, seconds=seconds)


def _whole_parts(reply: str) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """The one message, and the facts about it."""
    body = event_in(reply)
    choices, message = body["choices"] or [{}], dict[str, Any]()
    # vLLM-Omni gives the text as one choice, and the speech as another.
    for choice in reversed(choices):
        message |= {name: value for name, value in (choice.get("message") or {}).items() if value}
    return [message], {**body, **choices[0]}


def _streamed_parts(reply: str) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    deltas: list[dict[str, Any]] = []
    facts: dict[str, Any] = {}
    has_ended = False
    # Not splitlines(), which also breaks at separators that a reply's text may hold.
    for event in (event_in(line) for line in reply.split("\n") if line.startswith("data:")):
        for choice in event.get("choices") or ():
            delta = choice.get("delta") or {}
            # vLLM-Omni puts speech where others put text.
            is_speech = event.get("modality") == "audio"
            deltas.append({"audio": {"data": delta.get("content")}} if is_speech else delta)
            facts["finish_reason"] = facts.get("finish_reason") or choice.get("finish_reason")
            has_ended = bool(choice.get("finish_reason")) or (has_ended and not any(delta.values()))
        facts |= {name: value for name, value in event.items() if value}
    if not (has_ended or facts.get("type") == "done"):
        raise ValueError("the stream ended early" if facts else "it is not a chat completion")
    return deltas, facts


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part.get("text") or "" for part in content)
    return "" if content is None else str(content)


def _returned(attempts: Attempts, result: object) -> Answer:
    """What a function's result says."""
    seconds = attempts.elapsed()
    if result is None or isinstance(result, str):
        result = {"text": result}
    elif isinstance(result, bytes | Path):
        result = {"audio": result}
    if not isinstance(result, Mapping):
        raise RequestError(f"The function returned a {type(result).__name__}. {_RETURNS}")
    if unknown := sorted(map(str, set(result) - _RETURNED_FIELDS)):
        raise RequestError(f"The function returned the field '{unknown[0]}'. {_RETURNS}")
    speech = join_chunks([Chunk(audio_of(result.get("audio"), result.get("rate")))])
    text, refusal = ("" if result.get(name) is None else str(result[name]) for name in ("text", "refusal"))
    sound = speech.sound if speech else None
    return Answer(text=without_keys(text), sound=sound, refusal=without_keys(refusal), seconds=seconds)
