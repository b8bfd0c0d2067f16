"""The page of what goes wrong in a system, and its files."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.http import content_disposition_header

from annotation.access import study_member
from annotation.blinding import keep_blind
from annotation.evidence.failures import COLUMNS, diagnose, diagnosis_records
from annotation.models import Output, Study, System
from annotation.records import Record, csv_pieces, json_pieces
from annotation.reports.formats.exports import CONTENT_TYPES
from annotation.scoring.heard import heard_clips
from annotation.sets import set_names
from autometrics.diagnosis.heard import Heard
from autometrics.diagnosis.humans import is_human
from autometrics.languages import language_name
from autometrics.text import Stretch, is_unspaced

_CLIPS_PER_PAGE = 20


@study_member
def failures(request: HttpRequest, study: Study) -> HttpResponse:
    keep_blind(request, study, study.items.all())
    systems, sets = list(study.systems.filter(retired=False)), set_names(study)
    system, baseline = _chosen(request, study, systems)
    test_set = request.GET.get("set", "") if request.GET.get("set") in sets else sets[0]
    parts = []
    for (_, language), clips in sorted(heard_clips(study, test_set).items()):
        if system and any(clip.system == system.pk for clip in clips):
            found = diagnose(clips, system.pk, baseline and baseline.pk, _humans(systems))
            parts.append({"code": language, "language": language_name(language), "diagnosis": found})
            wanted = (request.GET.get(name) for name in ("language", "section", "line"))
            lines = {(language, one.key, line.key): line for one in found.sections for line in one.lines}
            if line := lines.get(tuple(wanted)):  # type: ignore[arg-type]
                page = Paginator(line.clips, _CLIPS_PER_PAGE).get_page(request.GET.get("page"))
                parts[-1] |= {"line": line, "page": page, "pairs": _beside(list(page), clips, baseline)}
    context = {"system": system, "baseline": baseline, "systems": systems, "sets": sets, "test_set": test_set}
    common = {"study": study, "query": "?", "page_name": "failures", "parts": parts}
    return render(request, "evidence/failures.html", common | context)


@study_member
def failures_file(request: HttpRequest, study: Study, suffix: str) -> StreamingHttpResponse:
    """Every test set, for the system that is asked for or else for all."""
    if suffix not in ("csv", "json"):
        raise Http404
    keep_blind(request, study, study.items.all())
    systems = list(study.systems.filter(retired=False))
    system, baseline = _chosen(request, study, systems)
    records = _records(study, [system] if system and "system" in request.GET else systems, baseline, systems)
    return StreamingHttpResponse(
        csv_pieces(COLUMNS, records)
        if suffix == "csv"
        else json_pieces({"study": study.name}, "lines", records),
        content_type=CONTENT_TYPES[suffix],
        headers={
            "Content-Disposition": content_disposition_header(True, f"{study.slug}-failures.{suffix}") or ""
        },
    )


def _chosen(request: HttpRequest, study: Study, systems: list[System]) -> tuple[System | None, System | None]:
    def asked(name: str) -> System | None:
        pk = request.GET.get(name, "")
        return (
            get_object_or_404(study.systems, pk=pk)
            if pk.isascii() and pk.isdigit() and len(pk) < 19
            else None
        )

    humans = _humans(systems)
    system = asked("system") or next(
        (one for one in systems if one.pk not in humans), next(iter(systems), None)
    )
    others = sorted((one for one in systems if one != system), key=lambda one: one.pk not in humans)
    baseline = asked("baseline") or next(iter(others), None)
    return system, None if baseline == system else baseline


def _humans(systems: Sequence[System]) -> set[Hashable]:
    return {system.pk for system in systems if is_human(system.name)}


def _records(
    study: Study, wanted: list[System], baseline: System | None, systems: list[System]
) -> Iterator[Record]:
    ids: dict[Hashable, str] = {
        item.pk: item.id_in_set for item in study.items.only("study", "key", "test_set")
    }
    for (test_set, language), clips in sorted(heard_clips(study).items()):
        for system in (one for one in wanted if any(clip.system == one.pk for clip in clips)):
            against = None if baseline == system else baseline
            about = {
                "set": test_set,
                "language": language,
                "system": system.label,
                "baseline": against and against.label,
            }
            yield from diagnosis_records(
                diagnose(clips, system.pk, against and against.pk, _humans(systems)), about, ids
            )


def _beside(
    shown: list[Heard], clips: Sequence[Heard], baseline: System | None
) -> list[list[dict[str, Any]]]:
    """Each clip, and then the baseline's of the same item."""
    theirs = {clip.item: clip for clip in reversed(clips) if baseline and clip.system == baseline.pk}
    pairs = [[clip, *filter(None, [theirs.get(clip.item)])] for clip in shown]
    outputs = Output.objects.select_related("system", "item").in_bulk(
        [clip.output for pair in pairs for clip in pair]
    )
    return [
        [
            {"output": outputs[clip.output], "marked": _marked(clip), "seconds": clip.details["seconds"]}
            for clip in pair
        ]
        for pair in pairs
    ]


def _marked(clip: Heard) -> list[Stretch]:
    gap = "" if is_unspaced(clip.language) else " "
    return [Stretch(each.said.replace(" ", gap), each.heard.replace(" ", gap)) for each in clip.stretches]
