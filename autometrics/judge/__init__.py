"""An LLM as judge, behind any OpenAI-compatible endpoint."""

from autometrics.options import Options

_PROBE_TOKENS = 16
_PROBE_SECONDS = 20


def probe(options: Options) -> str:
    """Send one tiny request, and say who answered. Raises ModelError if the judge is unusable."""
    from autometrics.judge.endpoint import find_endpoint
    from autometrics.weights import ModelError

    endpoint = find_endpoint(options)
    from autometrics.judge.client import ChatClient, RequestError

    with ChatClient(endpoint, timeout=_PROBE_SECONDS, attempts=1) as client:
        try:
            client.complete([{"role": "user", "content": "Say OK."}], max_tokens=_PROBE_TOKENS)
        except RequestError as error:
            # A reasoning model may refuse to fit in so few tokens, which shows that it is there.
            if "output limit was reached" not in str(error):
                raise ModelError(f"The judge {endpoint} cannot be used. {error}") from None
    return f"{endpoint} answers"


def shutdown_date(options: Options) -> str:
    """The day on which the judge is withdrawn, if the endpoint's list of models gives one."""
    from autometrics.judge.endpoint import find_endpoint
    from autometrics.weights import ModelError

    try:
        endpoint = find_endpoint(options)
    except ModelError:
        return ""
    from autometrics.judge.client import ChatClient, RequestError

    with ChatClient(endpoint, timeout=_PROBE_SECONDS, attempts=1) as client:
        try:
            listed = client.send(lambda sdk: sdk.models.with_raw_response.list().http_response.json())
            return str({each["id"]: each for each in listed["data"]}[endpoint.model]["shutdown_date"] or "")
        except (ModelError, RequestError, LookupError, TypeError, ValueError):  # few endpoints give dates
            return ""
