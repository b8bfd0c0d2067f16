"""The figures behind a report as records: every output, every breakdown, and what goes wrong."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from django.http import Http404

from annotation.models import Output, Score, Study, System
from annotation.models.ordering import Natural
from annotation.records import Record, csv_pieces, json_pieces
from annotation.reports.breakdowns import BREAKDOWN_COLUMNS, breakdown_records
from annotation.reports.failures import faults_of, usual_baseline
from annotation.reports.listening import outputs_played, rated_findings
from annotation.results.findings import Findings, OwnTest
from annotation.results.rated import RatedResult
from annotation.scoring.progress import ScoringProgress
from annotation.scoring.stored import SUITE_PREFIX
from annotation.studies.sets import set_names
from autometrics.scoring.system_labels import is_human

EVIDENCE_FILES = tuple(
    f"{name}.{suffix}" for name in ("outputs", "breakdowns", "failures") for suffix in ("csv", "json")
)


_ABOUT = (
    *("set", "item", "system", "run", "step", "take"),
    *("language", "speaker", "tags", "text", "reply", "transcript"),
)
_CAUTIONS = ("simulated", "provisional")
_Cells = dict[str, Any]


FAILURE_COLUMNS = (
    *("set", "language", "system", "section", "line", "count", "of", "percent", "low", "high"),
    *("baseline", "baseline_count", "baseline_of", "baseline_percent", "items", "items_left_out"),
)


def evidence_pieces(study: Study, name: str, asked: Mapping[str, str]) -> Iterator[str]:
    """Outputs and breakdowns have the ratings of every test, unless the id or name of a `test` is asked."""
    head: dict[str, object] = {"study": study.name, "simulated": study.simulated}
    if name.startswith("failures."):
        records = failure_records(study, chosen_systems(study, asked))
        if name == "failures.csv":
            return csv_pieces(FAILURE_COLUMNS, (_flat(record, "items") for record in records))
        return json_pieces(head, "lines", records)
    rated = rated_findings(study, asked.get("test"))
    head["tests"] = list({each.test: _test(each) for each in rated}.values())
    if name == "breakdowns.csv":
        return csv_pieces(BREAKDOWN_COLUMNS, breakdown_records(study, rated))
    if name == "breakdowns.json":
        return json_pieces(head, "breakdowns", breakdown_records(study, rated))
    outputs = OutputRecords(study, rated)
    if name == "outputs.csv":
        return csv_pieces(outputs.columns(), map(_flat, outputs))
    facts = ("metric", "language", "unit", "lower_is_better", "description", "settings")
    recipes = [{fact: getattr(recipe, fact) for fact in facts} for recipe in outputs.recipes]
    return json_pieces({**head, "recipes": recipes}, "outputs", outputs)


def _test(findings: Findings) -> Record:
    assert findings.test
    return {
        "id": findings.test.id,
        "name": findings.title,
        "kind": findings.scale.kind,
        "scale": findings.scale.label,
        "provisional": findings.provisional,
        "measures": {_rating_column(findings.test, each): each.measure.label for each in findings.results},
    }


def _flat(record: Record, listed: str = "tags") -> Record:
    names = record[listed]
    nested = {
        name: json.dumps(value, ensure_ascii=False)
        for name, value in record.items()
        if isinstance(value, list | dict)
    }
    return {**record, **nested, listed: "; ".join(names) if isinstance(names, list) else names}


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
        is_unfinished = bool(self.recipes and ScoringProgress(self._study).pending)
        blank |= {"simulated": self._study.simulated, "provisional": is_unfinished}
        for system in self._systems:
            scores = self._scores(system)
            outputs = system.outputs.select_related("item").defer("item__prompt_embedding", "item__facts")
            for output in outputs.order_by(Natural("item__key"), Natural("take"), "pk"):
                yield blank | _about(output) | scores.get(output.pk, {}) | self._ratings.get(output.pk, {})

    def _scores(self, system: System) -> dict[int, _Cells]:
        found: dict[int, _Cells] = defaultdict(dict)
        scores = Score.objects.filter(output__system=system, recipe__in=self.recipes).order_by("recipe")
        rows = scores.values_list("output", "recipe", "value", "details", "error")
        for output, recipe, value, details, error in rows:
            cells, column = found[output], self._metric_columns[recipe]
            cells[column] = value
            for name, detail in (details | ({"error": error} if value is None else {})).items():
                # Error rates share a transcript, unless they came from different recognisers.
                if name != "transcript" or cells.setdefault(name, detail) != detail:
                    cells[f"{column}_{name}"] = detail
        return found

    def _add_ratings(self, findings: Findings) -> None:
        assert findings.test
        test, test_set = self._study.tests.get(pk=findings.test.id), findings.test_set
        outputs = outputs_played(test, "pk", item__test_set=test_set)[test_set]
        for result in findings.results:
            column = _rating_column(findings.test, result)
            self._rating_columns |= dict.fromkeys([column, f"{column}_n"])
            for clip, (mean, count) in result.clip_means().items():
                if output := outputs.get(clip):  # MUSHRA's anchor is no output
                    self._ratings[output] |= {column: mean, f"{column}_n": count}
                    if findings.provisional:
                        self._ratings[output]["provisional"] = True


def _rating_column(test: OwnTest, result: RatedResult) -> str:
    return f"test{test.id}_{result.measure.key}"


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


def chosen_systems(study: Study, asked: Mapping[str, str]) -> dict[System, System | None]:
    """The `system` with that label, or else all in use, human recordings last; each with its baseline."""
    labelled = {system.label: system for system in study.systems.all()}
    for label in filter(None, (asked.get("system"), asked.get("baseline"))):
        if label not in labelled:
            raise Http404(f"This study has no system '{label}'. Choose from: {', '.join(labelled)}.")
    in_use = [system for system in labelled.values() if not system.retired]
    in_use.sort(key=lambda system: is_human(system.name))
    systems = [labelled[asked["system"]]] if asked.get("system") else in_use
    named = labelled.get(asked.get("baseline", ""))
    return {each: (None if each == named else named or usual_baseline(each, in_use)) for each in systems}


def failure_records(study: Study, systems: Mapping[System, System | None]) -> Iterator[Record]:
    named = [*systems, *systems.values()]
    parts = ((name, found) for name in set_names(study) for found in faults_of(study, name, named).values())
    for test_set, found in parts:
        for system, baseline in systems.items():
            if not (own := found.get(system.label)):
                continue
            about = {"set": test_set, "language": own.language, "system": system.label}
            for section in own.sections(found.get(baseline.label) if baseline else None):
                for key, _, rate, other in section.lines:
                    yield {
                        **about,
                        **{"section": section.key, "line": key, "count": rate.hits, "of": rate.of},
                        **{"percent": rate.percent, "low": rate.low, "high": rate.high},
                        "baseline": baseline and baseline.label,
                        "baseline_count": other and other.hits,
                        "baseline_of": other and other.of,
                        "baseline_percent": other and other.percent,
                        "items": rate.items,
                        "items_left_out": own.items_left_out,
                    }
