"""The figures behind the report as files, written a piece at a time."""

import json
from collections.abc import Iterator

from django.http import Http404, HttpRequest, StreamingHttpResponse
from django.utils.http import content_disposition_header

from annotation.evidence.breakdown_records import BREAKDOWN_COLUMNS, breakdown_records
from annotation.evidence.failure_records import FAILURE_COLUMNS, chosen_systems, failure_records
from annotation.evidence.output_records import OutputRecords, rating_column
from annotation.models import Study
from annotation.records import Record, csv_pieces, json_pieces
from annotation.reports.figures.findings import Findings
from annotation.reports.figures.rated import rated_findings
from annotation.reports.formats.exports import CONTENT_TYPES
from annotation.studies.blinding import keep_blind

EVIDENCE_FILES = tuple(
    f"{name}.{suffix}" for name in ("outputs", "breakdowns", "failures") for suffix in ("csv", "json")
)


def evidence_pieces(study: Study, name: str, test: str | None = None) -> Iterator[str]:
    """The outputs or breakdowns, with the ratings of every test, unless `test` gives one's id or name."""
    rated = rated_findings(study, test)
    head = {"study": study.name, "simulated": study.simulated, "tests": _tests(rated)}
    if name == "breakdowns.csv":
        return csv_pieces(BREAKDOWN_COLUMNS, breakdown_records(study, rated))
    if name == "breakdowns.json":
        return json_pieces(head, "breakdowns", breakdown_records(study, rated))
    outputs = OutputRecords(study, rated)
    if name == "outputs.csv":
        return csv_pieces(outputs.columns(), map(_flat, outputs))
    facts = ("metric", "language", "unit", "lower_is_better", "description", "settings")
    recipes = [{fact: getattr(recipe, fact) for fact in facts} for recipe in outputs.recipes]
    return json_pieces({**head, "recipes": recipes}, "outputs", outputs)


def evidence_response(request: HttpRequest, study: Study, name: str) -> StreamingHttpResponse:
    if name not in EVIDENCE_FILES:
        raise Http404("This study has no such file.")
    # Each names the system behind a clip: a group can be a single item.
    keep_blind(request, study, study.items.all())
    file_name = "-".join([study.slug, *["simulated"] * study.simulated, name])
    return StreamingHttpResponse(
        _failure_pieces(study, name, request.GET.dict())
        if name.startswith("failures.")
        else evidence_pieces(study, name, request.GET.get("test")),
        content_type=CONTENT_TYPES[name.partition(".")[2]],
        headers={"Content-Disposition": content_disposition_header(True, file_name) or ""},
    )


def _failure_pieces(study: Study, name: str, asked: dict[str, str]) -> Iterator[str]:
    records = failure_records(study, chosen_systems(study, asked))
    if name == "failures.csv":
        return csv_pieces(FAILURE_COLUMNS, (_flat(record, "items") for record in records))
    return json_pieces({"study": study.name, "simulated": study.simulated}, "lines", records)


def _tests(rated: list[Findings]) -> list[Record]:
    return [
        {
            **{"id": test.pk, "name": test.name, "kind": test.kind, "scale": findings.scale.label},
            "provisional": findings.about.provisional,
            "measures": {rating_column(test, measure.key): measure.name for measure in findings.measures},
        }
        for test, findings in {each.test: each for each in rated if each.test}.items()
    ]


def _flat(record: Record, listed: str = "tags") -> Record:
    names = record[listed]
    nested = {
        name: json.dumps(value, ensure_ascii=False)
        for name, value in record.items()
        if isinstance(value, list | dict)
    }
    return {**record, **nested, listed: "; ".join(names) if isinstance(names, list) else names}
