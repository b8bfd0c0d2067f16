"""A benchmark study's results as sentences and tables, for the page and the exports alike."""

from collections.abc import Mapping, Sequence

from annotation.bench.results import StudyResults
from annotation.reports.wording.cells import ABSENT, Cell, Table, reliability_cells, steady_gap_notes
from annotation.reports.wording.verdict import standing
from annotation.stats.analysis import Difference
from autometrics.suites.base import Suite, TextTable
from autometrics.suites.results import Figure, result_tables

_MOST_SCOPES_IN_VERDICT = 6


def verdict(results: StudyResults) -> list[str]:
    suite, sentences = results.suite, []
    for name in _ranked(results):
        figure = results.runs[name].result.overall
        if figure.value is not None:
            interval = f" ({span})" if (span := _span(suite, figure.low, figure.high)) else ""
            pairs = [pair for pair in results.differences.get("", []) if name in (pair.a, pair.b)]
            compared = f" It {standing(name, pairs)}." if pairs else ""
            sentences.append(f"{name}: {figure.metric} {suite.format(figure.value)}{interval}.{compared}")
        elif figure.failed == figure.n:
            sentences.append(f"{name} has no figure, because none of its responses could be graded.")
    scoped = [(scope, pairs) for scope, pairs in results.differences.items() if scope]
    for scope, pairs in scoped[:_MOST_SCOPES_IN_VERDICT]:
        beaten = {pair.b for pair in pairs}
        leader = next((pair.a for pair in pairs if pair.a not in beaten), pairs[0].a)
        sentences.append(f"On {scope}, {leader} {standing(leader, pairs)}.")
    if results.runs and (not sentences or len(scoped) > _MOST_SCOPES_IN_VERDICT):
        sentences.append(
            f"There is no single figure across {' or '.join(suite.never_mixed)}: see the tables."
        )
    return sentences


def report_tables(results: StudyResults) -> dict[str, Table]:
    """By name, in reading order."""
    if not results.runs:
        return {}
    fields = next(iter(results.runs.values())).result.groups
    return {
        "main": _main_table(results),
        **{f"suite-{number}": table for number, table in enumerate(_own_tables(results), 1)},
        **({"differences": _differences_table(results)} if results.differences else {}),
        **{f"by-{field}": _breakdown(results, field) for field in fields},
    }


def _ranked(results: StudyResults) -> list[str]:
    def distance(name: str) -> float:
        value = results.runs[name].result.overall.value
        return float("inf") if value is None else abs(value - results.suite.best)

    return sorted(results.runs, key=distance)


def _main_table(results: StudyResults) -> Table:
    suite, names = results.suite, _ranked(results)
    figures = {name: results.runs[name].result.overall for name in names}
    any_failed = any(figure.failed for figure in figures.values())
    rows = [
        [
            Cell(name),
            _figure_cell(suite, figure),
            *(Cell(f"{count:,}") for count in (figure.n, figure.missing, figure.failed)),
            *([Cell(_span(suite, figure.lowest, figure.highest) or "–")] if any_failed else []),
        ]
        for name, figure in figures.items()
    ]
    metric = figures[names[0]].metric
    notes = (note for run in results.runs.values() for note in result_tables(suite, run.result)[0].notes)
    return Table(
        suite.title,
        f"{'Lower' if suite.best < suite.worst else 'Higher'} is better. 95% intervals are over items.",
        ["Model", metric[:1].upper() + metric[1:], "Items", "Missing", "Failed", *["Could be"] * any_failed],
        rows,
        [*dict.fromkeys(notes), *results.study.notes, *(f"Recipe: {each}" for each in results.recipes)],
    )


def _breakdown(results: StudyResults, field: str) -> Table:
    suite, names = results.suite, _ranked(results)
    groups = [results.runs[name].result.groups[field] for name in names]
    rows = [
        [
            Cell(suite.group_label(field, group), first.metric),
            *(_figure_cell(suite, figures[group], with_gaps=True) for figures in groups),
            Cell(f"{first.n:,}"),
        ]
        for group, first in groups[0].items()
    ]
    caption = "With unadjusted 95% intervals. Among many groups, some will look different by chance."
    return Table(f"By {field}", caption, [field.capitalize(), *names, "Items"], rows)


def _differences_table(results: StudyResults) -> Table:
    def row(scope: str, pair: Difference) -> list[Cell]:
        interval = pair.estimate.interval
        span = _span(results.suite, interval.low, interval.high) if interval else "no interval"
        return [
            Cell(pair.a, f"minus {pair.b}" + (f", on {scope}" if scope else "")),
            Cell(_signed(results.suite, pair.estimate.value).replace("%", ""), span.replace("%", "")),
            *reliability_cells(pair),
            Cell(f"{pair.shared_items:,}"),
        ]

    unit = " (percentage points)" if results.suite.format(1).endswith("%") else ""
    return Table(
        "Differences",
        "Paired by item, with unadjusted 95% intervals. Reliable means a Holm-adjusted p under 0.05.",
        ["Models", f"Difference{unit}", "Reliable", "Adjusted p", "Items"],
        [row(scope, pair) for scope, pairs in results.differences.items() for pair in pairs],
        [
            "A missing response counts at its worst. A pair leaves out the items that failed for either.",
            *steady_gap_notes(pair for pairs in results.differences.values() for pair in pairs),
        ],
    )


def _own_tables(results: StudyResults) -> list[Table]:
    """Tables whose rows are models are joined into one. Any other is shown once for each model."""
    alike: dict[tuple[str, ...], dict[str, TextTable]] = {}
    for name in _ranked(results):
        for table in results.runs[name].result.extras.tables:
            alike.setdefault((table.title, *table.columns), {})[name] = table
    tables = []
    for (title, *columns), by_model in alike.items():
        if all(_names_model(table, name) for name, table in by_model.items()):
            notes = dict.fromkeys(note for table in by_model.values() for note in table.notes)
            tables.append(_plain(title, columns, _joined_rows(by_model), list(notes)))
        else:
            tables += [_plain(f"{title}: {name}", columns, t.rows, t.notes) for name, t in by_model.items()]
    return tables


def _names_model(table: TextTable, name: str) -> bool:
    return any(row[0] == name or row[0].startswith(f"{name} (") for row in table.rows[:1])


def _joined_rows(by_model: Mapping[str, TextTable]) -> list[Sequence[str]]:
    own: list[Sequence[str]] = []
    published: dict[tuple[str, ...], None] = {}
    for name, table in by_model.items():
        for row in table.rows:
            if "published" in " ".join(row).removeprefix(name).lower():
                published[tuple(row)] = None
            else:
                own.append(row)
    return [*own, *published]


def _plain(title: str, columns: list[str], rows: Sequence[Sequence[str]], notes: Sequence[str]) -> Table:
    cells: list[list[Cell]] = []
    caption = ""
    for row in rows:
        if cells and row[0].startswith(" "):  # an indented row holds the intervals of the one above
            spans = ["", *("" if text == ABSENT.text else text.replace("–", " to ") for text in row[1:])]
            cells[-1] = [Cell(above.text, span) for above, span in zip(cells[-1], spans, strict=True)]
            caption = "With 95% intervals."
        else:
            cells.append([Cell(text) for text in row])
    return Table(title, caption, columns, cells, list(notes))


def _figure_cell(suite: Suite, figure: Figure, *, with_gaps: bool = False) -> Cell:
    details = [] if figure.value is None else [_span(suite, figure.low, figure.high) or "no interval"]
    if with_gaps and figure.missing:
        details.append(f"{figure.missing:,} missing")
    if with_gaps and figure.failed:
        allowed = _span(suite, figure.lowest, figure.highest)
        details.append(f"{figure.failed:,} failed" + (f", so it could be {allowed}" if allowed else ""))
    return Cell(ABSENT.text if figure.value is None else suite.format(figure.value), "; ".join(details))


def _span(suite: Suite, low: float | None, high: float | None) -> str:
    return "" if low is None or high is None else f"{_signed(suite, low)} to {_signed(suite, high)}"


def _signed(suite: Suite, value: float) -> str:
    return f"{'−' if value < 0 else ''}{suite.format(abs(value))}"
