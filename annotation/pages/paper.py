from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from annotation.models import Study
from annotation.pages.paper_forms import choices_of, margin_fields, margins_from, table_fields
from annotation.paper.gate import run_gate
from annotation.paper.gate_wording import gate_tables, verdict_sentence
from annotation.paper.layout import MOST_DECIMALS, lay_out
from annotation.paper.requests import is_blind, query_of, results_of, table_download
from annotation.paper.table import PaperTable
from annotation.reports.formats.latex import latex_table
from annotation.reports.formats.webpage import table_html
from annotation.studies.access import study_member, visible_studies
from autometrics.errors import InputError
from autometrics.ordering import natural_order

_DOWNLOADS = {"tex": "LaTeX", "md": "Markdown", "csv": "CSV", "xlsx": "Excel", "html": "HTML"}


@study_member
def compare(request: HttpRequest, study: Study) -> HttpResponse:
    query = request.GET
    context: dict[str, Any] = {"study": study}
    try:
        results, blind = results_of(request, study), is_blind(request, study)
        systems = sorted(results.systems, key=natural_order)
        context |= {"systems": systems, "margins": margin_fields(results, query), "blind": blind}
        context["sets"] = list(dict.fromkeys(each.test_set for each in results.columns))
        context["chosen_sets"] = query.getlist("set")
        if "new" in query:
            new, against = query.get("new", ""), query.get("against", "")
            gate = run_gate(
                results, new, against, margins_from(query), sets=query.getlist("set"), blind=blind
            )
            context |= {"gate": gate, "verdict": verdict_sentence(gate), "tables": gate_tables(gate)}
    except InputError as error:
        context["error"] = str(error)
    return render(request, "paper/compare.html", context)


@study_member
def table(request: HttpRequest, study: Study) -> HttpResponse:
    return _table_page(request, study)


def _table_page(request: HttpRequest, study: Study) -> HttpResponse:
    query = query_of(request)
    others = visible_studies(request.user).exclude(pk=study.pk).order_by("name")
    context: dict[str, Any] = {
        "study": study,
        "query": query,
        "others": others,
        "also": query.getlist("also"),
    }
    try:
        results = results_of(request, study)
        context |= {**table_fields(results, query), "most_decimals": MOST_DECIMALS}
        shown = PaperTable(lay_out(results, choices_of(results, query))).shown
        context |= {"table": shown, "grid": table_html(shown), "latex": latex_table(shown)}
    except InputError as error:
        context["error"] = str(error)
    return render(request, "paper/table.html", {**context, "downloads": _DOWNLOADS})


@study_member
def table_file(request: HttpRequest, study: Study, extension: str) -> HttpResponse:
    query = query_of(request)
    try:
        results = results_of(request, study)
        return table_download(PaperTable(lay_out(results, choices_of(results, query))), study, extension)
    except InputError:
        return _table_page(request, study)
