"""The report of one or several models on a benchmark's suite."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property, partial
from importlib.metadata import version
from typing import Any

from annotation.records import Record
from annotation.results.charts.metrics import category_chart, telling_field
from annotation.results.document import Chart, Document, Sheet
from annotation.results.joining import results_of
from annotation.results.observations import Caveat, Source
from annotation.results.result import Result, caveat_lines, caveats_json, counted, gathered, tallied
from annotation.results.scored import ScoredResult
from annotation.results.sources import from_runs
from annotation.results.suite_figures import joint_tables
from annotation.results.suite_run import Figure, RunResult
from annotation.results.wording.metric_tables import DIRECTIONS
from annotation.results.wording.rating_tables import DIFFERENCE_COLUMNS, WITH_INTERVALS, difference_row
from annotation.results.wording.verdicts import standing
from annotation.stats.analysis import Difference
from autometrics.scoring.tables import ABSENT, Cell, Table, number_cell
from autometrics.suites.base import Suite
from autometrics.suites.scoring import ScoredRun

_MOST_SCOPES_IN_VERDICT = 6
_COMPARED = (
    "Models were compared by a t test paired by item, with a bootstrap standard error for pooled rates and "
    "with Holm's adjustment. An item that failed for either model was left out of that pair."
)
_FAILURES = "Failures are left out of the value. The last column is the range that they allow."
_DIFFERENCE_COLUMNS = (
    "scope",
    "system",
    "versus",
    "difference",
    "low",
    "high",
    "items",
    "p",
    "p_holm",
    "reliable",
)
_FIGURE_COLUMNS = ("system", "by", "group", *(each.name for each in fields(Figure)))
_ITEM_COLUMNS = (
    "system",
    "item",
    "language",
    "question",
    "reference",
    "response",
    "value",
    "missing",
    "error",
    "reason",
)


@dataclass(frozen=True, eq=False)
class Benchmark(Document):
    """Beside its figures, it has the parts "differences" and "items"."""

    suite: Suite
    all_runs: Sequence[ScoredRun]
    waiting: Mapping[str, Collection[str]] = field(default_factory=dict)
    """By model, the items whose responses are not scored yet. Such a model has no figures."""
    name: str = ""
    slug: str = ""
    problems: Sequence[str] = ()

    @property
    def title(self) -> str:
        return self.name or self.suite.title

    @cached_property
    def source(self) -> Source:
        return from_runs(self.all_runs, self.slug, self.waiting)

    @cached_property
    def results(self) -> dict[str, ScoredResult]:
        """By scope, which is "" unless the suite keeps several languages or corpora apart."""
        found = results_of(self.source).scored
        scopes = (", ".join(filter(None, [each.measure.language, each.test_set])) for each in found)
        return dict(sorted(zip(scopes if found[1:] else [""], found, strict=False)))

    @cached_property
    def runs(self) -> dict[str, RunResult]:
        """The models that are scored in full, best first."""
        runs = {run.system: run for run in self.all_runs if run.system not in self.waiting}
        order = self.results[""].ranked(runs) if len(runs) > 1 and "" in self.results else runs
        return {name: RunResult(runs[name]) for name in order}

    @property
    def recipes(self) -> list[str]:
        used = (recipe for run in self.all_runs for part in run.recipes.values() for recipe in part.values())
        return list(dict.fromkeys(recipe["description"] for recipe in used))

    @cached_property
    def caveats(self) -> dict[Caveat, list[Result]]:
        return gathered([*self.results.values()])

    @property
    def cautions(self) -> list[str]:
        unscored = [f"{name} is not scored yet." for name in self.waiting]
        return caveat_lines([*self.results.values()]) + unscored

    @property
    def pairs(self) -> list[tuple[str, Difference]]:
        return [(scope, pair) for scope, result in self.results.items() for pair in result.differences]

    @property
    def verdict(self) -> list[str]:
        sentences = []
        for name, run in self.runs.items():
            figure = run.overall
            if figure.value is not None:
                cell = self.suite.cell(figure.value, figure.low, figure.high)
                pairs = [pair for _, pair in self.pairs if name in (pair.a, pair.b)]
                interval = f" ({cell.detail})" if cell.ends else ""
                compared = f" It {standing(name, pairs)}." if pairs else ""
                sentences.append(f"{name}: {figure.metric} {cell.text}{interval}.{compared}")
            elif figure.failed == figure.n:
                sentences.append(f"{name} has no figure, because none of its responses could be graded.")
        scoped = [(scope, result) for scope, result in self.results.items() if scope and result.differences]
        for scope, result in scoped[:_MOST_SCOPES_IN_VERDICT]:
            sentences.append(f"On {scope}, {result.best()} {standing(result.best(), result.differences)}.")
        if self.runs and (not sentences or len(scoped) > _MOST_SCOPES_IN_VERDICT):
            sentences.append("There is no single figure across language or corpus: see the tables.")
        return sentences

    @property
    def methods(self) -> str:
        sentences = [
            f"Each model was scored on the {self.suite.key} suite: {'; '.join(self.recipes)}.",
            *[f"The set has {counted(len(run.dataset.items), 'item')}." for run in self.all_runs[:1]],
            "The 95% confidence intervals are over items.",
            *[_COMPARED] * bool(self.pairs),
            f"The analysis used Earwitness {version('earwitness')}.",
        ]
        return " ".join(sentences)

    @cached_property
    def tables(self) -> dict[str, Table]:
        if not self.runs:
            return {}
        own = joint_tables(self.suite, {name: run.extras for name, run in self.runs.items()})
        own += [
            replace(table, title=f"{table.title}: {name}") if len(self.all_runs) > 1 else table
            for name, run in self.runs.items()
            for table in run.extras.tables
        ]
        tables = {
            "main": self._main_table(),
            **{f"suite-{number}": table for number, table in enumerate(own, 1)},
            **({"differences": self._differences_table()} if self.pairs else {}),
            **{f"by-{by}": self._breakdown(by) for by in next(iter(self.runs.values())).groups},
        }
        return {name: replace(table, cautions=self.cautions) for name, table in tables.items()}

    def _main_table(self) -> Table:
        figures = {name: run.overall for name, run in self.runs.items()}
        metric, notes = next(iter(figures.values())).metric, [f"Recipe: {each}" for each in self.recipes]
        columns = ["Model", metric[:1].upper() + metric[1:], "Items", "Missing", "Failed"]
        rows = [
            [Cell(name), self._cell(f.value, f.low, f.high), *map(number_cell, (f.n, f.missing, f.failed))]
            for name, f in figures.items()
        ]
        if any(each.failed for each in figures.values()):
            columns.append("Could be")
            notes.insert(0, _FAILURES)
            for row, figure in zip(rows, figures.values(), strict=True):
                row.append(Cell(self._could_be(figure) or ABSENT.text))
        direction = DIRECTIONS[self.suite.best < self.suite.worst].capitalize()
        return Table(self.suite.title, f"{direction}. 95% intervals are over items.", columns, rows, notes)

    def _breakdown(self, by: str) -> Table:
        def cell(figure: Figure) -> Cell:
            gaps = tallied(missing=figure.missing, failed=figure.failed)
            if figure.failed and (allowed := self._could_be(figure)):
                gaps[-1] += f", so it could be {allowed}"
            return self._cell(figure.value, figure.low, figure.high).noting("; ".join(gaps))

        groups = [run.groups[by] for run in self.runs.values()]
        labels = self.suite.tasks if by == "category" else {}
        rows = []
        for group, first in groups[0].items():
            cells = [cell(each[group]) for each in groups]
            rows.append([Cell(labels.get(group, group), first.metric), *cells, number_cell(first.n)])
        caption = "With unadjusted 95% intervals. Among many groups, some will look different by chance."
        return Table(f"By {by}", caption, [by.capitalize(), *self.runs, "Items"], rows)

    def _differences_table(self) -> Table:
        rows = []
        for scope, pair in self.pairs:
            gap = replace(self._cell(pair.estimate.value, *pair.estimate.ends), percent=False)
            rows.append(difference_row(pair, gap, f", on {scope}" * bool(scope)))
        unit = " (percentage points)" if self.suite.cell(1).percent else ""
        columns = ["Models", f"Difference{unit}", *DIFFERENCE_COLUMNS[2:]]
        note = "A missing response counts at its worst. A pair leaves out the items that failed for either."
        return Table("Differences", f"Paired by item, {WITH_INTERVALS}", columns, rows, [note])

    def _cell(self, value: float | None, low: float | None, high: float | None) -> Cell:
        cell = self.suite.cell(value, low, high)
        return cell if value is None or cell.ends else replace(cell, note="no interval")

    def _could_be(self, figure: Figure) -> str:
        return " to ".join(self.suite.cell(figure.lowest, figure.lowest, figure.highest).ends or ())

    @property
    def charts(self) -> dict[str, Chart]:
        if not telling_field(self.runs):
            return {}
        specify = partial(category_chart, self.suite, self.runs, self.cautions)
        return {"categories": Chart("Each model's figure and interval by category.", specify)}

    def as_dict(self, part: str = "") -> dict[str, Any]:
        return {
            "study": self.slug,
            "suite": self.suite.key,
            "verdict": [*self.verdict, *self.cautions],
            "systems": [run.as_dict(with_items=part == "items") for run in self.runs.values()],
            "unscored": {name: len(items) for name, items in self.waiting.items()},
            "differences": list(self._difference_records()),
            "caveats": caveats_json(self.caveats),
        }

    def unrounded(self, part: str = "") -> Sheet:
        parts = {
            "differences": Sheet(_DIFFERENCE_COLUMNS, self._difference_records()),
            "items": Sheet(_ITEM_COLUMNS, self._item_records()),
        }
        columns, records = parts.get(part, Sheet(_FIGURE_COLUMNS, self._figure_records()))

        def marked(record: Record) -> Record:
            named = [str(record[column]) for column in ("system", "versus") if column in record]
            caveats = " ".join(each.text for each in self.caveats if each.concerns(named))
            # A model that is not scored in full has no rows, so the others' say that the file is provisional.
            return {**record, "provisional": bool(self.waiting), "caveats": caveats}

        return Sheet([*columns, "provisional", "caveats"], map(marked, records))

    def _figure_records(self) -> Iterator[dict[str, Any]]:
        for system, run in self.runs.items():
            yield {"system": system, **asdict(run.overall)}
            for by, figures in run.groups.items():
                for group, figure in figures.items():
                    yield {"system": system, "by": by, "group": group, **asdict(figure)}

    def _difference_records(self) -> Iterator[dict[str, Any]]:
        for scope, pair in self.pairs:
            values = (scope, pair.a, pair.b, pair.estimate.value, *pair.estimate.ends, pair.shared_items)
            yield dict(zip(_DIFFERENCE_COLUMNS, (*values, pair.p, pair.p_holm, pair.reliable), strict=True))

    def _item_records(self) -> Iterator[dict[str, Any]]:
        for system, result in self.runs.items():
            for item in result.run.dataset.items:
                row = result.row(item)
                reason = row["details"].get("reason")
                yield {**row, "system": system, "question": item.question, "reason": reason}

    def run_as_dict(self) -> dict[str, Any]:
        """The JSON of `bench score`, which has one model."""
        [result] = self.runs.values()
        return {**result.as_dict(), "caveats": caveats_json(self.caveats)}
