"""The clips worth a listen: the worst, and those where people and a metric disagree most."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from annotation.evidence.breakdown import figure, metric_name
from annotation.listening.takes import takes_played
from annotation.models import Output, Study
from annotation.reports.figures.findings import Findings
from annotation.reports.wording.cells import decimal
from annotation.scoring.results import MetricResult
from annotation.stats.table import Floats, joint_codes

_SHOWN = 15
_MOST_TIED = 3

_Key = tuple[int, int, str]  # system id, item id, take


@dataclass(frozen=True)
class ClipList:
    title: str
    caption: str
    columns: list[str]
    rows: list[tuple[Output, list[str]]]


def notable_clips(study: Study, findings: Findings | None, metric: MetricResult | None) -> list[ClipList]:
    human = _clip_means(study, findings) if findings else {}
    values = metric.by_output() if metric else {}
    chosen: list[tuple[str, str, list[_Key]]] = []
    if findings and human:
        about = (
            f"on the {findings.scale.phrase}" + ", over the pairs that each was in" * findings.scale.compares
        )
        chosen.append(
            ("Rated worst by people", f"Means {about}.", sorted(human, key=lambda key: human[key][0]))
        )
    if metric:
        sign = -1 if metric.lower_is_better else 1
        best = max((sign * value for value in values.values()), default=0)
        worst = sorted(
            (key for key in values if sign * values[key] < best), key=lambda key: sign * values[key]
        )
        chosen.append((f"Worst by {metric.label}", f"Recipe: {metric.description}", worst))
        if both := [key for key in human if key in values]:
            people, scores = np.array([(human[key][0], sign * values[key]) for key in both]).T
            apart = [both[index] for index in _furthest_apart(people, scores)]
            caption = (
                f"The clips whose ranks by people and by {metric.label} are furthest apart, however ties are "
                f"broken. At most {_MOST_TIED} share one value of {metric.label}."
            )
            chosen.append((f"People and {metric.label} disagree", caption, apart))

    wanted = {item for *_, keys in chosen for _, item, _ in keys[:_SHOWN]}
    stored = Output.objects.filter(system__study=study, item__in=wanted).select_related("system", "item")
    outputs = {(output.system_id, output.item_id, output.take): output for output in stored}
    columns = [findings.headline.name, "Raters"] if findings and human else []
    columns += [metric_name(metric)] if metric else []

    def cells(key: _Key) -> list[str]:
        rated = [decimal(human[key][0]), str(human[key][1])] if key in human else ["–", "–"]
        scored = [figure(values[key], metric.unit) if key in values else "–"] if metric else []
        return [*(rated if human else []), *scored]

    return [
        ClipList(title, caption, columns, [(outputs[key], cells(key)) for key in keys[:_SHOWN]])
        for title, caption, keys in chosen
        if keys
    ]


def _furthest_apart(people: Floats, scores: Floats) -> Iterator[int]:
    """A tie spans many ranks, as when most clips have no error, and says nothing of their order."""
    (first, last), (first_scored, last_scored) = (
        (np.sort(each).searchsorted(each), np.sort(each).searchsorted(each, "right") - 1)
        for each in (people, scores)
    )
    gaps = np.maximum(first - last_scored, first_scored - last)
    shown: Counter[float] = Counter()
    for index in np.argsort(-gaps, kind="stable")[: np.count_nonzero(gaps > 0)].tolist():
        shown[scores[index]] += 1
        if shown[scores[index]] <= _MOST_TIED:
            yield index


def _clip_means(study: Study, findings: Findings) -> dict[_Key, tuple[float, int]]:
    """Each clip's mean and count. An answer about a pair counts for one clip and against the other."""
    table = findings.headline.kept_ratings
    system, item, score = table.system, table.item, table.score
    if table.versus is not None:
        system, item, score = np.r_[system, table.versus], np.r_[item, item], np.r_[score, -score]
    if findings.scale.is_share:
        score = (score + 1) / 2
    _, first, clip = np.unique(joint_codes(system, item), return_index=True, return_inverse=True)
    counts = np.bincount(clip)
    systems = {each.label: each.pk for each in study.systems.all()}
    items = dict(study.items.values_list("key", "pk"))
    means = {
        (systems[name], items[table.item_names[item[row]]]): (float(total / count), int(count))
        for row, total, count in zip(first, np.bincount(clip, score), counts, strict=True)
        if (name := table.system_names[system[row]]) in systems  # MUSHRA's anchor is no system
    }
    takes = takes_played(findings.test)
    return {(*pair, takes.get(pair, "")): mean for pair, mean in means.items()}
