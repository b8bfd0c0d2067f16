"""The fields of the gate's page and the table's. They depend on the results."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.http import QueryDict

from annotation.results.joining import Results
from annotation.results.paper_layout import (
    Choices,
    group_of,
    label_of,
    lay_out_paper,
    paper_places,
    usual_references,
    with_unit,
)
from annotation.results.result import Result
from autometrics.errors import InputError
from autometrics.ordering import natural_order

Field = dict[str, Any]


def _typed(query: QueryDict, prefix: str) -> dict[str, str]:
    named = (
        (name.removeprefix(prefix), query.get(name, "").strip()) for name in query if name.startswith(prefix)
    )
    return {name: value for name, value in named if value}


def margins_from(query: QueryDict) -> list[str]:
    return [f"{name}={amount}" for name, amount in _typed(query, "margin:").items()]


def margin_fields(results: Results, query: QueryDict) -> list[Field]:
    usable = (each for each in results.results if each.measure.lower_is_better is not None)
    directed = {} if results.is_empty else {each.measure.called: each.measure for each in usable}
    return [
        {
            "key": key,
            "label": with_unit(
                f"{each.subject}: {each.heading}" if each.suite else each.heading,
                "fraction" if each.is_fraction else each.unit,
                each,
            ),
            "value": query.get(f"margin:{key}", ""),
        }
        for key, each in directed.items()
    ]


def choices_of(results: Results, query: QueryDict) -> Choices:
    """The form names every row and column that it knew, so those that came since are ticked as usual."""
    if "seen-row" not in query:
        return Choices()
    usual, columns = lay_out_paper(results, Choices()), results.results
    rows = _ticked(query, "row", results.systems, usual.names)
    ids = _ticked(query, "column", [each.id for each in columns], [each.result.id for each in usual.headings])
    if not (rows and ids):
        raise InputError("Tick at least one row and one column.")
    references = _ticked(query, "reference", results.systems, usual_references(results), seen="row")
    known = {*results.systems, *(each.id for each in columns), *(group_of(each, columns) for each in columns)}
    names, decimals = (
        {name: value for name, value in _typed(query, prefix).items() if name in known}
        for prefix in ("name:", "decimals:")
    )
    return Choices(
        rows=rows,
        columns=ids,
        references=references,
        names=names,
        decimals=decimals,
        caption=query.get("caption", ""),
    )


def _ticked(
    query: QueryDict, name: str, known: Sequence[str], usual: Iterable[str], seen: str = ""
) -> list[str]:
    offered = query.getlist(f"seen-{seen or name}")
    return [
        *(each for each in query.getlist(name) if each in known),
        *(each for each in usual if each not in offered),
    ]


def table_fields(results: Results, query: QueryDict) -> dict[str, list[Field]]:
    if results.is_empty:
        return {}
    usual, columns = lay_out_paper(results, Choices()), {each.id: each for each in results.results}
    usual_ids = [each.result.id for each in usual.headings]
    systems = [*usual.names, *sorted(results.systems, key=natural_order)]
    rows, ids = (
        _ticked(query, "row", systems, usual.names),
        _ticked(query, "column", list(columns), usual_ids),
    )
    references = _ticked(query, "reference", systems, usual_references(results), seen="row")
    groups = dict.fromkeys(filter(None, (group_of(each, results.results) for each in results.results)))
    return {
        "rows": [
            {**_field(name, name, query), "ticked": name in rows, "reference": name in references}
            for name in _in_order(query.getlist("seen-row"), systems)
        ],
        "columns": [
            {**_column_field(columns[name], results.results, query), "ticked": name in ids}
            for name in _in_order(query.getlist("seen-column"), [*usual_ids, *columns])
        ],
        "groups": [_field(name, name, query) for name in groups],
    }


def _in_order(seen: Sequence[str], known: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([*(name for name in seen if name in known), *known]))


def _field(key: str, label: str, query: QueryDict) -> Field:
    return {"key": key, "label": label, "name": query.get(f"name:{key}", "")}


def _column_field(column: Result, columns: Sequence[Result], query: QueryDict) -> Field:
    label = ": ".join(filter(None, [group_of(column, columns), label_of(column, columns)]))
    decimals = {
        "decimals": query.get(f"decimals:{column.id}", ""),
        "usual_decimals": paper_places(column.measure),
    }
    return {**_field(column.id, label, query), **decimals}
