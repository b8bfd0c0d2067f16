"""The lines of what goes wrong, as records."""

from collections.abc import Iterator, Mapping

from django.http import Http404

from annotation.models import Study, System
from annotation.records import Record
from annotation.scoring.failures import diagnoses
from annotation.studies.sets import set_names
from autometrics.metrics.diagnosis.humans import is_human

FAILURE_COLUMNS = (
    *("set", "language", "system", "section", "line", "count", "of", "percent", "low", "high"),
    *("baseline", "baseline_count", "baseline_of", "baseline_percent", "items", "items_left_out"),
)


def chosen_systems(study: Study, asked: Mapping[str, str]) -> dict[System, System | None]:
    """The `system` with that label, or else all in use, human recordings last; each with its baseline."""
    labelled = {system.label: system for system in study.systems.all()}
    for label in filter(None, (asked.get("system"), asked.get("baseline"))):
        if label not in labelled:
            raise Http404(f"This study has no system '{label}'. Choose from: {', '.join(labelled)}.")
    in_use = [system for system in labelled.values() if not system.retired]
    humans, others = ([one for one in in_use if is_human(one.name) == wanted] for wanted in (True, False))
    systems = [labelled[asked["system"]]] if asked.get("system") else others + humans
    baselines = [labelled[asked["baseline"]]] if asked.get("baseline") else humans + others
    return {system: next((one for one in baselines if one != system), None) for system in systems}


def failure_records(study: Study, systems: Mapping[System, System | None]) -> Iterator[Record]:
    ids = {item.pk: item.id_in_set for item in study.items.only("study", "key", "test_set")}
    parts = ((name, found) for name in set_names(study) for found in diagnoses(study, name).values())
    for test_set, found in parts:
        for system, baseline in systems.items():
            if not (own := found.get(system.pk)):
                continue
            about = {"set": test_set, "language": own.language, "system": system.label}
            for section in own.sections(found.get(baseline and baseline.pk)):
                for key, _, rate, other in section.lines:
                    yield {
                        **about,
                        **{"section": section.key, "line": key, "count": rate.hits, "of": rate.of},
                        **{"percent": rate.percent, "low": rate.low, "high": rate.high},
                        "baseline": baseline and baseline.label,
                        "baseline_count": other and other.hits,
                        "baseline_of": other and other.of,
                        "baseline_percent": other and other.percent,
                        # An item that was added or deleted since the ids were read has none.
                        "items": list(dict.fromkeys(ids[item] for item, _ in rate.clips if item in ids)),
                        "items_left_out": own.items_left_out,
                    }
