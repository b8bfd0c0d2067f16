"""Metrics and listening scores against training step, and which checkpoints lead."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from annotation.records import Record
from annotation.results.charts.metrics import curves_chart
from annotation.results.document import Chart, Document, Sheet
from annotation.results.findings import OwnTest
from annotation.results.observations import Caveat, Doubt
from annotation.results.rated import RatedResult
from annotation.results.result import Result, caveat_lines, caveats_json, counted, gathered, listed
from annotation.results.wording.metric_tables import DIRECTIONS, further_figures, summary_cell
from annotation.results.wording.rating_tables import gap_cell
from annotation.stats.analysis import Difference
from autometrics.metrics.base import Summary
from autometrics.reading.batches.contents import Checkpoint
from autometrics.scoring.tables import ABSENT, Cell, Table, number_cell

# A checkpoint must not win by having skipped the hard items.
_LEAST_SHARE_RANKED = 0.9
_MOST_CHECKPOINTS_PAIRED = 12
# More would tire raters before they had heard enough of each.
_MOST_SHORTLISTED = 8
_FINDINGS = ("verdict", "best", "level_with_best", "shortlist")
_COLUMNS = (
    *("set", "measure", "unit", "language", "test", "versus", "system", "run", "step", "mean", "low", "high"),
    *("items", "standing", "minus_best", "minus_best_low", "minus_best_high", "p_holm"),
    *("simulated", "provisional", "caveats"),
)


@dataclass(frozen=True, eq=False)
class Curve:
    """One metric, or one listening test's main score, on one set."""

    result: Result
    steps: Mapping[str, Checkpoint]
    """The checkpoints that are drawn, by run and step."""
    others: Sequence[str]
    """The systems that are no checkpoints."""
    test: OwnTest | None = None

    @cached_property
    def versus(self) -> str:
        """Where raters compared pairs: the system that each figure is a lead over."""
        if not (self.result.measure.scale and self.result.measure.scale.compares):
            return ""
        return self.result.baseline or next(filter(self.result.has, [*self.others, *self.steps]), "")

    @cached_property
    def estimates(self) -> dict[str, Summary]:
        result, versus = self.result, self.versus
        found = result.leads_over(versus) if versus and isinstance(result, RatedResult) else result.estimates
        return {system: each for system, each in found.items() if each.mean is not None}

    @cached_property
    def checkpoints(self) -> list[str]:
        return [name for name in self.steps if name in self.estimates and name != self.versus]

    @cached_property
    def baselines(self) -> list[str]:
        return [name for name in dict.fromkeys([self.versus, *self.others]) if name in self.estimates]

    @property
    def yardsticks(self) -> list[str]:
        """What a report lists a long run's pairs with, and nothing for a short one. No score has a say."""
        if len(self.checkpoints) <= _MOST_CHECKPOINTS_PAIRED:
            return []
        return self.baselines or [max(reversed(self.checkpoints), key=lambda name: self.steps[name].step)]

    @cached_property
    def ranking(self) -> list[str]:
        """Best first, and of equals the latest. A lead over one system does not rank the others."""
        enough = _LEAST_SHARE_RANKED * max(self.estimates[name].n for name in self.checkpoints)
        ranked = [name for name in self.checkpoints if self.estimates[name].n >= enough]
        is_alone = len(ranked) == 1 < len(self.checkpoints)
        if self.result.measure.lower_is_better is None or self.versus or is_alone:
            return []
        ranked.sort(key=lambda name: -self.steps[name].step)
        best = self.result.best(ranked)
        return [best, *(name for name in self.result.ranked(ranked) if name != best)]

    @property
    def best(self) -> str | None:
        return self.ranking[0] if self.ranking else None

    @cached_property
    def level_with_best(self) -> list[str]:
        """The other checkpoints that none is reliably better than, closest first."""
        return [name for name in self.result.unbeaten(self.ranking) if name != self.best]

    @property
    def shortlist(self) -> list[str]:
        """For a listening test. A clear winner gets the baselines for company, or else the runner-up."""
        if self.test or not self.best:
            return []
        return [self.best, *(self.level_with_best or self.baselines or self.ranking[1:2])][:_MOST_SHORTLISTED]

    @property
    def language(self) -> str:
        return self.test.language if self.test else self.result.measure.language

    @property
    def title(self) -> str:
        measure = self.result.measure
        if not self.test:
            return self.result.name
        name = f"{measure.subject}: {measure.label}" + f" over {self.versus}" * bool(self.versus)
        return ", ".join(filter(None, [name, self.result.place]))

    @property
    def verdict(self) -> list[str]:
        if self.versus:
            return ["The test's report compares the pairs."]
        if not self.best:
            has_direction = self.result.measure.lower_is_better is not None
            return ["Too few checkpoints have enough scores to name a best."] * has_direction
        figure = summary_cell(self.result.measure, self.estimates[self.best]).text
        sentences = [f"Only {self.best} can be ranked. It has {figure}."]
        if len(self.ranking) > 1:
            rest = "Every other is reliably worse."
            if level := self.level_with_best:
                rest = f"It cannot be told from {listed(level, 'or', 7)}."
            sentences = [f"{self.best} is the best of {len(self.ranking):,} checkpoints, at {figure}.", rest]
        if unranked := [name for name in self.checkpoints if name not in self.ranking]:
            why = f"with scores for under {_LEAST_SHARE_RANKED:.0%} as many items"
            sentences.append(f"Not ranked, {why}: {listed(unranked)}.")
        return sentences

    def standing(self, system: str) -> str:
        if system in self.baselines:
            return "baseline"
        if system not in self.ranking:
            return "unranked"
        return "best" if system == self.best else "level" if system in self.level_with_best else "worse"

    def minus_best(self, system: str) -> Difference | None:
        return self.result.between(system, self.best) if self.best and system in self.ranking else None

    @property
    def table(self) -> Table:
        measure, rows = self.result.measure, []
        for system in [*self.baselines, *self.checkpoints]:
            own, name = self.estimates[system], Cell(system, strong=system == self.best)
            step = ABSENT if system in self.baselines else number_cell(self.steps[system].step)
            mean = summary_cell(measure, own).noting(", ".join(further_figures(own, measure.places)))
            beside = [gap_cell(measure, self.minus_best(system)), Cell(self.standing(system).capitalize())]
            rows.append([name, step, mean, *beside * bool(self.best), number_cell(own.n)])
        columns = ["System", "Step", "Mean", *["Minus the best", "Standing"] * bool(self.best), "Items"]
        caption = f"{DIRECTIONS[measure.lower_is_better].capitalize()}. With unadjusted 95% intervals."
        family = counted(len(self.result.compared), "system")
        note = f"Worse means reliably worse than another checkpoint, in a paired comparison among {family}."
        return Table(self.title, caption, columns, rows, [note] * bool(self.best))


@dataclass(frozen=True, eq=False)
class Curves(Document):
    """`curves` go by set, and show the one `run`, or with none all the `runs`."""

    suffixes = ("svg", "png", "pdf", "csv", "json")

    name: str
    slug: str
    simulated: bool
    runs: list[str]
    run: str
    curves: list[Curve]
    waiting: Sequence[Caveat] = ()
    """A set that scoring has not reached has no curve to say so."""

    @property
    def cautions(self) -> list[str]:
        return caveat_lines([curve.result for curve in self.curves], *self.waiting)

    @property
    def leading_everywhere(self) -> list[str]:
        """The checkpoints that are the best, or level with it, on every metric and set."""
        ranked = [curve for curve in self.curves if curve.best and not curve.test]
        names = ranked[0].ranking if ranked else []
        return [name for name in names if all(name in (c.best, *c.level_with_best) for c in ranked)]

    @property
    def verdict(self) -> list[str]:
        if not self.runs:
            return [
                "No system is a checkpoint. Give a system its run and step, on its page or when importing it."
            ]
        if not self.curves:
            return ["No checkpoint has a score yet."]
        if sum(len(curve.ranking) > 1 for curve in self.curves if not curve.test) < 2:
            return []
        if names := self.leading_everywhere:
            return [f"Best or level with the best on every metric and set: {listed(names, most=7)}."]
        return ["No checkpoint is the best, or level with it, on every metric and set."]

    @property
    def tables(self) -> dict[str, Table]:
        return {f"curve-{number}": curve.table for number, curve in enumerate(self.curves, 1)}

    @property
    def charts(self) -> dict[str, Chart]:
        chart = Chart("Each measure against training step.", lambda: curves_chart(self.curves, self.cautions))
        return {"curves": chart} if self.curves else {}

    def in_reading_order(self) -> list[str | Table]:
        """The verdicts come last, where a terminal leaves them in view."""
        verdicts = [f"{curve.title}: {' '.join(curve.verdict)}" for curve in self.curves if curve.verdict]
        return [self.title, *self.tables.values(), *verdicts, *self.verdict, *self.cautions]

    def as_dict(self, part: str = "") -> dict[str, Any]:
        return {
            "study": self.title,
            "simulated": self.simulated,
            "cautions": self.cautions,
            "caveats": caveats_json(gathered([curve.result for curve in self.curves], *self.waiting)),
            "runs": [self.run] if self.run else self.runs,
            "leading_everywhere": self.leading_everywhere,
            "curves": [
                {
                    **_about(curve),
                    **{name: getattr(curve, name) for name in _FINDINGS},
                    "checkpoints": [_point(curve, system) for system in curve.checkpoints],
                    "baselines": [_point(curve, system) for system in curve.baselines],
                }
                for curve in self.curves
            ],
        }

    def unrounded(self, part: str = "") -> Sheet:
        records = []
        for curve in self.curves:
            for system in [*curve.baselines, *curve.checkpoints]:
                doubts = {"simulated": self.simulated, "caveats": curve.result.caveats_cell(system)}
                records.append({**_about(curve), **_point(curve, system), **doubts})
        is_timed = any(each.p50 is not None for curve in self.curves for each in curve.estimates.values())
        return Sheet((*_COLUMNS, *["p50", "p95"] * is_timed), records)


def _about(curve: Curve) -> Record:
    measure = curve.result.measure
    return {
        "set": curve.result.test_set,
        "measure": measure.key,
        "unit": measure.unit,
        "language": curve.language,
        "test": curve.test.id if curve.test else None,
        "versus": curve.versus or None,
        "lower_is_better": measure.lower_is_better,
        "provisional": curve.result.is_flagged(Doubt.PROVISIONAL),
    }


def _point(curve: Curve, system: str) -> Record:
    own, pair = curve.estimates[system], curve.minus_best(system)
    run, step = curve.steps.get(system, ("", None))
    gap = (pair.estimate.value, *pair.estimate.ends, pair.p_holm) if pair else (None,) * 4
    return {
        **{"system": system, "run": run, "step": step, "standing": curve.standing(system)},
        **{"mean": own.mean, "low": own.low, "high": own.high, "items": own.n},
        **({} if own.p50 is None else {"p50": own.p50, "p95": own.p95}),
        **dict(zip(("minus_best", "minus_best_low", "minus_best_high", "p_holm"), gap, strict=True)),
    }
