"""How much of a benchmark study was graded, in the words that the page and the exports share."""

from annotation.bench.results import StudyResults
from autometrics.suites.results import Figure

_MISSING = "A missing response counts as the worst answer."
_FAILED = "A response that could not be graded is left out of the figure."


def shortfalls(results: StudyResults) -> dict[str, str]:
    """For each model that is incomplete, the words that follow its name."""
    figures = {name: run.result.overall for name, run in results.runs.items()}
    return {name: _shortfall(each) for name, each in figures.items() if each.missing or each.failed}


def completeness(results: StudyResults) -> list[str]:
    """The number of items, and what each model lacks."""
    sentences = [f"{name} {words}" for name, words in shortfalls(results).items()]
    if results.runs:
        count = next(iter(results.runs.values())).result.overall.n
        whole = "" if sentences else ", and no scored model has a missing or failed response"
        sentences.insert(0, f"The set has {count:,} item{'s' * (count != 1)}{whole}.")
    return [*sentences, *(f"{name} is not scored yet." for name in results.unscored)]


def _shortfall(figure: Figure) -> str:
    counts = f"Of {figure.n:,} responses, {figure.missing:,} missing and {figure.failed:,} failed."
    treatment = [*[_MISSING] * bool(figure.missing), *[_FAILED] * bool(figure.failed)]
    return " ".join(["is incomplete.", counts, *treatment])
