"""A model that is a user's Python function: finding it, running it, and reading the audio that it gives."""

import ast
import asyncio
import importlib
import importlib.util
import inspect
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import numpy as np

from autometrics.audio.sound import AudioError, Sound, file_hash
from autometrics.calling import Model, PassingError, RequestError
from autometrics.calling.chunks import sound_in
from autometrics.calling.client import from_environment, hide
from autometrics.errors import InputError
from autometrics.options import ModelOptions

_T = TypeVar("_T")

_LOUDEST_SAMPLE = 100
_WEIGHTS = (".pt", ".pth", ".ckpt", ".safetensors", ".bin", ".onnx", ".gguf", ".nemo", ".npz")
_KEYS = ("EARWITNESS_MODEL_KEY", "EARWITNESS_AUDIO_JUDGE_KEY", "EARWITNESS_JUDGE_KEY", "OPENAI_API_KEY")


class FunctionModel(Model):
    def __init__(self, options: ModelOptions, live: Callable[..., Any] | None = None) -> None:
        """`live` is a function that the caller holds, in place of one to import."""
        super().__init__(options)
        self.is_live, self._parameters = bool(live), options.parameters
        place, _, attribute = (target := options.function).rpartition(":")
        if not (live or (place and attribute)):
            raise InputError(f"--function is '{target}'. Write it as module:function or file.py:function.")
        self._file = None if live else _file_of(place)
        self._function = live or _find_function(place, attribute, self._file)
        self._label = target or getattr(live, "__name__", "model").strip("<>")
        self.name = options.model or self._label.rpartition(":")[2]
        self.settings = {"model": self.name, "parameters": self._parameters}
        if not live:
            self.settings["function"] = f"{self._file if place.endswith('.py') else place}:{attribute}"
            self.settings["function_sha256"] = function_hash(target)

    def _check_takes(self, wanted: str, signature: inspect.Signature, **named: object) -> None:
        try:
            signature.bind(None, **named | self._parameters)
        except TypeError as error:
            raise InputError(f"{self._label} must take {wanted}: {error}.") from None

    def _run(self, read: Callable[[Any], _T], first: object, **named: object) -> _T:
        """`read` gets the result, which may be a generator. Whatever they raise fails this request alone."""
        try:
            result = self._function(first, **named | self._parameters)
            return read(asyncio.run(result) if inspect.iscoroutine(result) else result)
        except RequestError:
            raise
        except AudioError as error:
            raise RequestError(f"The function's audio {error}.") from None
        except (ConnectionError, TimeoutError) as error:  # any other may have come after a paid request
            raise PassingError(f"The function raised {_described(error)}") from None
        except (Exception, SystemExit) as error:
            raise RequestError(f"The function raised {_described(error)}") from None


def function_hash(target: str) -> str:
    """That of its file, which this does not run."""
    return file_hash(file) if (file := _file_of(target.rpartition(":")[0])) else ""


def files_named_in(file: Path) -> Iterator[Path]:
    """The modules beside a Python file that it imports, and the weights whose paths it spells out."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        match node:
            case ast.alias(name=name) | ast.ImportFrom(module=str(name)):
                yield file.parent / f"{name.replace('.', '/')}.py"
            case ast.Constant(value=str(text)) if text.strip("./"):
                with suppress(OSError, RuntimeError, ValueError):  # most texts are no path
                    for path in (folder / Path(text).expanduser() for folder in (Path.cwd(), file.parent)):
                        if any(each.suffix in _WEIGHTS for each in (path, *path.glob("*"))):
                            yield path


def _find_function(place: str, attribute: str, file: Path | None) -> Callable[..., Any]:
    if place.endswith(".py") and not file:
        raise InputError(f"{place} does not exist. Check --function.")
    try:
        module = _run_file(file) if file and place.endswith(".py") else _import(place, file)
    except (Exception, SystemExit) as error:
        raise InputError(f"Importing {place} raised {_described(error)}") from None
    function: Callable[..., Any] | None = getattr(module, attribute, None)
    if not callable(function):
        raise InputError(f"{place} has no function '{attribute}'. Check --function.")
    return function


def _file_of(place: str) -> Path | None:
    file = Path(place).expanduser().resolve() if place.endswith(".py") else None
    # As `python file.py` and `python -m module` do, so that it can import its neighbours.
    if (folder := str(file.parent if file else Path.cwd())) not in sys.path:
        sys.path.insert(0, folder)
    with suppress(Exception):  # importing it explains what is wrong
        if not file and (spec := importlib.util.find_spec(place)) and spec.origin:
            file = Path(spec.origin)
    return file if file and file.is_file() else None


def _import(name: str, file: Path | None) -> ModuleType:
    module, code = importlib.import_module(name), file and file_hash(file)
    # A worker or a notebook outlives edits, and old code must not answer under the new file's hash.
    if vars(module).setdefault("_earwitness_sha256", code) != code:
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


def audio_of(given: Any, rate: Any) -> bytes | Sound:
    """From bytes, a path, or samples in an array, a list or a tensor on any device. Raises AudioError."""
    if isinstance(given, bytes | bytearray | None) or (isinstance(given, str) and not given):
        return bytes(given or b"")
    if isinstance(given, str | os.PathLike):
        if not Path(given).is_file():
            raise AudioError(f"cannot be read: there is no file {given}")
        return sound_in(Path(given).read_bytes()) or b""
    if hasattr(given, "detach"):
        given = given.detach().cpu()
        given = given.float() if given.is_floating_point() else given  # NumPy has no bfloat16
    try:
        samples, rate = np.atleast_1d(np.squeeze(np.asarray(given))), int(rate or 0)
    except (TypeError, ValueError):
        raise AudioError("is not samples with their rate") from None
    if rate <= 0:
        raise AudioError("has no sample rate: give it with the samples")
    samples = samples / 32768 if samples.dtype == np.int16 else samples
    if samples.dtype.kind != "f" or not np.abs(samples).max(initial=0) < _LOUDEST_SAMPLE:
        raise AudioError("must be floats from -1 to 1, or 16-bit integers")
    if samples.ndim == 2 and min(samples.shape) == 2:
        samples = samples.mean(axis=samples.shape.index(2))
    if samples.ndim != 1:
        raise AudioError(f"has the shape {samples.shape}, and must have one channel or two")
    return Sound(samples.astype(np.float32), rate)
