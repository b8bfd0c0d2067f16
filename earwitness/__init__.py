"""Earwitness from Python: the commands as functions, a client for the REST API, and the plug-in classes."""

from importlib import import_module
from typing import TYPE_CHECKING

from autometrics.errors import InputError as Error

if TYPE_CHECKING:
    from autometrics.metrics.base import AudioMetric, Metric
    from autometrics.recipes import Recipe
    from autometrics.samples import Measurement, Sample
    from autometrics.toolkit import Toolkit
    from earwitness._client import Client, Study
    from earwitness._commands import analyze, compare, plan, score, synth, table
    from earwitness._results import Analysis, Comparison, Plan, Scores, Synthesis, Table

__all__ = [
    "Analysis",
    "AudioMetric",
    "Client",
    "Comparison",
    "Error",
    "Measurement",
    "Metric",
    "Plan",
    "Recipe",
    "Sample",
    "Scores",
    "Study",
    "Synthesis",
    "Table",
    "Toolkit",
    "analyze",
    "compare",
    "plan",
    "score",
    "synth",
    "table",
]

# Each is imported on first use, so that a training job that wants the client loads no more than that.
_HOMES = {
    "autometrics.metrics.base": "AudioMetric Metric",
    "autometrics.recipes": "Recipe",
    "autometrics.samples": "Measurement Sample",
    "autometrics.toolkit": "Toolkit",
    "earwitness._client": "Client Study",
    "earwitness._commands": "analyze compare plan score synth table",
    "earwitness._results": "Analysis Comparison Plan Scores Synthesis Table",
}

if not TYPE_CHECKING:  # a type checker must still catch a misspelt name

    def __getattr__(name):
        for module, names in _HOMES.items():
            if name in names.split():
                return getattr(import_module(module), name)
        raise AttributeError(f"module 'earwitness' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
