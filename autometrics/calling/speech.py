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
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import langcodes

from autometrics.audio.sound import AudioError
from autometrics.calling import Attempts, BrokenReplyError, Model, NotSentError, RequestError
from autometrics.calling.chunks import Chunk, Pcm, Speech, event_in, from_base64, join_chunks
from autometrics.calling.client import Endpoint, ServedModel, model_under_test
from autometrics.calling.function import FunctionModel, audio_of, files_named_in, without_keys
from autometrics.errors import InputError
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
_TIMEOUT_SECONDS = 600
_PCM_TYPES = ("audio/pcm", "audio/x-pcm", "audio/l16", "audio/raw", "audio/x-raw")
# Piper is given a voice's name or file, and finds the rest beside it.
_IMPLIED_ENDINGS = ("", ".json", ".onnx", ".onnx.json")
_SHELL_WORDS = {"|", "||", "&&", ";", "<", ">", ">>", "2>", "2>&1"}


class SpeechModel(Model):
    files: Sequence[str] = ()
    """Arguments that may be paths to its weights."""
    # A few hard items often stand together in a list, and must not keep the rest from being tried.
    _most_failures, _harmless = 10, (NotSentError,)

    def speak(self, inputs: Inputs, attempts: Attempts) -> Speech:
        def once() -> Speech:
            if speech := join_chunks(*self._generate(inputs, attempts)):
                return speech
            raise BrokenReplyError("The reply holds no audio.")

        return self.call(once, attempts)

    @abstractmethod
    def _generate(self, inputs: Inputs, attempts: Attempts) -> tuple[list[Chunk], Pcm | None]:
        """One try's chunks, and how to read them if they may have no header."""


def open_speech_model(options: ModelOptions, live: Callable[..., object] | None = None) -> SpeechModel:
    """Sends nothing yet. `live` is a function that the caller holds, in place of one to import."""
    kinds = [options.url, options.function or live, options.command]
    if sum(map(bool, kinds)) != 1 or (options.url and not options.model):
        raise InputError("Name the model in one way: with --url and --model, --function or --command.")
    if options.voice and not options.url:
        raise InputError("--voice is for an endpoint. Give a function its voice with --param voice=NAME.")
    if options.url:
        patient = replace(options, timeout=options.timeout or _TIMEOUT_SECONDS)
        return ServedSpeech(model_under_test(options), patient)
    return _Command(options) if options.command else _Function(options, live)


class ServedSpeech(SpeechModel, ServedModel):
    def __init__(self, endpoint: Endpoint, options: ModelOptions) -> None:
        if own := [field for field in ("model", "input") if field in options.parameters]:
            raise InputError(f"--param cannot set '{own[0]}', which --model and the list decide.")
        super().__init__(endpoint, options)
        chosen = {"voice": options.voice, "parameters": options.parameters, "rate": options.rate}
        self.settings = endpoint.redact({"model": self.name, "url": endpoint.public_url, **chosen})

    def _generate(self, inputs: Inputs, attempts: Attempts) -> tuple[list[Chunk], Pcm | None]:
        body = self._body(inputs)
        asked = body.get("response_format")
        with self.sending("audio/speech", body, attempts) as response:
            headers = response.headers
            kind, _, details = headers.get("content-type", "").lower().partition(";")
            if "event-stream" in kind:
                # One line may hold minutes of audio. None is decoded until the end, which would delay others.
                lines = [(line, attempts.elapsed()) for line in response.iter_lines(max_line_length=None)]
                chunks, is_pcm = self._chunks_in(lines), asked in ("wav", "pcm")
            elif kind.startswith("text/") or kind.endswith("json"):
                said = self.endpoint.quoted("".join(response.iter_text()))
                raise BrokenReplyError(f"The reply is {kind}, not audio. It starts: {said}")
            else:
                chunks = [Chunk(part, attempts.elapsed()) for part in response.iter_bytes()]
                expects_pcm = asked == "pcm" or bool(self.options.rate) or "x-audio-sample-rate" in headers
                is_pcm = kind.strip() in _PCM_TYPES if kind.startswith("audio/") else expects_pcm
        if headers.get("x-audio-truncated", "").lower() in ("true", "1"):
            raise AudioError("is cut off, as the server says")
        return chunks, self._pcm(headers, details) if is_pcm else None

    def _body(self, inputs: Inputs) -> dict[str, Any]:
        language = inputs.get("language", "und")
        body = {
            "model": self.name,
            "input": inputs["text"],
            "voice": self.options.voice,
            # WAV states its own sample rate, and every server can stream it.
            "response_format": "wav",
            "stream": True,
            "instructions": inputs.get("instruction"),
            # vLLM-Omni takes names such as Chinese, and no codes.
            "language": None if language == "und" else langcodes.get(language).language_name(),
            "seed": inputs.get("seed"),
        }
        is_dialogue = isinstance(inputs.get("prompt_audio"), list)
        for speaker in _SPEAKERS if is_dialogue else [1]:
            ours, theirs = f"_speaker{speaker}" if is_dialogue else "", f"_{speaker}" if speaker > 1 else ""
            if path := inputs.get(f"prompt_audio{ours}"):
                body[f"ref_audio{theirs}"] = _data_url(Path(path))
                body[f"ref_text{theirs}"] = inputs.get(f"prompt_text{ours}")
        body |= self.options.parameters
        return {name: value for name, value in body.items() if value not in (None, "")}

    def _pcm(self, headers: Mapping[str, str], type_details: str) -> Pcm:
        stated = headers.get("x-audio-sample-rate") or headers.get("x-sample-rate")
        in_type = type_details.partition("rate=")[2].partition(";")[0]
        rate = stated or in_type or self.options.rate or Pcm().rate
        with suppress(ValueError):
            if min(pcm := Pcm(int(rate), int(headers.get("x-audio-channels", 1)))) > 0:
                return pcm
        raise AudioError("has a header that gives no usable sample rate or number of channels")

    def _chunks_in(self, lines: Sequence[tuple[str, float]]) -> list[Chunk]:
        chunks, has_ended = [], False
        try:
            for event, at in ((event_in(line), at) for line, at in lines if line.startswith("data:")):
                if event.get("finish_reason") == "length":
                    raise ValueError("the model reached its limit on length")
                has_ended |= str(event.get("type")).endswith("done") or bool(event.get("finish_reason"))
                audio = event.get("audio") or ""
                # SGLang-Omni wraps each chunk in an object.
                chunks.append(Chunk(from_base64(audio["data"] if isinstance(audio, dict) else audio), at))
        except (ValueError, LookupError, AttributeError) as error:
            raise BrokenReplyError(f"The stream is broken: {self.endpoint.quoted(str(error))}.") from None
        if not has_ended:
            raise AudioError("is cut off: the stream ended early")
        return chunks


def _data_url(path: Path) -> str:
    kind = (mimetypes.guess_type(path)[0] or "audio/wav").replace("/x-", "/")
    try:
        return f"data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"
    except OSError as error:
        raise RequestError(f"Not sent: {path} cannot be read ({error.strerror}).") from None


class _Function(SpeechModel, FunctionModel):
    def __init__(self, options: ModelOptions, live: Callable[..., object] | None) -> None:
        super().__init__(options, live)
        self.settings["rate"] = options.rate
        named = map(str, files_named_in(self._file)) if self._file and self._file.suffix == ".py" else ()
        self.files = [*named, *(value for value in self._parameters.values() if isinstance(value, str))]
        # A PyTorch module's own signature takes anything.
        signature = inspect.signature(getattr(self._function, "forward", self._function))
        declared = list(signature.parameters.values())[1:]
        takes_any = any(each.kind == each.VAR_KEYWORD for each in declared)
        self._taken = set(INPUTS[1:]) & set(INPUTS if takes_any else (each.name for each in declared))
        required = (each.name for each in declared if each.default is each.empty)
        self._blanks = dict.fromkeys(self._taken.intersection(required))
        wanted = f"the text, and then by name any --param and any of {', '.join(INPUTS[1:6])}"
        self._check_takes(wanted, signature, **self._blanks)

    def _generate(self, inputs: Inputs, attempts: Attempts) -> tuple[list[Chunk], Pcm | None]:
        rate = self.options.rate

        def chunk(given: Any) -> Chunk:
            nonlocal rate
            returned = attempts.elapsed()
            if isinstance(given, Mapping):
                given = (given.get("audio"), given["rate"]) if "rate" in given else given.get("audio", given)
            if isinstance(given, tuple) and len(given) == 2:
                given, rate = given[::-1] if isinstance(given[0], int) else given  # Gradio's order
            audio = audio_of(given, rate)
            # Reading a file is not the model's time, but a GPU may still work until its samples are copied.
            return Chunk(audio, returned if isinstance(given, str | os.PathLike) else attempts.elapsed())

        async def gathered(stream: AsyncIterator[Any]) -> list[Chunk]:
            return [chunk(each) async for each in stream]

        def read(result: Any) -> tuple[list[Chunk], Pcm | None]:
            stream = result if isinstance(result, Iterator) else [result]
            chunks = (
                asyncio.run(gathered(result)) if isinstance(result, AsyncIterator) else map(chunk, stream)
            )
            return list(chunks), Pcm(int(rate)) if rate and rate > 0 else None

        given = self._blanks | {name: inputs[name] for name in self._taken & inputs.keys()}
        return self._run(read, inputs["text"], **given)


class _Command(SpeechModel):
    """It never passes through a shell, so no text can become a part of the command."""

    def __init__(self, options: ModelOptions) -> None:
        super().__init__(options)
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
        self._used = placeholders_in(options.command)
        self.name = options.model or Path(program).stem
        self.settings = {"model": self.name, "command": without_keys(options.command), "rate": options.rate}
        named = [word.rpartition("=")[2] for word in self._words[1:]]
        self.files = [program, *(word + ending for word in named for ending in _IMPLIED_ENDINGS)]

    def _generate(self, inputs: Inputs, attempts: Attempts) -> tuple[list[Chunk], Pcm | None]:
        if lists := [name for name in self._used if isinstance(inputs.get(name), list)]:
            cure = f"Use {{{lists[0]}_speaker1}} and so on"
            raise RequestError(f"Not sent: a dialogue has several prompts. {cure}.")
        with tempfile.TemporaryDirectory(prefix="earwitness-") as scratch:
            out, said, errors = (Path(scratch, name) for name in ("speech.wav", "text", "errors"))
            values = {name: str(inputs.get(name, "")) for name in INPUTS} | {"out": str(out)}
            # The space keeps a text that starts with a dash from being taken for an option.
            values = {name: f" {value}" if value.startswith("-") else value for name, value in values.items()}
            said.write_text("" if "text" in self._used else f"{inputs['text']}\n", "utf-8")
            words = [fill_placeholders(word, values) for word in self._words]
            chunks, ended = self._run(words, said, errors, attempts), attempts.elapsed()
            if "out" in self._used:
                chunks = [Chunk(out.read_bytes() if out.is_file() else b"", ended)]
        return chunks, Pcm(self.options.rate) if self.options.rate else None

    def _run(self, words: Sequence[str], said: Path, errors: Path, attempts: Attempts) -> list[Chunk]:
        """Gives what it wrote to standard output."""
        limit = self.options.timeout or _TIMEOUT_SECONDS
        attempts.start_clock()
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
