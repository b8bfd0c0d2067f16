"""A model that is a user's Python function."""

import asyncio
import importlib
import importlib.util
import inspect
import os
import sys
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from autometrics.audio.sound import AudioError, Sound, decode
from autometrics.calling.model import Answer, Attempts, Model, Request
from autometrics.errors import InputError
from autometrics.judge.client import RequestError
from autometrics.judge.endpoint import Endpoint
from autometrics.weights import ModelError

_FIRST_WAIT_SECONDS = 0.5
_FAILURES_IN_A_ROW = 3
_FIELDS = {"text", "audio", "rate", "refusal"}
_RETURNS = "Return text, an audio file's bytes or Path, or a dict with text, audio, rate or refusal."


class FunctionModel(Model):
    # Few models in one's own process can serve two threads.
    usual_concurrency = 1

    def __init__(self, target: str, *, name: str, parameters: Mapping[str, Any], tries: int) -> None:
        place, _, attribute = target.rpartition(":")
        if not place or not attribute:
            raise InputError(f"--function is '{target}'. Write it as module:function or file.py:function.")
        is_file = place.endswith(".py")
        self._function = _find(place, attribute, is_file)
        try:
            inspect.signature(self._function).bind(None, **parameters)
        except TypeError as error:
            raise InputError(f"{target} must take one request, and any --param by name: {error}.") from None
        self._parameters, self._tries = parameters, tries
        self._failed_in_a_row = 0
        self.name = name or attribute
        self.settings = {
            "model": self.name,
            "function": f"{Path(place).resolve() if is_file else place}:{attribute}",
            "parameters": dict(parameters),
        }

    def ask(self, request: Request, attempts: Attempts) -> Answer:
        try:
            answer = _answer(self._call_with_retries(request, attempts))
        except RequestError as error:
            self._failed_in_a_row += 1
            if self._failed_in_a_row >= _FAILURES_IN_A_ROW:
                raise ModelError(f"{_FAILURES_IN_A_ROW} calls in a row failed. {error}") from None
            raise
        self._failed_in_a_row = 0
        return answer

    def stop(self) -> None:
        """Its only waits are on the pace, which is stopped too."""

    def _call_with_retries(self, request: Request, attempts: Attempts) -> object:
        while True:
            outcome = attempts.make(lambda: self._call(request))
            if not isinstance(outcome, BaseException):
                return outcome
            # Any other error may have come after a paid request.
            if not isinstance(outcome, ConnectionError | TimeoutError) or attempts.count >= self._tries:
                raise RequestError(f"The function raised {_described(outcome)}")
            attempts.pace.stopped.wait(_FIRST_WAIT_SECONDS * 2 ** (attempts.count - 1))

    def _call(self, request: Request) -> object:
        try:
            result = self._function(request, **self._parameters)
            return asyncio.run(result) if inspect.iscoroutine(result) else result
        except (Exception, SystemExit) as error:
            return error


def _find(place: str, attribute: str, is_file: bool) -> Callable[..., object]:
    if is_file and not Path(place).is_file():
        raise InputError(f"{place} does not exist. Check --function.")
    # As `python file.py` and `python -m module` do, so that it can import its neighbours.
    sys.path.insert(0, str(Path(place).resolve().parent if is_file else Path.cwd()))
    try:
        module = _import_file(Path(place)) if is_file else importlib.import_module(place)
    except (Exception, SystemExit) as error:
        raise InputError(f"Importing {place} raised {_described(error)}") from None
    function: Callable[..., object] | None = getattr(module, attribute, None)
    if not callable(function):
        raise InputError(f"{place} has no function '{attribute}'. Check --function.")
    return function


def _import_file(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"_earwitness_model_{path.stem}", path.resolve())
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _described(error: BaseException) -> str:
    last = traceback.extract_tb(error.__traceback__)[-1]
    where = "" if last.filename.startswith("<") else f" ({Path(last.filename).name}, line {last.lineno})"
    return f"{type(error).__name__}: {_without_key(str(error))}{where}"


def _without_key(text: str) -> str:
    key = "".join(filter(lambda letter: "!" <= letter <= "~", os.environ.get("EARWITNESS_MODEL_KEY", "")))
    return Endpoint(model="", url="http://127.0.0.1", key=key).redact(text)


def _answer(result: object) -> Answer:
    if result is None or isinstance(result, str):
        result = {"text": result}
    elif isinstance(result, bytes | Path):
        result = {"audio": result}
    if not isinstance(result, Mapping):
        raise RequestError(f"The function returned a {type(result).__name__}. {_RETURNS}")
    if unknown := sorted(map(str, set(result) - _FIELDS)):
        raise RequestError(f"The function returned the field '{unknown[0]}'. {_RETURNS}")
    try:
        sound = _sound(result.get("audio"), result.get("rate"))
    except (AudioError, TypeError, ValueError) as error:
        raise RequestError(f"The function's audio is unusable: {error}.") from None
    text, refusal = ("" if result.get(name) is None else str(result[name]) for name in ("text", "refusal"))
    return Answer(text=_without_key(text), sound=sound, refusal=_without_key(refusal))


def _sound(audio: Any, rate: Any) -> Sound | None:
    if audio is None or isinstance(audio, bytes | str | Path):
        return decode(Path(audio) if isinstance(audio, str) else audio) if audio else None
    samples = np.atleast_1d(np.squeeze(np.asarray(audio)))
    if not rate or int(rate) <= 0:
        raise ValueError("samples need a 'rate'")
    if samples.dtype == np.int16:
        samples = samples / 32768
    if samples.ndim != 1 or samples.dtype.kind != "f" or not np.isfinite(samples).all():
        raise ValueError("samples must be one channel of finite floats or 16-bit integers")
    return Sound(samples.astype(np.float32), int(rate)) if len(samples) else None
