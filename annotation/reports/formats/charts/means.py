"""Means with their intervals: a row for each system, or for each pair when the answers compare two."""

from annotation.reports.figures.findings import Findings
from annotation.reports.formats.charts.layout import (
    BLUE,
    GREY,
    Spec,
    field,
    is_crowded,
    layer,
    named_axis,
    system_label,
    titled,
)
from annotation.reports.wording.cells import decimal, shown_ends
from annotation.reports.wording.sentences import how_to_read
from annotation.stats.baseline import baseline_second
from annotation.stats.intervals import Estimate

_WIDTH = 340


def means_chart(findings: Findings) -> Spec:
    measure, scale, (low, high) = findings.headline, findings.scale, findings.scale.ends
    estimates = _labelled_estimates(findings)
    labels = [label for label, _ in estimates]
    points = []
    for place, (_, estimate) in enumerate(estimates):
        ends = shown_ends(estimate, low, high)
        interval = f"[{decimal(ends[0])}, {decimal(ends[1])}]" if ends else "(no interval)"
        point = {"row": place + 0.5, "mean": estimate.value, "text": f"{decimal(estimate.value)} {interval}"}
        points.append(point | ({"low": ends[0], "high": ends[1]} if ends else {}))

    crowded = is_crowded(labels)
    y = named_axis("row", labels, parameter="rows", grid=crowded, gridColor="#f0f0f0")
    axis = {"title": measure.name, "tickCount": 6 if high - low == 6 else 4, "format": ".2~f"}
    x = field("mean", scale={"domain": [low, high], "nice": False, "zero": False}, axis=axis)
    figures = {"type": "text", "align": "left", "fontSize": 10 if crowded else 11}
    even = [{"mean": (low + high) / 2}] if scale.compares else []
    layers = [
        layer(even, {"type": "rule", "color": GREY, "strokeDash": [4, 3]}, x=x),
        layer(
            [point for point in points if "low" in point],
            {"type": "rule", "color": BLUE, "strokeWidth": 1.8},
            x=x | {"field": "low"},
            x2={"field": "high"},
            y=y,
        ),
        layer(
            points, {"type": "circle", "color": BLUE, "opacity": 1, "size": 32 if crowded else 70}, x=x, y=y
        ),
        layer(points, figures, x={"value": _WIDTH + 12}, y=y, text={"field": "text"}),
    ]
    has_looks = findings.about.decision and scale.compares
    intervals = "the intervals of their looks" if has_looks else "unadjusted 95% intervals"
    return titled(
        {"layer": layers, "width": _WIDTH, "height": len(labels) * (13 if crowded else 30)},
        findings,
        f"{measure.name} by {'pair' if scale.compares else 'system'}",
        f"Means and {intervals} on a {how_to_read(scale)}.",
        rows=labels,
    )


def _labelled_estimates(findings: Findings) -> list[tuple[str, Estimate]]:
    kept = findings.headline.kept
    if findings.scale.compares:
        pairs = baseline_second(findings.about.baseline, kept.differences)
        return [(f"{pair.a} over {pair.b}", pair.estimate) for pair in pairs]
    return [(system_label(findings, name), system.estimate) for name, system in kept.systems.items()]
