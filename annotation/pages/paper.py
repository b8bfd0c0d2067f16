"""The pages of the gate and of the paper's table, whose fields depend on the results."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.http import HttpRequest, HttpResponse, QueryDict
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.urls import reverse

from annotation.models import Study
from annotation.pages.downloads import download
from annotation.reports.current import source_of
from annotation.results.gate import Gate, run_gate
from annotation.results.joining import Results, results_of
from annotation.results.paper import PaperTable
from annotation.results.paper_layout import (
    MOST_DECIMALS,
    Choices,
    Layout,
    group_of,
    label_of,
    lay_out_paper,
    paper_places,
    usual_references,
    with_unit,
)
from annotation.results.result import Result
from annotation.results.writers.latex import latex
from annotation.studies.access import must_stay_blind, study_reader, visible_studies
from autometrics.errors import InputError
from autometrics.options import GateOptions
from autometrics.ordering import natural_order

Field = dict[str, Any]
_DOWNLOADS = {"tex": "LaTeX", "md": "Markdown", "csv": "CSV", "xlsx": "Excel", "html": "HTML"}


@study_reader
def compare(request: HttpRequest, study: Study) -> HttpResponse:
    query = request.GET
    # Its `set` lists the sets to check, and is no choice for other pages.
    context: dict[str, Any] = {"study": study, "keeps_choice": "new" in query}
    try:
        results, blind = chosen_results(request, study), is_blind(request, study)
        systems = sorted(results.systems, key=natural_order)
        context |= {"systems": systems, "margins": margin_fields(results, query), "blind": blind}
        context["sets"] = list(dict.fromkeys(each.test_set for each in results.results))
        context["chosen_sets"] = query.getlist("set")
        if "new" in query:
            asked = GateOptions(
                new=query.get("new", ""),
                against=query.get("against", ""),
                margin=tuple(margins_from(query)),
                test_set=tuple(query.getlist("set")),
                shared_items="shared_items" in query,
            )
            context["gate"] = checked_gate(request, study, results, asked)
            if not query.getlist("also"):  # the items may then be another study's
                context["listen_url"] = reverse("listen", args=[study.slug]) + "?"
    except InputError as error:
        context["error"] = str(error)
    return render(request, "paper/compare.html", context)


def table_page(request: HttpRequest, study: Study) -> HttpResponse:
    query = query_of(request)
    others = visible_studies(request.user).exclude(pk=study.pk).order_by("name")
    context: dict[str, Any] = {
        "study": study,
        "query": query,
        "others": others,
        "also": query.getlist("also"),
    }
    try:
        results = chosen_results(request, study)
        context |= {**table_fields(results, query), "most_decimals": MOST_DECIMALS}
        made = PaperTable(lay_out_paper(results, choices_of(results, query)))
        context |= {"table": made.shown, "latex": latex(made)}
    except InputError as error:
        context["error"] = str(error)
    return render(request, "paper/table.html", {**context, "downloads": _DOWNLOADS})


@study_reader
def table_file(request: HttpRequest, study: Study, extension: str) -> HttpResponseBase:
    query = query_of(request)
    try:
        results = chosen_results(request, study)
        return table_download(request, study, lay_out_paper(results, choices_of(results, query)), extension)
    except InputError:
        return table_page(request, study)


def query_of(request: HttpRequest) -> QueryDict:
    """The table's page posts its form, which can be too long for an address, and changes nothing."""
    return request.POST or request.GET


def studies_of(request: HttpRequest, study: Study) -> list[Study]:
    """The address's study, and those that `also` names."""
    wanted = dict.fromkeys(slug for slug in query_of(request).getlist("also") if slug != study.slug)
    visible = {each.slug: each for each in visible_studies(request.user)} if wanted else {}
    if unknown := [slug for slug in wanted if slug not in visible]:
        raise InputError(f"You have no study '{unknown[0]}'. Name it as in its address.")
    return [study, *(visible[slug] for slug in wanted)]


def chosen_results(request: HttpRequest, study: Study) -> Results:
    return results_of(*map(source_of, studies_of(request, study)))


def is_blind(request: HttpRequest, study: Study) -> bool:
    """An item that got worse, named with its system, would give that system's clip away."""
    return any(must_stay_blind(request, each, each.items.all()) for each in studies_of(request, study))


def checked_gate(request: HttpRequest, study: Study, results: Results, asked: GateOptions) -> Gate:
    blind = is_blind(request, study)
    return run_gate(
        results,
        asked.new,
        asked.against,
        asked.margin,
        sets=asked.test_set,
        shared_items=asked.shared_items,
        blind=blind,
    )


def table_download(request: HttpRequest, study: Study, layout: Layout, suffix: str) -> HttpResponseBase:
    offered = [f"table.{each}" for each in PaperTable.suffixes]
    return download(request, PaperTable(layout, study.slug), f"table.{suffix}", offered)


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
    usual = lay_out_paper(results, Choices())
    # One that scoring has not reached is not offered, so that it is ticked as usual when it arrives.
    columns = {
        each.id: each
        for each in results.results
        if each.by_default or each.measure.is_failure or any(map(each.has, each.systems))
    }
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
