"""A model that is a user's Python function."""

import asyncio
import hashlib
import importlib
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import numpy as np

from autometrics.audio.sound import AudioError, Sound, decode
from autometrics.calling.endpoint import from_environment, hide
from autometrics.calling.model import Answer, Attempts, ChatModel, NotSentError, Request, RequestError
from autometrics.errors import InputError, ModelError

_T = TypeVar("_T")

_FIRST_WAIT_SECONDS = 0.5
_FAILURES_IN_A_ROW = 3
_LOUDEST_SAMPLE = 100
_FIELDS = {"text", "audio", "rate", "refusal"}
_RETURNS = "Return text, an audio file's bytes or Path, or a dict with text, audio, rate or refusal."
_KEYS = ("EARWITNESS_MODEL_KEY", "EARWITNESS_AUDIO_JUDGE_KEY", "EARWITNESS_JUDGE_KEY", "OPENAI_API_KEY")


class FunctionChatModel(ChatModel):
    def __init__(self, target: str, *, name: str, parameters: Mapping[str, Any], tries: int) -> None:
        self._function = find_function(target)
        try:
            inspect.signature(self._function).bind(None, **parameters)
        except TypeError as error:
            raise InputError(f"{target} must take one request, and any --param by name: {error}.") from None
        self._parameters, self._tries = parameters, tries
        self._failed_in_a_row = 0
        self.name = name or target.rpartition(":")[2]
        self.settings = {"model": self.name, **function_settings(target), "parameters": dict(parameters)}

    def ask(self, request: Request, attempts: Attempts) -> Answer:
        def call() -> object:
            result = self._function(request, **self._parameters)
            return asyncio.run(result) if inspect.iscoroutine(result) else result

        try:
            answer = _answer(call_with_retries(call, attempts, self._tries))
        except NotSentError:
            raise
        except RequestError as error:
            self._failed_in_a_row += 1
            if self._failed_in_a_row >= _FAILURES_IN_A_ROW:
                raise ModelError(f"{_FAILURES_IN_A_ROW} calls in a row failed. {error}") from None
            raise
        self._failed_in_a_row = 0
        return answer


def call_with_retries(call: Callable[[], _T], attempts: Attempts, tries: int) -> _T:
    """Whatever the user's code raises becomes a RequestError."""
    while True:
        try:
            return attempts.make(call)
        except RequestError:
            raise
        except AudioError as error:
            raise RequestError(f"The function's audio {error}.") from None
        except (Exception, SystemExit) as error:
            # Any other error may have come after a paid request.
            if not isinstance(error, ConnectionError | TimeoutError) or attempts.count >= tries:
                raise RequestError(f"The function raised {_described(error)}") from None
        attempts.pace.stopped.wait(_FIRST_WAIT_SECONDS * 2 ** (attempts.count - 1))


def find_function(target: str) -> Callable[..., Any]:
    """From `module:function` or `file.py:function`."""
    place, _, attribute = target.rpartition(":")
    if not place or not attribute:
        raise InputError(f"--function is '{target}'. Write it as module:function or file.py:function.")
    file = _file_of(place)
    if place.endswith(".py") and not file:
        raise InputError(f"{place} does not exist. Check --function.")
    try:
        module = (
            _run_file(file) if file and place.endswith(".py") else _import(place, function_settings(target))
        )
    except (Exception, SystemExit) as error:
        raise InputError(f"Importing {place} raised {_described(error)}") from None
    function: Callable[..., Any] | None = getattr(module, attribute, None)
    if not callable(function):
        raise InputError(f"{place} has no function '{attribute}'. Check --function.")
    return function


def function_settings(target: str) -> dict[str, str]:
    """Where the function is, and the hash of its file. This does not run the file."""
    place, _, attribute = target.rpartition(":")
    file = _file_of(place)
    return {
        "function": f"{file if place.endswith('.py') else place}:{attribute}",
        "function_sha256": hashlib.sha256(file.read_bytes()).hexdigest() if file else "",
    }


def _file_of(place: str) -> Path | None:
    file = Path(place).expanduser().resolve() if place.endswith(".py") else None
    # As `python file.py` and `python -m module` do, so that it can import its neighbours.
    if (folder := str(file.parent if file else Path.cwd())) not in sys.path:
        sys.path.insert(0, folder)
    with suppress(Exception):  # importing it explains what is wrong
        if not file and (spec := importlib.util.find_spec(place)) and spec.origin:
            file = Path(spec.origin)
    return file if file and file.is_file() else None


def _import(name: str, settings: Mapping[str, str]) -> ModuleType:
    module = importlib.import_module(name)
    # A worker or a notebook outlives edits, and old code must not answer under the new file's hash.
    if vars(module).setdefault("_earwitness_sha256", code := settings["function_sha256"]) != code:
        vars(importlib.reload(module))["_earwitness_sha256"] = code
    return module


def _run_file(path: Path) -> ModuleType:
    name = f"_earwitness_model_{path.stem}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    # Not an import, whose compiled copy can miss an edit that is made within a second.
    exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    return module


def _described(error: BaseException) -> str:
    last = traceback.extract_tb(error.__traceback__)[-1]
    is_theirs = not last.filename.startswith(("<", str(Path(__file__).parent)))
    where = f" ({Path(last.filename).name}, line {last.lineno})" if is_theirs else ""
    return f"{type(error).__name__}: {without_keys(str(error))}{where}"


def without_keys(text: str) -> str:
    """A user's code can read them, and may repeat one in an error."""
    return hide(text, map(from_environment, _KEYS))


def _answer(result: object) -> Answer:
    if result is None or isinstance(result, str):
        result = {"text": result}
    elif isinstance(result, bytes | Path):
        result = {"audio": result}
    if not isinstance(result, Mapping):
        raise RequestError(f"The function returned a {type(result).__name__}. {_RETURNS}")
    if unknown := sorted(map(str, set(result) - _FIELDS)):
        raise RequestError(f"The function returned the field '{unknown[0]}'. {_RETURNS}")
    audio = result.get("audio")
    try:
        if audio is None or isinstance(audio, bytes | str | Path):
            sound = decode(Path(audio) if isinstance(audio, str) else audio) if audio else None
        else:
            sound = sound_of(audio, result.get("rate"))
    except AudioError as error:
        raise RequestError(f"The function's audio {error}.") from None
    text, refusal = ("" if result.get(name) is None else str(result[name]) for name in ("text", "refusal"))
    sound = sound if sound and len(sound.samples) else None
    return Answer(text=without_keys(text), sound=sound, refusal=without_keys(refusal))


def sound_of(audio: Any, rate: Any) -> Sound:
    """From an array, a list or a tensor on any device. Raises AudioError."""
    if hasattr(audio, "detach"):
        audio = audio.detach().cpu()
        audio = audio.float() if audio.is_floating_point() else audio  # NumPy has no bfloat16
    try:
        samples, rate = np.atleast_1d(np.squeeze(np.asarray(audio))), int(rate or 0)
    except (TypeError, ValueError):
        raise AudioError("is not samples with their rate") from None
    if rate <= 0:
        raise AudioError("has no sample rate: give it with the samples")
    if samples.dtype == np.int16:
        samples = samples / 32768
    if samples.dtype.kind != "f" or not np.abs(samples).max(initial=0) < _LOUDEST_SAMPLE:
        raise AudioError("must be floats from -1 to 1, or 16-bit integers")
    if samples.ndim == 2 and min(samples.shape) == 2:
        samples = samples.mean(axis=samples.shape.index(2))
    if samples.ndim != 1:
        raise AudioError(f"has the shape {samples.shape}, and must have one channel or two")
    return Sound(samples.astype(np.float32), rate)
