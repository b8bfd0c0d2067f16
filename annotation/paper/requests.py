"""What the pages and the REST API share: a request's studies, its gate and a table's download."""

from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.utils.http import content_disposition_header

from annotation.models import Study
from annotation.paper.columns import Results
from annotation.paper.files import WRITERS, table_file
from annotation.paper.sources.joining import joined
from annotation.paper.sources.study import from_study
from annotation.paper.table import PaperTable
from annotation.reports.formats.exports import CONTENT_TYPES
from annotation.studies.access import visible_studies
from annotation.studies.blinding import must_stay_blind
from autometrics.errors import InputError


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


def results_of(request: HttpRequest, study: Study) -> Results:
    return joined([from_study(each) for each in studies_of(request, study)])


def is_blind(request: HttpRequest, study: Study) -> bool:
    """An item that got worse, named with its system, would give that system's clip away."""
    return any(must_stay_blind(request, each, each.items.all()) for each in studies_of(request, study))


def table_download(table: PaperTable, study: Study, suffix: str) -> HttpResponse:
    if suffix not in WRITERS:
        raise Http404(f"A table is one of: {', '.join(f'table.{each}' for each in WRITERS)}.")
    simulated = any(heading.column.simulated for heading in table.layout.headings)
    name = f"{study.slug}{'-simulated' * simulated}-table.{suffix}"
    headers = {"Content-Disposition": content_disposition_header(True, name) or ""}
    return HttpResponse(table_file(table, suffix), content_type=CONTENT_TYPES[suffix], headers=headers)
