"""The fields of the gate's page and the table's. They depend on the results."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.http import QueryDict

from annotation.paper.columns import Column, Results
from annotation.paper.headings import group_of, label_of, with_unit
from annotation.paper.layout import Choices, lay_out, usual_references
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
    directed = {each.key: each for each in results.columns if each.lower_is_better is not None}
    return [
        {
            "key": key,
            "label": with_unit(
                f"{each.subject}: {each.label}" if each.subject and each.joins_others else each.label,
                "fraction" if each.is_fraction else each.unit,
                each.lower_is_better,
            ),
            "value": query.get(f"margin:{key}", ""),
        }
        for key, each in directed.items()
    ]


def choices_of(results: Results, query: QueryDict) -> Choices:
    """The form names every row and column that it knew, so those that came since are ticked as usual."""
    if "seen-row" not in query:
        return Choices()
    usual, columns = lay_out(results, Choices()), results.columns
    rows = _ticked(query, "row", results.systems, usual.names)
    ids = _ticked(query, "column", [each.id for each in columns], [each.column.id for each in usual.headings])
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
    usual, columns = lay_out(results, Choices()), {each.id: each for each in results.columns}
    usual_ids = [each.column.id for each in usual.headings]
    systems = [*usual.names, *sorted(results.systems, key=natural_order)]
    rows, ids = (
        _ticked(query, "row", systems, usual.names),
        _ticked(query, "column", list(columns), usual_ids),
    )
    references = _ticked(query, "reference", systems, usual_references(results), seen="row")
    groups = dict.fromkeys(filter(None, (group_of(each, results.columns) for each in results.columns)))
    return {
        "rows": [
            {**_field(name, name, query), "ticked": name in rows, "reference": name in references}
            for name in _in_order(query.getlist("seen-row"), systems)
        ],
        "columns": [
            {**_column_field(columns[name], results.columns, query), "ticked": name in ids}
            for name in _in_order(query.getlist("seen-column"), [*usual_ids, *columns])
        ],
        "groups": [_field(name, name, query) for name in groups],
    }


def _in_order(seen: Sequence[str], known: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([*(name for name in seen if name in known), *known]))


def _field(key: str, label: str, query: QueryDict) -> Field:
    return {"key": key, "label": label, "name": query.get(f"name:{key}", "")}


def _column_field(column: Column, columns: Sequence[Column], query: QueryDict) -> Field:
    label = ": ".join(filter(None, [group_of(column, columns), label_of(column, columns)]))
    decimals = {"decimals": query.get(f"decimals:{column.id}", ""), "usual_decimals": column.decimals}
    return {**_field(column.id, label, query), **decimals}
