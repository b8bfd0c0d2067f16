from typing import Any

from django.http import HttpRequest, HttpResponse, QueryDict
from django.http.response import HttpResponseBase
from django.shortcuts import render

from annotation.models import Study
from annotation.pages.downloads import download
from annotation.pages.paper_forms import choices_of, margin_fields, margins_from, table_fields
from annotation.reports.current import source_of
from annotation.results.gate import run_gate
from annotation.results.joining import Results, results_of
from annotation.results.paper import PaperTable
from annotation.results.paper_layout import MOST_DECIMALS, Layout, lay_out_paper
from annotation.results.writers.latex import latex
from annotation.studies.access import study_member, visible_studies
from annotation.studies.blinding import must_stay_blind
from autometrics.errors import InputError
from autometrics.ordering import natural_order

_DOWNLOADS = {"tex": "LaTeX", "md": "Markdown", "csv": "CSV", "xlsx": "Excel", "html": "HTML"}


@study_member
def compare(request: HttpRequest, study: Study) -> HttpResponse:
    query = request.GET
    context: dict[str, Any] = {"study": study}
    try:
        results, blind = chosen_results(request, study), is_blind(request, study)
        systems = sorted(results.systems, key=natural_order)
        context |= {"systems": systems, "margins": margin_fields(results, query), "blind": blind}
        context["sets"] = list(dict.fromkeys(each.test_set for each in results.results))
        context["chosen_sets"] = query.getlist("set")
        if "new" in query:
            new, against = query.get("new", ""), query.get("against", "")
            gate = run_gate(
                results,
                new,
                against,
                margins_from(query),
                sets=query.getlist("set"),
                shared_items="shared_items" in query,
                blind=blind,
            )
            context |= {"gate": gate}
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
        results = chosen_results(request, study)
        context |= {**table_fields(results, query), "most_decimals": MOST_DECIMALS}
        made = PaperTable(lay_out_paper(results, choices_of(results, query)))
        context |= {"table": made.shown, "latex": latex(made)}
    except InputError as error:
        context["error"] = str(error)
    return render(request, "paper/table.html", {**context, "downloads": _DOWNLOADS})


@study_member
def table_file(request: HttpRequest, study: Study, extension: str) -> HttpResponseBase:
    query = query_of(request)
    try:
        results = chosen_results(request, study)
        return table_download(request, study, lay_out_paper(results, choices_of(results, query)), extension)
    except InputError:
        return _table_page(request, study)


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


def table_download(request: HttpRequest, study: Study, layout: Layout, suffix: str) -> HttpResponseBase:
    offered = [f"table.{each}" for each in PaperTable.suffixes]
    return download(request, PaperTable(layout, study.slug), f"table.{suffix}", offered)
