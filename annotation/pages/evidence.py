import json
from itertools import zip_longest
from typing import Any
from urllib.parse import urlencode

from django.core.paginator import Paginator
from django.db.models import Count, Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render

from annotation.audio_response import audio_response, media_type
from annotation.evidence.breakdown import breakdown_tables, groupings, metric_name
from annotation.evidence.exports import evidence_response
from annotation.evidence.grades import FILTERS, chosen_systems, filtered_items, grades_of
from annotation.evidence.item import evidence_for
from annotation.evidence.notable import notable_clips
from annotation.evidence.plan import PlanForm, make_plan, planned_size, scale_of
from annotation.listening.kinds.base import kind_of
from annotation.listening.setup.planning_form import PlanningForm
from annotation.models import Audio, Item, ListeningTest, Study
from annotation.models.ordering import Natural
from annotation.pages.report import chosen_report, chosen_set, chosen_test
from annotation.reports.current import CurrentReport
from annotation.reports.figures.findings import Findings
from annotation.reports.figures.report import NO_TEST
from annotation.studies.access import is_admin, study_member
from annotation.studies.blinding import keep_blind
from annotation.studies.sets import set_names
from autometrics.ordering import natural_order

_ITEMS_PER_PAGE = 100


@study_member
def breakdown(request: HttpRequest, study: Study) -> HttpResponse:
    test, ways = chosen_test(request, study), groupings(study)
    # A group can be a single item, and then a row names a clip's system.
    keep_blind(request, study, study.items.all())
    field = request.GET.get("by", "") if request.GET.get("by") in ways else next(iter(ways), "")
    report = CurrentReport(study, test)
    shown = report.made(("breakdown", field), lambda document: breakdown_tables(report.figures, field))
    return _page(request, "breakdown", study, test, fields=list(ways), field=field, tables=shown)


@study_member
def evidence_file(request: HttpRequest, study: Study, name: str) -> StreamingHttpResponse:
    chosen_test(request, study)  # an unknown test is a 404
    return evidence_response(request, study, name)


@study_member
def worst_clips(request: HttpRequest, study: Study) -> HttpResponse:
    test = chosen_test(request, study)
    keep_blind(request, study, study.items.all())
    figures = chosen_report(request, study).figures
    findings, test_set = figures.findings, figures.test_set
    directed = (r for r in figures.metrics if r.is_current and r.lower_is_better is not None)
    metrics = {metric_name(result): result for result in directed if test_set in (None, result.test_set)}
    name = request.GET.get("metric", "") if request.GET.get("metric") in metrics else next(iter(metrics), "")
    lists = notable_clips(study, findings, metrics.get(name))
    return _page(request, "clips", study, test, metrics=list(metrics), metric=name, lists=lists)


@study_member
def item_list(request: HttpRequest, study: Study) -> HttpResponse:
    test, wanted = chosen_test(request, study), request.GET.get("q", "").replace("\0", "").strip()
    if study.suite or request.GET.get("system"):  # the list then says how a model did on each item
        keep_blind(request, study, study.items.all())
    matching = Q(key__icontains=wanted) | Q(text__icontains=wanted) | Q(question__icontains=wanted)
    matching |= Q(reference__icontains=wanted) | _tagged(wanted, whole=False)
    items = _chosen_items(request, study).filter(matching).annotate(output_count=Count("outputs"))
    page = Paginator(items, _ITEMS_PER_PAGE).get_page(request.GET.get("page"))
    heard = set(test.items.values_list("pk", flat=True)) if test else set()
    graded = chosen_systems(study, request.GET.get("system", "")) if study.suite else []
    rows = list(zip_longest(page, grades_of(study, list(page), graded) if graded else ()))
    context = {"page": page, "rows": rows, "graded": graded, "wanted": wanted, "heard": heard}
    return _page(request, "items", study, test, filters=FILTERS, **context)


@study_member
def item(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    shown, test = get_object_or_404(study.items, pk=pk), chosen_test(request, study)
    keep_blind(request, study, study.items.filter(pk=pk))
    in_order, place = _chosen_items(request, study), natural_order(shown.key)
    context = {
        "item": shown,
        "evidence": evidence_for(shown, test),
        "unanswered": study.systems.filter(retired=False).exclude(outputs__item=shown),
        "kind": kind_of(test) if test else None,
        "previous": in_order.filter(Q(place__lt=place) | Q(place=place, pk__lt=pk)).last(),
        "following": in_order.filter(Q(place__gt=place) | Q(place=place, pk__gt=pk)).first(),
    }
    return _page(request, "item", study, test, **context)


@study_member
def audio(request: HttpRequest, study: Study, pk: int, sha256: str) -> HttpResponse:
    owns = Q(prompt_audio=sha256) | Q(outputs__audio=sha256) | Q(turns__audio=sha256)
    owns |= Q(speaker_prompts__audio=sha256)
    if not study.items.filter(owns, pk=pk).exists():
        raise Http404
    keep_blind(request, study, study.items.filter(pk=pk))
    return audio_response(request, sha256, Audio.objects.get(pk=sha256).size, media_type(sha256))


@study_member
def plan(request: HttpRequest, study: Study) -> HttpResponse:
    test = chosen_test(request, study)
    findings = _findings(request, study, test)
    low, high = scale_of(findings).ends
    defaults = {"difference": round(0.075 * (high - low), 2), **planned_size(study, test)}
    form = PlanForm(defaults | request.GET.dict())
    made = make_plan(findings, **form.cleaned_data) if form.is_valid() else None
    question = PlanningForm(study, test, request.GET)
    draft = question.draft_form() if question.is_valid() and is_admin(request.user, study) else None
    return _page(request, "plan", study, test, form=form, plan=made, question=question, draft=draft)


def _chosen_items(request: HttpRequest, study: Study) -> QuerySet[Item]:
    items = filtered_items(study, request.GET.get("show", ""), request.GET.get("system", ""))
    if tag := request.GET.get("tag", "").replace("\0", ""):
        items = items.filter(_tagged(tag, whole=True))
    return items.alias(place=Natural("key")).order_by("place", "pk")


def _tagged(text: str, *, whole: bool) -> Q:
    """Tags are searched as JSON, in which SQLite has escaped what is not ASCII and PostgreSQL has not."""
    quoted = (json.dumps(text, ensure_ascii=each) for each in (True, False))
    escaped, plain = (each if whole else each[1:-1] for each in quoted)
    return Q(tags__icontains=escaped) | Q(tags__icontains=plain)


def _findings(request: HttpRequest, study: Study, test: ListeningTest | None) -> Findings | None:
    return chosen_report(request, study).made("findings", lambda each: each.findings) if test else None


def _page(
    request: HttpRequest, name: str, study: Study, test: ListeningTest | None, **context: Any
) -> HttpResponse:
    query = f"?test={test.pk if test else NO_TEST}" if test or request.GET.get("test") else "?"
    if (test_set := chosen_set(request, study, test)) is not None:
        query += "&" + urlencode({"set": test_set})
    context["has_sets"] = any(set_names(study))
    common = {"study": study, "test": test, "query": query, "page_name": name}
    return render(request, f"evidence/{name}.html", common | context)
