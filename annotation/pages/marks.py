"""The page of the words that raters marked."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from annotation.evidence.item import evidence_for
from annotation.evidence.marked_words import most_marked_items
from annotation.models import Study
from annotation.pages.report import chosen_test
from annotation.studies.access import study_member
from annotation.studies.blinding import keep_blind

_ITEMS_PER_PAGE = 10


@study_member
def marked_words(request: HttpRequest, study: Study) -> HttpResponse:
    test = chosen_test(request, study)
    keep_blind(request, study, study.items.all())
    page = Paginator(most_marked_items(test) if test else [], _ITEMS_PER_PAGE).get_page(
        request.GET.get("page")
    )
    by_id = study.items.in_bulk(list(page))
    items = [(by_id[pk], evidence_for(by_id[pk], test)) for pk in page]
    common = {
        "study": study,
        "test": test,
        "query": f"?test={test.pk}" if test else "?",
        "page_name": "marks",
    }
    return render(request, "evidence/marks.html", common | {"page": page, "items": items})
