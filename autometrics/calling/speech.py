"""A text-to-speech model: an OpenAI-style speech endpoint, a Python function or a command."""

import asyncio
import base64
import inspect
import mimetypes
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import threading
from abc import abstractmethod
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx2
import langcodes

from autometrics.audio.sound import AudioError, Sound, decode
from autometrics.calling.chunks import Chunk, Pcm, Speech, events_in, from_base64, join_chunks
from autometrics.calling.client import ApiClient
from autometrics.calling.endpoint import model_under_test
from autometrics.calling.function import (
    call_with_retries,
    find_function,
    function_settings,
    sound_of,
    without_keys,
)
from autometrics.calling.model import Attempts, Model, NotSentError, RequestError
from autometrics.errors import InputError, ModelError
from autometrics.options import ModelOptions
from autometrics.text.dialogue import MOST_SPEAKERS
from autometrics.text.placeholders import check_placeholders, fill_placeholders, placeholders_in

Inputs = Mapping[str, Any]
"""Those of `INPUTS` that an item has. For a dialogue, `prompt_audio` and `prompt_text` are lists."""

_SPEAKERS = range(1, MOST_SPEAKERS + 1)
INPUTS = (
    *("text", "prompt_audio", "prompt_text", "instruction", "language", "seed"),
    *(f"prompt_{part}_speaker{speaker}" for speaker in _SPEAKERS for part in ("audio", "text")),
)
# A few hard items often stand together in a list, and must not keep the rest from being tried.
_FAILURES_IN_A_ROW = 10
_TIMEOUT_SECONDS = 600
_PCM_TYPES = ("audio/pcm", "audio/x-pcm", "audio/l16", "audio/raw", "audio/x-raw")
_SHELL_WORDS = {"|", "||", "&&", ";", "<", ">", ">>", "2>", "2>&1"}


class SpeechModel(Model[Inputs, Speech]):
    files: Sequence[str] = ()
    """Arguments that may be paths to its weights."""
    _failed_in_a_row = 0

    def ask(self, request: Inputs, attempts: Attempts) -> Speech:
        try:
            if speech := self.speak(request, attempts):
                self._failed_in_a_row = 0
                return speech
            cause = "The reply holds no audio."
        except NotSentError:
            raise
        except AudioError as error:
            cause = f"The reply's audio {error}."
        except RequestError as error:
            cause = str(error)
        self._failed_in_a_row += 1
        if self._failed_in_a_row >= _FAILURES_IN_A_ROW:
            raise ModelError(f"{_FAILURES_IN_A_ROW} requests in a row failed. {cause}")
        raise RequestError(cause)

    @abstractmethod
    def speak(self, inputs: Inputs, attempts: Attempts) -> Speech | None:
        """Raises AudioError for a broken reply, and otherwise as `ask` does."""


@contextmanager
def open_speech_model(
    options: ModelOptions, live: Callable[..., object] | None = None
) -> Iterator[SpeechModel]:
    """Sends nothing yet. `live` is a function that the caller holds, in place of one to import."""
    kinds = [options.url, options.function or live, options.command]
    if sum(map(bool, kinds)) != 1 or (options.url and not options.model):
        raise InputError("Name the model in one way: with --url and --model, --function or --command.")
    if options.voice and not options.url:
        raise InputError("--voice is for an endpoint. Give a function its voice with --param voice=NAME.")
    if not options.url:
        yield _Command(options) if options.command else _Function(live or options.function, options)
        return
    endpoint, timeout = model_under_test(options), options.timeout or _TIMEOUT_SECONDS
    with ApiClient(endpoint, timeout=timeout, tries=options.tries, most_lost=_FAILURES_IN_A_ROW) as client:
        yield ServedSpeech(client, options.voice, options.parameters, options.rate)


class ServedSpeech(SpeechModel):
    def __init__(
        self, client: ApiClient, voice: str, parameters: Mapping[str, Any], rate: int | None = None
    ) -> None:
        if own := [field for field in ("model", "input") if field in parameters]:
            raise InputError(f"--param cannot set '{own[0]}', which --model and the list decide.")
        self._client, self._voice, self._parameters, self._rate = client, voice, parameters, rate
        self.name, url = client.endpoint.model, client.endpoint.public_url
        self.settings = client.endpoint.redact_all(
            {"model": self.name, "url": url, "voice": voice, "parameters": dict(parameters), "rate": rate}
        )

    def stop(self) -> None:
        self._client.stop()

    def speak(self, inputs: Inputs, attempts: Attempts) -> Speech | None:
        body = self._body(inputs)

        def receive(response: httpx2.Response) -> tuple[httpx2.Headers, list[tuple[bytes, float]]]:
            # Nothing is decoded until the end, so that decoding delays no chunk.
            return response.headers, [(part, attempts.elapsed()) for part in response.iter_bytes()]

        headers, parts = self._client.send("audio/speech", body, receive, attempts)
        kind, _, details = headers.get("content-type", "").lower().partition(";")
        if headers.get("x-audio-truncated", "").lower() in ("true", "1"):
            raise AudioError("is cut off, as the server says")
        pcm, asked = self._pcm(headers, details), body.get("response_format")
        if "event-stream" in kind:
            return join_chunks(self._chunks_in(parts), pcm if asked in ("wav", "pcm") else None)
        if kind.startswith("text/") or kind.endswith("json"):
            said = self._client.quoted(b"".join(part for part, _ in parts)[:2000].decode(errors="replace"))
            raise RequestError(f"The reply is {kind}, not audio. It starts: {said}")
        is_pcm = kind.strip() in _PCM_TYPES or (
            not kind.startswith("audio/") and (asked == "pcm" or self._rate)
        )
        return join_chunks([Chunk(*part) for part in parts], pcm if is_pcm else None)

    def _body(self, inputs: Inputs) -> dict[str, Any]:
        language = inputs.get("language", "und")
        body = {
            "model": self.name,
            "input": inputs["text"],
            "voice": self._voice,
            # WAV states its own sample rate, and every server can stream it.
            "response_format": "wav",
            "stream": True,
            "instructions": inputs.get("instruction"),
            # vLLM-Omni takes names such as Chinese, and no codes.
            "language": None if language == "und" else langcodes.get(language).language_name(),
            "seed": inputs.get("seed"),
        }
        prompts = (
            {f"_{speaker}" if speaker > 1 else "": f"_speaker{speaker}" for speaker in _SPEAKERS}
            if isinstance(inputs.get("prompt_audio"), list)
            else {"": ""}
        )
        for theirs, ours in prompts.items():
            if path := inputs.get(f"prompt_audio{ours}"):
                body[f"ref_audio{theirs}"] = _data_url(Path(path))
                body[f"ref_text{theirs}"] = inputs.get(f"prompt_text{ours}")
        return {
            name: value for name, value in {**body, **self._parameters}.items() if value not in (None, "")
        }

    def _pcm(self, headers: httpx2.Headers, type_details: str) -> Pcm:
        stated = headers.get("x-audio-sample-rate") or headers.get("x-sample-rate")
        rate = stated or type_details.partition("rate=")[2].partition(";")[0] or self._rate or Pcm().rate
        with suppress(ValueError):
            if min(pcm := Pcm(int(rate), int(headers.get("x-audio-channels", 1)))) > 0:
                return pcm
        raise AudioError("has a header that gives no usable sample rate or number of channels")

    def _chunks_in(self, parts: Sequence[tuple[bytes, float]]) -> list[Chunk]:
        chunks, has_ended = [], False
        try:
            for event, arrival in (
                (event, at) for line, at in _lines_in(parts) for event in events_in([line])
            ):
                if event.get("finish_reason") == "length":
                    raise ValueError("the model reached its limit on length")
                has_ended |= str(event.get("type")).endswith("done") or bool(event.get("finish_reason"))
                audio = event.get("audio") or ""
                # SGLang-Omni wraps each chunk in an object.
                chunks.append(
                    Chunk(from_base64(audio["data"] if isinstance(audio, dict) else audio), arrival)
                )
        except (ValueError, LookupError, AttributeError) as error:
            raise RequestError(f"The stream is broken: {self._client.quoted(str(error))}.") from None
        if not has_ended:
            raise AudioError("is cut off: the stream ended early")
        return chunks


def _lines_in(parts: Sequence[tuple[bytes, float]]) -> Iterator[tuple[str, float]]:
    """Each with the time at which its end came. The HTTP library refuses a line with over 16 s of audio."""
    started: list[bytes] = []
    for data, arrival in [*parts, (b"\n", parts[-1][1] if parts else 0.0)]:
        *ends, rest = data.split(b"\n")
        for end in ends:
            yield b"".join([*started, end]).decode(errors="replace"), arrival
            started = []
        started.append(rest)


def _data_url(path: Path) -> str:
    kind = (mimetypes.guess_type(path)[0] or "audio/wav").replace("/x-", "/")
    try:
        return f"data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"
    except OSError as error:
        raise RequestError(f"Not sent: {path} cannot be read ({error.strerror}).") from None


class _Function(SpeechModel):
    def __init__(self, target: str | Callable[..., object], options: ModelOptions) -> None:
        self._options, self._parameters, self.is_live = options, options.parameters, callable(target)
        self._function = target if callable(target) else find_function(target)
        own_name = getattr(target, "__name__", "model") if callable(target) else target.rpartition(":")[2]
        self.name = options.model or own_name.strip("<>")
        place = {} if callable(target) else function_settings(target)
        self.settings = {"model": self.name, **place, "parameters": self._parameters, "rate": options.rate}
        self.files = [value for value in self._parameters.values() if isinstance(value, str)]
        # A PyTorch module's own signature takes anything.
        signature = inspect.signature(getattr(self._function, "forward", self._function))
        declared = list(signature.parameters.values())[1:]
        takes_any = any(each.kind == each.VAR_KEYWORD for each in declared)
        self._taken = set(INPUTS[1:]) & set(INPUTS if takes_any else (each.name for each in declared))
        required = (each.name for each in declared if each.default is each.empty)
        self._blanks = dict.fromkeys(self._taken.intersection(required))
        try:
            signature.bind("", **self._blanks | self._parameters)
        except TypeError as error:
            raise InputError(
                f"{own_name} must take the text, and then by name any --param and any of "
                f"{', '.join(INPUTS[1:6])}: {error}."
            ) from None

    def speak(self, inputs: Inputs, attempts: Attempts) -> Speech | None:
        given = self._blanks | {name: inputs[name] for name in self._taken & inputs.keys()} | self._parameters

        async def awaited(result: Any) -> list[Chunk]:
            if isinstance(result, AsyncIterator):
                return [self._chunk(each, attempts) async for each in result]
            return [self._chunk(await result, attempts)]

        def call() -> list[Chunk]:
            result = self._function(inputs["text"], **given)
            if isinstance(result, AsyncIterator) or inspect.iscoroutine(result):
                return asyncio.run(awaited(result))
            return [
                self._chunk(each, attempts) for each in (result if isinstance(result, Iterator) else [result])
            ]

        chunks, rate = call_with_retries(call, attempts, self._options.tries), self._options.rate
        return join_chunks(chunks, Pcm(rate) if rate else None)

    def _chunk(self, given: Any, attempts: Attempts) -> Chunk:
        """A tensor is copied off its device before the clock is read, since a GPU may still be working."""
        audio: bytes | Sound
        if isinstance(given, Mapping):
            given = (given.get("audio"), given["rate"]) if "rate" in given else given.get("audio", given)
        if given is None or isinstance(given, bytes | bytearray):
            audio = bytes(given or b"")
        elif isinstance(given, str | os.PathLike):
            arrival = attempts.elapsed()
            return Chunk(decode(Path(given)), arrival)
        elif isinstance(given, tuple) and len(given) == 2:
            audio = sound_of(*(given[::-1] if isinstance(given[0], int) else given))  # Gradio's order
        else:
            audio = sound_of(given, self._options.rate)
        return Chunk(audio, attempts.elapsed())


class _Command(SpeechModel):
    """It never passes through a shell, so no text can become a part of the command."""

    def __init__(self, options: ModelOptions) -> None:
        try:
            self._words = shlex.split(options.command) or [""]
        except ValueError as error:
            raise InputError(f"--command cannot be split into words: {error}.") from None
        if options.param:
            raise InputError("--param is not for a command. Write the setting into --command.")
        if shell := [word for word in self._words if word in _SHELL_WORDS]:
            raise InputError(f"--command holds '{shell[0]}', but no shell runs it. Put it in a script.")
        check_placeholders(options.command, ["out", *INPUTS], source="--command")
        if not (program := shutil.which(self._words[0])):
            raise InputError(f"--command starts with '{self._words[0]}', which is not a program on the PATH.")
        self._options, self._used = options, placeholders_in(options.command)
        self.name = options.model or Path(program).stem
        self.settings = {"model": self.name, "command": without_keys(options.command), "rate": options.rate}
        self.files = [program, *(word.rpartition("=")[2] for word in self._words[1:])]

    def speak(self, inputs: Inputs, attempts: Attempts) -> Speech | None:
        if lists := [name for name in self._used if isinstance(inputs.get(name), list)]:
            raise RequestError(
                f"Not sent: a dialogue has several prompts. Use {{{lists[0]}_speaker1}} and so on."
            )
        with tempfile.TemporaryDirectory(prefix="earwitness-") as scratch:
            out, said, errors = (Path(scratch, name) for name in ("speech.wav", "text", "errors"))
            values = {name: str(inputs.get(name, "")) for name in INPUTS} | {"out": str(out)}
            # The space keeps a text that starts with a dash from being taken for an option.
            values = {name: f" {value}" if value.startswith("-") else value for name, value in values.items()}
            said.write_text("" if "text" in self._used else f"{inputs['text']}\n", "utf-8")
            words = [fill_placeholders(word, values) for word in self._words]
            chunks = attempts.make(lambda: self._run(words, said, errors, attempts))
            if "out" in self._used:
                chunks = [Chunk(out.read_bytes() if out.is_file() else b"", attempts.seconds)]
        return join_chunks(chunks, Pcm(self._options.rate) if self._options.rate else None)

    def _run(self, words: Sequence[str], said: Path, errors: Path, attempts: Attempts) -> list[Chunk]:
        """Gives what it wrote to standard output."""
        limit = self._options.timeout or _TIMEOUT_SECONDS
        try:
            with said.open("rb") as stdin, errors.open("wb") as stderr:
                # In a group of its own, so that Ctrl-C lets it finish, and a time-out ends its children too.
                process = subprocess.Popen(
                    words, stdin=stdin, stdout=subprocess.PIPE, stderr=stderr, process_group=0
                )
        except OSError as error:
            raise RequestError(f"The command could not be started: {error.strerror}.") from None

        def kill() -> None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

        timer = threading.Timer(limit, kill)
        timer.daemon = True
        timer.start()
        with process:
            assert process.stdout
            pipe = process.stdout.fileno()
            chunks = [Chunk(data, attempts.elapsed()) for data in iter(lambda: os.read(pipe, 1 << 20), b"")]
        timer.cancel()
        if process.returncode and attempts.elapsed() >= limit:
            raise RequestError(f"The command was stopped after {limit:g} s (see --timeout).")
        if process.returncode:
            last = " ".join(without_keys(errors.read_text(errors="replace")).split())[-300:]
            raise RequestError(f"The command ended with status {process.returncode}. {last}".strip())
        return chunks
