"""The pages of the gate and of the paper's table, whose fields depend on the results."""

from collections.abc import Container, Iterable, Sequence
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase, QueryDict
from django.urls import reverse

from annotation.models import Study
from annotation.pages.downloads import whole_download
from annotation.pages.navigation import render_page
from annotation.reports.current import source_of
from annotation.results.gate import Gate, run_gate
from annotation.results.joining import Results, results_of
from annotation.results.paper import with_unit
from annotation.results.paper_layout import (
    MOST_DECIMALS,
    Choices,
    group_of,
    label_of,
    lay_out_paper,
    paper_places,
    usual_references,
)
from annotation.results.writers.latex import latex
from annotation.studies.access import must_stay_blind, study_reader, visible_studies
from annotation.studies.lifecycle import audio_checked
from autometrics.errors import InputError
from autometrics.metrics.timing import WITH_PERCENTILES
from autometrics.options import GateOptions
from autometrics.ordering import natural_order

_DOWNLOADS = {"tex": "LaTeX", "md": "Markdown", "csv": "CSV", "xlsx": "Excel", "html": "HTML"}


@study_reader
def compare(request: HttpRequest, study: Study) -> HttpResponse:
    query = request.GET
    # Its `set` lists the sets to check, and is no choice for other pages.
    context: dict[str, Any] = {"keeps_choice": "new" in query, "chosen_sets": query.getlist("set")}
    try:
        results = chosen_results(request, study)
        context["systems"] = sorted(results.systems, key=natural_order)
        context["sets"] = list(dict.fromkeys(each.test_set for each in results.results))
        context["margins"] = _margin_fields(results, query)
        if "new" in query:
            filled = [name for name in query if name.startswith("margin:") and query.get(name, "").strip()]
            asked = GateOptions(
                new=query.get("new", ""),
                against=query.get("against", ""),
                margin=tuple(f"{name.removeprefix('margin:')}={query[name]}" for name in filled),
                test_set=tuple(query.getlist("set")),
                shared_items="shared_items" in query,
            )
            context["gate"] = checked_gate(request, study, results, asked)
            if not query.getlist("also"):  # the items may then be another study's
                context["listen_url"] = reverse("listen", args=[study.slug]) + "?"
    except InputError as error:
        context["error"] = str(error)
    return render_page(request, study, "paper/compare.html", **context)


def _margin_fields(results: Results, query: QueryDict) -> list[dict[str, str]]:
    fields = {}
    for measure in () if results.is_empty else (each.measure for each in results.results):
        if measure.lower_is_better is not None:
            name = f"{measure.subject}: {measure.heading}" if measure.suite else measure.heading
            unit = "fraction" if measure.is_fraction else measure.unit
            fields[measure.called] = label = with_unit(name, unit, measure)
            for end in ("p50", "p95") if measure.key in WITH_PERCENTILES else ():
                fields[f"{measure.key}_{end}"] = f"{label}, {end}"
    return [{"key": key, "label": fields[key], "value": query.get(f"margin:{key}", "")} for key in fields]


def checked_gate(request: HttpRequest, study: Study, results: Results, asked: GateOptions) -> Gate:
    # An item that got worse, named with its system, would give that system's clip away.
    blind = any(must_stay_blind(request, each, each.items.all()) for each in _studies(request, study))
    return run_gate(results, asked, blind=blind)


@study_reader
def table(request: HttpRequest, study: Study, extension: str = "") -> HttpResponseBase:
    """The page, or with an `extension` its table as a file."""
    query, others = _query(request), visible_studies(request.user).exclude(pk=study.pk).order_by("name")
    context: dict[str, Any] = {"query": query, "others": others, "also": query.getlist("also")}
    try:
        results = chosen_results(request, study)
        context["form"] = form = _TableForm(results, query)
        made = lay_out_paper(results, form.choices(), study.slug)
        if extension:
            return whole_download(request, made, "table", extension)
        context |= {"table": made.shown, "latex": latex(made), "downloads": _DOWNLOADS}
    except InputError as error:
        context["error"] = str(error)
    return render_page(request, study, "paper/table.html", **context)


class _TableForm:
    """It posts every row and column that it knew, so those that came since are ticked as usual."""

    most_decimals = MOST_DECIMALS

    def __init__(self, results: Results, query: QueryDict) -> None:
        self._query, every, usual = query, results.results, lay_out_paper(results, Choices())
        # One that scoring has not reached is not offered, so that it is ticked as usual when it arrives.
        offered = {
            each.id: each
            for each in every
            if each.by_default or each.measure.is_failure or any(map(each.has, each.systems))
        }
        usual_ids = [each.result.id for each in usual.headings]
        systems = self._in_order("row", [*usual.names, *sorted(results.systems, key=natural_order)])
        self._rows = self._ticked("row", systems, usual.names)
        self._columns = self._ticked("column", offered, usual_ids)
        self._references = self._ticked("reference", systems, usual_references(results), seen="row")
        self.rows = [
            self._field(name, name, ticked=name in self._rows, reference=name in self._references)
            for name in systems
        ]
        self.columns = [
            self._field(
                key,
                ": ".join(filter(None, [group_of(offered[key], every), label_of(offered[key], every)])),
                ticked=key in self._columns,
                decimals=query.get(f"decimals:{key}", ""),
                usual_decimals=paper_places(offered[key].measure),
            )
            for key in self._in_order("column", [*usual_ids, *offered])
        ]
        groups = dict.fromkeys(group_of(each, every) for each in every)
        self.groups = [self._field(name, name) for name in groups if name]

    def choices(self) -> Choices:
        if "seen-row" not in self._query:
            return Choices()
        if not (self._rows and self._columns):
            raise InputError("Tick at least one row and one column.")
        fields = (*self.rows, *self.columns, *self.groups)
        return Choices(
            rows=self._rows,
            columns=self._columns,
            references=self._references,
            names={each["key"]: name for each in fields if (name := each["name"].strip())},
            decimals={each["key"]: each["decimals"] for each in self.columns if each["decimals"].strip()},
            caption=self._query.get("caption", ""),
        )

    def _field(self, key: str, label: str, **more: object) -> dict[str, Any]:
        return {"key": key, "label": label, "name": self._query.get(f"name:{key}", ""), **more}

    def _in_order(self, name: str, known: Sequence[str]) -> list[str]:
        seen = (each for each in self._query.getlist(f"seen-{name}") if each in known)
        return list(dict.fromkeys([*seen, *known]))

    def _ticked(self, name: str, known: Container[str], usual: Iterable[str], seen: str = "") -> list[str]:
        offered = self._query.getlist(f"seen-{seen or name}")
        ticked = [each for each in self._query.getlist(name) if each in known]
        return ticked + [each for each in usual if each not in offered]


def chosen_results(request: HttpRequest, study: Study) -> Results:
    return results_of(*map(source_of, _studies(request, study)))


def _studies(request: HttpRequest, study: Study) -> list[Study]:
    """The address's study, and those that `also` names."""
    wanted = dict.fromkeys(slug for slug in _query(request).getlist("also") if slug != study.slug)
    visible = {each.slug: each for each in visible_studies(request.user)} if wanted else {}
    if unknown := [slug for slug in wanted if slug not in visible]:
        raise InputError(f"You have no study '{unknown[0]}'. Name it as in its address.")
    return [study, *(audio_checked(visible[slug]) for slug in wanted)]


def _query(request: HttpRequest) -> QueryDict:
    """The table's page posts its form, which can be too long for an address, and changes nothing."""
    return request.POST or request.GET
