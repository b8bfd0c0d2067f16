"""All of a study's curves."""

from dataclasses import dataclass

from annotation.models import Study, System
from annotation.reports.figures.curves import Curve, charted_systems, listening_curve, metric_curve
from annotation.reports.figures.metric_findings import repeats_cer
from annotation.reports.figures.rated import rated_findings
from annotation.reports.wording.sentences import SIMULATED, listed
from annotation.scoring.progress import scoring_progress
from annotation.scoring.results import metric_results
from autometrics.errors import InputError
from autometrics.ordering import natural_order


@dataclass(frozen=True)
class StudyCurves:
    """`curves` go by set, and show the one `run`, or with none all the `runs`."""

    study: Study
    runs: list[str]
    run: str
    curves: list[Curve]
    has_unscored: bool = False
    """A set that scoring has not reached has no curve to say so."""

    @property
    def cautions(self) -> list[str]:
        cautions = {
            "Provisional: some outputs are not scored yet.": [self.has_unscored],
            "Provisional: more ratings are needed.": (c.provisional and c.test for c in self.curves),
            SIMULATED: (self.study.simulated and c.test for c in self.curves),
        }
        return [caution for caution, holds in cautions.items() if any(holds)]

    @property
    def leading_everywhere(self) -> list[System]:
        """The checkpoints that are the best, or level with it, on every metric and set."""
        leaders = [{c.best, *c.level_with_best} for c in self.curves if c.best and not c.test]
        first = next((curve.ranking for curve in self.curves if curve.best and not curve.test), [])
        return [system for system in first if all(system in each for each in leaders)]

    @property
    def verdict(self) -> str:
        if not self.runs:
            return (
                "No system is a checkpoint. Give a system its run and step, on its page or when importing it."
            )
        if not self.curves:
            return "No checkpoint has a score yet."
        if sum(len(curve.ranking) > 1 for curve in self.curves if not curve.test) < 2:
            return ""
        if names := [system.label for system in self.leading_everywhere]:
            return f"Best or level with the best on every metric and set: {listed(names, most=7)}."
        return "No checkpoint is the best, or level with it, on every metric and set."


def study_curves(study: Study, run: str = "") -> StudyCurves:
    everyone = list(study.systems.all())
    runs = list(dict.fromkeys(s.run for s in charted_systems(everyone) if s.is_checkpoint))
    if run and run not in runs:
        cure = f"Choose {listed(runs, 'or', 20)}." if runs else "It has no checkpoints."
        raise InputError(f"'{study.name}' has no run '{run}'. {cure}")
    if not runs:
        return StudyCurves(study, [], "", [])
    pending = scoring_progress(study).pending
    systems, results = charted_systems(everyone, run), metric_results(study)
    found = [metric_curve(r, systems) for r in results if r.is_current and not repeats_cer(r, results)]
    found += [listening_curve(findings, systems) for findings in rated_findings(study)]
    curves = sorted(filter(None, found), key=lambda curve: natural_order(curve.test_set))
    return StudyCurves(study, runs, run, curves, has_unscored=bool(pending and results))
