"""A model behind an OpenAI-style endpoint."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import openai

from autometrics.calling.dialects import DIALECTS, read_answer
from autometrics.calling.model import Answer, Attempts, Model, Request
from autometrics.errors import InputError
from autometrics.judge.client import ChatClient, RequestError
from autometrics.judge.endpoint import Endpoint
from autometrics.weights import ModelError

_KEY_VARIABLE = "EARWITNESS_MODEL_KEY"
_CURE = "Check --model, --dialect, --voice, --url (most end in /v1) and the key in {}."
_OWN_FIELDS = ("model", "messages", "modalities", "stream")
_NEEDS_AUDIO = "input content or output modality contain audio"
_QUOTED_LETTERS = 200
_BROKEN_IN_A_ROW = 3


@contextmanager
def api_model(
    *,
    name: str,
    url: str,
    dialect: str,
    voice: str,
    parameters: Mapping[str, Any],
    timeout: float,
    tries: int,
    key_variable: str = "",
) -> Iterator[Model]:
    """Sends nothing yet. The key has one variable and no fallback, so it is never the judge's by accident."""
    key_variable = key_variable or _KEY_VARIABLE
    key = os.environ.get(key_variable, "").strip()
    try:
        endpoint = Endpoint(model=name, url=url, key=key, role="model", cure=_CURE.format(key_variable))
    except ModelError as error:
        raise InputError(str(error)) from None
    with ChatClient(endpoint, timeout=timeout, attempts=tries) as client:
        yield _ApiModel(client, dialect, voice, parameters)


@contextmanager
def model_at(
    endpoint: Endpoint, *, dialect: str, parameters: Mapping[str, Any], tries: int
) -> Iterator[Model]:
    """For a judge, which has its own key and time-out, and needs no voice."""
    with ChatClient(endpoint, attempts=tries) as client:
        yield _ApiModel(client, dialect, "", parameters)


class _ApiModel(Model):
    usual_concurrency = 4

    def __init__(self, client: ChatClient, dialect: str, voice: str, parameters: Mapping[str, Any]) -> None:
        if dialect not in DIALECTS:
            raise InputError(f"There is no dialect '{dialect}'. Choose from: {', '.join(DIALECTS)}.")
        if own := [field for field in _OWN_FIELDS if field in parameters]:
            raise InputError(f"--param cannot set '{own[0]}', which the suite and the dialect decide.")
        self._client, self._endpoint = client, client.endpoint
        self._dialect = DIALECTS[dialect]
        self._voice = voice or self._dialect.voice_for(self._endpoint.model)
        self._parameters = parameters
        self._broken_in_a_row = 0
        self.name = self._endpoint.model
        self.settings = self._redacted(
            {
                "model": self.name,
                "url": self._endpoint.public_url,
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

    def _ask(self, request: Request, attempts: Attempts) -> Answer:
        messages = self._dialect.messages(request)
        fields = {**self._dialect.fields(request, self._voice), **self._parameters}

        def post(sdk: openai.OpenAI) -> str:
            # A stream is read whole in here, so that a connection which drops falls under the retry rules.
            return sdk.chat.completions.with_raw_response.create(
                model=self.name, messages=messages, extra_body=fields, extra_headers=self._headers()
            ).http_response.text

        try:
            body = self._client.send(lambda sdk: attempts.make(lambda: post(sdk)))
        except (ModelError, RequestError) as error:
            if self._endpoint.role != "model":
                raise
            raise type(error)(str(error).replace("EARWITNESS_JUDGE_TIMEOUT", "--timeout")) from None
        return self._read(body)

    def stop(self) -> None:
        self._client.stop()

    def _read(self, body: str) -> Answer:
        if body.lstrip().startswith("<"):
            raise self._endpoint.unusable("it answers with a web page, not a chat completion")
        redact = self._endpoint.redact
        try:
            answer = read_answer(body)
        except ValueError as error:
            start = " ".join(redact(body).split())[:_QUOTED_LETTERS]
            cause = f"{redact(str(error))}. It starts: {start}"
            self._broken_in_a_row += 1
            if self._broken_in_a_row >= _BROKEN_IN_A_ROW:  # each of them may be billed
                raise self._endpoint.unusable(
                    f"{_BROKEN_IN_A_ROW} replies in a row are broken: {cause}"
                ) from None
            raise RequestError(f"The reply is broken: {cause}") from None
        self._broken_in_a_row = 0
        details = self._redacted(dict(answer.details))
        return replace(answer, text=redact(answer.text), refusal=redact(answer.refusal), details=details)

    def _redacted(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self._redacted(each) for name, each in value.items()}
        if isinstance(value, list):
            return [self._redacted(each) for each in value]
        return self._endpoint.redact(value) if isinstance(value, str) else value

    def _headers(self) -> dict[str, str | openai.Omit]:
        """The library adds headers from the OPENAI_* variables, which belong to the judge's account."""
        custom = [line.partition(":")[0].strip() for line in _custom_headers()]
        names = ["OpenAI-Organization", "OpenAI-Project", *custom]
        headers: dict[str, str | openai.Omit] = dict.fromkeys(names, openai.Omit())
        headers = {name: value for name, value in headers.items() if name.lower() != "authorization"}
        return {**headers, "Authorization": f"Bearer {self._endpoint.key or 'none'}"}


def _custom_headers() -> list[str]:
    return [line for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines() if ":" in line]
