"""The page of what goes wrong in a system."""

from collections.abc import Iterator
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from annotation.evidence.failure_records import chosen_systems
from annotation.evidence.failures import diagnoses
from annotation.models import Output, Study, System
from annotation.scoring.transcripts import heard_clips
from annotation.studies.access import study_member
from annotation.studies.blinding import keep_blind
from annotation.studies.sets import set_names
from autometrics.metrics.diagnosis.alignment import Heard
from autometrics.text.edits import Stretch, is_unspaced
from autometrics.text.languages import language_name

_CLIPS_PER_PAGE = 20


@study_member
def failures(request: HttpRequest, study: Study) -> HttpResponse:
    keep_blind(request, study, study.items.all())
    asked, sets = request.GET.dict(), set_names(study)
    system, baseline = next(iter(chosen_systems(study, asked).items()), (None, None))
    test_set = asked["set"] if asked.get("set") in sets else sets[0]
    parts = []
    for language, found in diagnoses(study, test_set).items():
        if not (own := found.get(system and system.pk)):
            continue
        sections = list(own.sections(found.get(baseline and baseline.pk)))
        part: dict[str, Any] = {"code": language, "language": language_name(language), "sections": sections}
        lines = {(language, section.key, line.key): line for section in sections for line in section.lines}
        if line := lines.get((asked.get("language", ""), asked.get("section", ""), asked.get("line", ""))):
            page = Paginator(line.own.clips, _CLIPS_PER_PAGE).get_page(asked.get("page"))
            part |= {"line": line, "page": page, "pairs": list(_beside(study, list(page), baseline))}
        parts.append(part | {"warnings": own.warnings})
    systems = [each for each in study.systems.all() if not each.retired or each in (system, baseline)]
    context = {"system": system, "baseline": baseline, "systems": systems, "sets": sets, "test_set": test_set}
    common = {"study": study, "query": "?", "page_name": "failures", "parts": parts}
    return render(request, "evidence/failures.html", common | context)


def _beside(
    study: Study, shown: list[tuple[int, int]], baseline: System | None
) -> Iterator[list[dict[str, Any]]]:
    """Each clip, and then the baseline's of the same item."""
    items = [item for item, _ in shown]
    clips = {clip.output: clip for part in heard_clips(study, items=items).values() for clip in part}
    theirs = {
        clip.item: pk for pk, clip in reversed(clips.items()) if baseline and clip.system == baseline.pk
    }
    pairs = [[pk for pk in (own, theirs.get(item)) if pk] for item, own in shown if own in clips]
    outputs = Output.objects.select_related("system", "item").in_bulk([pk for pair in pairs for pk in pair])
    for pair in pairs:
        yield [
            {"output": outputs[pk], "marked": _marked(clips[pk]), "seconds": clips[pk].details["seconds"]}
            for pk in pair
        ]


def _marked(clip: Heard) -> list[Stretch]:
    gap = "" if is_unspaced(clip.language) else " "
    return [Stretch(each.said.replace(" ", gap), each.heard.replace(" ", gap)) for each in clip.stretches]
