"""An LLM as judge, behind any OpenAI-compatible endpoint: choosing it, and seeing that it is there."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from autometrics.calling import Attempts, RequestError
from autometrics.calling.chat import TextClient
from autometrics.calling.client import OPENAI_URL, Endpoint, from_environment
from autometrics.errors import InputError, ModelError
from autometrics.judge.rubrics import PROMPT_VERSION, Rubric, builtin_rubric, parse_rubric
from autometrics.options import DEFAULT_JUDGE, ModelOptions, Options
from autometrics.text.placeholders import placeholders_in

TASKS = ("answer", "meaning")
# A reasoning model may refuse to fit in the first of these.
_PROBE_TOKENS = (16, 2048)
_PROBING = ModelOptions(timeout=20, tries=1)
_CURE = (
    "Check the model (--judge-model, the study's setting or EARWITNESS_JUDGE_MODEL), the URL (--judge-url or "
    "EARWITNESS_JUDGE_URL; most end in /v1) and the key (EARWITNESS_JUDGE_KEY). OPENAI_API_KEY is sent only "
    "to OpenAI and to OPENAI_BASE_URL."
)


@dataclass(frozen=True)
class Choices:
    """`rubrics` is by task: "answer" for an item with a question or a reference, else "meaning"."""

    endpoint: Endpoint
    rubrics: dict[str, Rubric]
    repeats: int
    concurrency: int

    def settings(self, rubrics: Mapping[str, Rubric]) -> dict[str, Any]:
        """The judge's part of a recipe, under these rubrics."""
        names = placeholders_in(self.rubrics["answer"].instructions)
        return {
            "model": self.endpoint.model,
            "endpoint": self.endpoint.public_url,
            "rubrics": {name: rubric.identity for name, rubric in rubrics.items()},
            "prompt": PROMPT_VERSION,
            "repeats": self.repeats,
            # Earlier releases sent placeholders as they were written, and those scores must not be reused.
            **({"placeholders": names} if names else {}),
        }


def read_choices(options: Options) -> Choices:
    """Raises ModelError, since a bad choice fails the metric for every output."""
    if min(options.judge_repeats, options.judge_concurrency) < 1:
        raise ModelError("The judge's repeats and concurrency must each be 1 or more.")
    try:
        own = parse_rubric(options.judge_rubric) if options.judge_rubric.strip() else None
    except InputError as error:
        raise ModelError(str(error)) from error
    rubrics = {task: own or builtin_rubric(task) for task in TASKS}
    return Choices(find_endpoint(options), rubrics, options.judge_repeats, options.judge_concurrency)


def find_endpoint(options: Options) -> Endpoint:
    """The user's choice, then the environment's, then the default. Raises ModelError, and sends nothing."""
    url = options.judge_url.strip() or from_environment("EARWITNESS_JUDGE_URL", "OPENAI_BASE_URL")
    model = options.judge_model.strip() or from_environment("EARWITNESS_JUDGE_MODEL") or DEFAULT_JUDGE
    endpoint = Endpoint(
        url or OPENAI_URL, model, key_variable="EARWITNESS_JUDGE_KEY", role="judge", cure=_CURE
    )
    if not endpoint.key and endpoint.base_url == OPENAI_URL:
        raise ModelError(
            f"The judge {endpoint} needs a key. Set EARWITNESS_JUDGE_KEY or OPENAI_API_KEY, or name another "
            "OpenAI-compatible endpoint with --judge-url or EARWITNESS_JUDGE_URL."
        )
    return endpoint


def probe(options: Options) -> str:
    """Send one tiny request, and say who answered. Raises ModelError if the judge is unusable."""
    endpoint = find_endpoint(options)
    with TextClient(endpoint, _PROBING) as client:
        try:
            client.greet(_PROBE_TOKENS)
        except RequestError as error:
            raise ModelError(f"The judge {endpoint} cannot be used. {error}") from None
    return f"{endpoint} answers"


def shutdown_date(options: Options) -> str:
    """The day on which the judge is withdrawn, if the endpoint's list of models gives one."""
    try:
        with TextClient(find_endpoint(options), _PROBING) as client:
            with client.sending("models", None, Attempts()) as response:
                listed = {each["id"]: each for each in json.loads(response.read())["data"]}
            return str(listed[client.endpoint.model]["shutdown_date"] or "")
    except (ModelError, RequestError, LookupError, TypeError, ValueError):  # few endpoints give dates
        return ""
