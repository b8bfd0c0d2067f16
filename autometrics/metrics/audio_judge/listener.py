"""The model that listens: choosing it, and putting one question to it."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from typing import Any

from autometrics.calling.chat import ServedChatModel
from autometrics.calling.client import ApiClient
from autometrics.calling.endpoint import Endpoint, endpoint_at, from_environment
from autometrics.calling.function import FunctionChatModel, function_settings
from autometrics.calling.model import ChatModel
from autometrics.errors import InputError
from autometrics.options import Options
from autometrics.weights import ModelError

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
        if self.endpoint:
            return {"model": self.name, "endpoint": self.endpoint.public_url, "dialect": self.dialect}
        code = function_settings(self.function)["function_sha256"]
        return {"model": self.name, "endpoint": self.function, "function_sha256": code}

    @contextmanager
    def connected(self, parameters: Mapping[str, Any]) -> Iterator[ChatModel]:
        """Sends nothing yet. Within the block, what a function prints stays clear of any JSON."""
        try:
            if self.endpoint:
                with ApiClient(self.endpoint, tries=_TRIES) as client:
                    yield ServedChatModel(client, self.dialect, "", parameters)
            else:
                with redirect_stdout(sys.stderr):
                    yield FunctionChatModel(
                        self.function, name=self.name, parameters=parameters, tries=_TRIES
                    )
        except InputError as error:
            cause = (
                str(error).replace("--function", "--audio-judge-function").replace("--param", "A parameter")
            )
            raise ModelError(f"The audio judge cannot be used. {cause}") from None


def find_listener(options: Options) -> Listener:
    """The user's choice, then the environment's. Raises ModelError, and sends nothing."""

    def chosen(name: str) -> str:
        given: str = getattr(options, f"audio_judge_{name}")
        return given.strip() or from_environment(f"EARWITNESS_AUDIO_JUDGE_{name.upper()}")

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
    endpoint = endpoint_at(url, name, key_variable=_KEY_VARIABLE, role="audio judge", cure=_CURE)
    return Listener(name=name, endpoint=endpoint, dialect=chosen("dialect") or "openai", function="")
