"""What a report holds: at most one listening test, and the automatic metrics set beside its ratings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from annotation.results.correlations import Correlated, correlated
from annotation.results.curves import Curve
from annotation.results.findings import Findings
from annotation.results.observations import SCORES_DUE, Caveat
from annotation.results.rated import RatedResult
from annotation.results.scored import ScoredResult
from autometrics.reading.batches.contents import Checkpoint


@dataclass(frozen=True, eq=False)
class Contents:
    """Its JSON and its rows cover every test set. The rest is about `test_set`, or with None about all."""

    name: str
    slug: str
    findings_by_set: Mapping[str, Findings]
    test_set: str | None = None
    metrics: Sequence[ScoredResult] = ()
    """Those in force, with any that scoring has not reached."""
    simulated: bool = False
    sets: Sequence[str] = ()
    is_study: bool = False
    """Only a study knows the rest."""
    language: str = ""
    has_tests: bool = False
    leaves_out_systems: bool = False
    """Whether the study has systems that the report's test did not play."""
    is_scoring: bool = False
    scoring_problems: Sequence[str] = ()
    earlier: Sequence[ScoredResult] = ()
    """Under recipes that have since been replaced."""
    steps: Mapping[str, Checkpoint] = field(default_factory=dict)
    others: Sequence[str] = ()
    """With `steps`, the systems that a curve shows."""
    takes_heard: Mapping[str, Mapping[tuple[str, str], str]] = field(default_factory=dict)
    """By set, and then by system and item."""
    design: Sequence[str] = ()
    screening: Sequence[str] = ()

    @property
    def shown_findings(self) -> list[Findings]:
        return [each for name, each in self.findings_by_set.items() if self.test_set in (None, name)]

    @property
    def findings(self) -> Findings | None:
        return next(iter(self.shown_findings), None)

    @cached_property
    def tried(self) -> list[ScoredResult]:
        return [each for each in self.metrics if each.was_tried]

    @property
    def tried_in_set(self) -> list[ScoredResult]:
        return [each for each in self.tried if self.test_set in (None, each.test_set)]

    @property
    def shown_metrics(self) -> list[ScoredResult]:
        """Those of its set, but for a WER that only repeats the CER."""
        return [each for each in self.tried_in_set if each.by_default]

    @cached_property
    def scores_due(self) -> list[Caveat]:
        """However scoring stopped, and even if it has not reached a metric or a set at all."""
        is_begun = self.tried or self.is_scoring
        return [SCORES_DUE] if is_begun and any(each.progress[0] for each in self.metrics) else []

    @cached_property
    def _rated_beside(self) -> dict[ScoredResult, RatedResult]:
        """The raters' answers to each metric's own question, if they had it, or else their main score."""
        found = {}
        for metric in self.tried:
            findings = self.findings_by_set.get(metric.test_set)
            if rated := [each for each in (findings.results if findings else ()) if len(each.ratings)]:
                found[metric] = next((r for r in rated if r.measure.key == metric.measure.key), rated[0])
        return found

    @cached_property
    def heard(self) -> dict[ScoredResult, ScoredResult]:
        """Each metric on the items that kept raters heard."""
        found = {}
        for metric, rated in self._rated_beside.items():
            items = {rated.ratings.item_names[code] for code in np.unique(rated.ratings.item).tolist()}
            found[metric] = metric if metric.scored_items <= items else metric.on(items)
        return found

    @cached_property
    def correlated(self) -> dict[ScoredResult, Correlated]:
        return {
            metric: found
            for metric, rated in self._rated_beside.items()
            if (found := correlated(metric, rated, self.takes_heard.get(metric.test_set, {})))
        }

    @cached_property
    def curves(self) -> dict[ScoredResult, Curve]:
        """Each metric against training step. With no checkpoints, a curve is empty."""
        return {each: Curve(each, self.steps, self.others) for each in self.tried}
