"""A record for each output of a study: its item, transcript, scores and mean ratings."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from annotation.models import Clip, ListeningTest, Output, Score, Study, System
from annotation.models.ordering import Natural
from annotation.records import Record
from annotation.reports.figures.findings import Findings
from annotation.scoring.progress import scoring_progress
from annotation.scoring.stored import SUITE_PREFIX
from annotation.stats.table import RatingTable

_ABOUT = (
    *("set", "item", "system", "run", "step", "take"),
    *("language", "speaker", "tags", "text", "reply", "transcript"),
)
_CAUTIONS = ("simulated", "provisional")
_Cells = dict[str, Any]


class OutputRecords:
    """Read a system at a time, which keeps memory flat and no cursor open while a slow download waits."""

    def __init__(self, study: Study, rated: Sequence[Findings]) -> None:
        self._study = study
        self._systems = list(study.systems.all())
        in_force = study.metrics.exclude(recipe=None).select_related("recipe").order_by("metric", "language")
        self.recipes = [row.recipe for row in in_force if row.recipe]
        self._metric_columns = {recipe.pk: _metric_column(recipe.metric) for recipe in self.recipes}
        self._ratings: dict[int, _Cells] = defaultdict(dict)
        self._rating_columns: dict[str, None] = {}
        for findings in rated:
            self._add_ratings(findings)

    def columns(self) -> list[str]:
        """A metric chooses its own details, so finding their names takes a pass over the scores."""
        found = dict.fromkeys(self._metric_columns.values())
        for system in self._systems:
            for cells in self._scores(system).values():
                found |= dict.fromkeys(cells)
        metrics = [name for name in found if name in self._metric_columns.values()]
        details = sorted(found.keys() - {*metrics, *_ABOUT})
        return [*_ABOUT, *metrics, *self._rating_columns, *details, *_CAUTIONS]

    def __iter__(self) -> Iterator[Record]:
        blank = dict.fromkeys([*_ABOUT, *self._metric_columns.values(), *self._rating_columns])
        is_unfinished = bool(self.recipes and scoring_progress(self._study).pending)
        blank |= {"simulated": self._study.simulated, "provisional": is_unfinished}
        for system in self._systems:
            scores = self._scores(system)
            outputs = system.outputs.select_related("item").defer("item__prompt_embedding", "item__facts")
            for output in outputs.order_by(Natural("item__key"), Natural("take"), "pk"):
                yield blank | _about(output) | scores.get(output.pk, {}) | self._ratings.get(output.pk, {})

    def _scores(self, system: System) -> dict[int, _Cells]:
        found: dict[int, _Cells] = defaultdict(dict)
        scores = Score.objects.filter(output__system=system, recipe__in=self.recipes).order_by("recipe")
        for output, recipe, value, details, error in scores.values_list(
            "output", "recipe", "value", "details", "error"
        ):
            cells, column = found[output], self._metric_columns[recipe]
            cells[column] = value
            for name, detail in (details | ({"error": error} if value is None else {})).items():
                # Error rates share a transcript, unless they came from different recognisers.
                if name != "transcript" or cells.setdefault(name, detail) != detail:
                    cells[f"{column}_{name}"] = detail
        return found

    def _add_ratings(self, findings: Findings) -> None:
        assert findings.test is not None
        outputs = _outputs_heard(findings.test)
        for measure in findings.measures:
            column = rating_column(findings.test, measure.key)
            self._rating_columns |= dict.fromkeys([column, f"{column}_n"])
            for clip, (mean, count) in _clip_means(measure.kept_ratings).items():
                if output := outputs.get(clip):  # MUSHRA's anchor is no output
                    self._ratings[output] |= {column: mean, f"{column}_n": count}
                    if findings.about.provisional:
                        self._ratings[output]["provisional"] = True


def rating_column(test: ListeningTest, measure: str) -> str:
    return f"test{test.pk}_{measure}"


def _metric_column(metric: str) -> str:
    if metric.startswith(SUITE_PREFIX):
        return "grade"
    return f"metric_{metric}" if metric in (*_ABOUT, *_CAUTIONS) else metric


def _about(output: Output) -> _Cells:
    item, system = output.item, output.system
    return {
        **{"set": item.test_set, "item": item.id_in_set},
        **{"system": system.label, "run": system.run, "step": system.step, "take": output.take},
        **{"language": item.language, "speaker": item.speaker, "tags": item.tags},
        **{"text": item.text or item.question, "reply": output.text},
    }


def _outputs_heard(test: ListeningTest) -> dict[tuple[str, str], int]:
    """By system and item. A test plays one take of each."""
    labels = {system.pk: system.label for system in test.study.systems.all()}
    clips = test.clips.filter(variant=Clip.Variant.PLAIN, output__isnull=False)
    rows = clips.values_list("output__system", "output__item__key", "output")
    return {(labels[system], item): output for system, item, output in rows}


def _clip_means(ratings: RatingTable) -> dict[tuple[str, str], tuple[float, int]]:
    """With the number of ratings. An answer about a pair counts for one clip and against the other."""
    system, item, score = ratings.system, ratings.item, ratings.score
    if ratings.versus is not None:
        system, item = np.concatenate([system, ratings.versus]), np.tile(item, 2)
        score = np.concatenate([score, -score])
    items = len(ratings.item_names)
    clips, clip, counts = np.unique(system * items + item, return_inverse=True, return_counts=True)
    means = np.bincount(clip, score) / counts
    return {
        (ratings.system_names[code // items], ratings.item_names[code % items]): (mean, count)
        for code, mean, count in zip(clips.tolist(), means.tolist(), counts.tolist(), strict=True)
    }
