"""The model that listens: choosing it, and putting one question to it."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from autometrics.errors import InputError
from autometrics.judge.endpoint import Endpoint
from autometrics.options import Options
from autometrics.weights import ModelError

if TYPE_CHECKING:
    from autometrics.calling.model import Model

_KEY_VARIABLE = "EARWITNESS_AUDIO_JUDGE_KEY"
_CURE = (
    "Check the model (--audio-judge-model, the study's setting or EARWITNESS_AUDIO_JUDGE_MODEL), the URL "
    "(--audio-judge-url or EARWITNESS_AUDIO_JUDGE_URL; most end in /v1), the dialect (--audio-judge-dialect "
    f"or EARWITNESS_AUDIO_JUDGE_DIALECT) and the key ({_KEY_VARIABLE})."
)
_TRIES = 6


@dataclass(frozen=True, kw_only=True)
class Listener:
    """A model at an `endpoint`, or else a `function`."""

    name: str
    endpoint: Endpoint | None
    dialect: str
    function: str

    def __str__(self) -> str:
        return str(self.endpoint or self.name)

    @property
    def settings(self) -> dict[str, str]:
        place = self.endpoint.public_url if self.endpoint else self.function
        return {"model": self.name, "endpoint": place, "dialect": self.dialect}

    @contextmanager
    def connected(self, parameters: Mapping[str, Any]) -> Iterator["Model"]:
        """Sends nothing yet. Within the block, what a function prints stays clear of any JSON."""
        # The openai library is slow to import.
        from autometrics.calling.api import model_at
        from autometrics.calling.function import FunctionModel

        try:
            if self.endpoint:
                with model_at(
                    self.endpoint, dialect=self.dialect, parameters=parameters, tries=_TRIES
                ) as model:
                    yield model
            else:
                with redirect_stdout(sys.stderr):
                    yield FunctionModel(self.function, name=self.name, parameters=parameters, tries=_TRIES)
        except InputError as error:
            cause = (
                str(error).replace("--function", "--audio-judge-function").replace("--param", "A parameter")
            )
            raise ModelError(f"The audio judge cannot be used. {cause}") from None


def find_listener(options: Options) -> Listener:
    """The user's choice, then the environment's. Raises ModelError, and sends nothing."""

    def chosen(name: str) -> str:
        given: str = getattr(options, f"audio_judge_{name}")
        return given.strip() or os.environ.get(f"EARWITNESS_AUDIO_JUDGE_{name.upper()}", "").strip()

    if options.audio_judge_url and options.audio_judge_function:
        raise ModelError(
            "--audio-judge-function takes the place of --audio-judge-url. Give one or the other."
        )
    name, url = chosen("model"), chosen("url")
    if not options.audio_judge_url and (function := chosen("function")):
        return Listener(
            name=name or function.rpartition(":")[2], endpoint=None, dialect="", function=function
        )
    if not (name and url):
        raise ModelError(f"The audio judge has no default: it needs a model and its URL. {_CURE}")
    key = os.environ.get(_KEY_VARIABLE, "").strip()
    endpoint = Endpoint(model=name, url=url, key=key, role="audio judge", cure=_CURE)
    return Listener(name=name, endpoint=endpoint, dialect=chosen("dialect") or "openai", function="")
