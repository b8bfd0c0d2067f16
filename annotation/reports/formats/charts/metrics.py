"""Each metric against the listeners' scores: by system on the left, and by clip on the right."""

from collections.abc import Sequence
from random import Random

from annotation.reports.figures.comparisons import Comparison, Point
from annotation.reports.figures.findings import Findings
from annotation.reports.formats.charts.layout import BLUE, Spec, field, is_crowded, layer, titled
from annotation.reports.wording.sentences import how_to_read

_MOST_CLIPS = 2000
_WIDTH, _HEIGHT = 250, 170
_LINE = 12
_DIRECTIONS = {True: ", lower is better", False: ", higher is better", None: ""}


def metrics_chart(findings: Findings, comparisons: Sequence[Comparison], caution: str = "") -> Spec:
    rows = [{"hconcat": [_by_system(findings, each), _by_clip(findings, each)]} for each in comparisons]
    explanation = f"Listeners' means are on a {how_to_read(findings.scale)}."
    chart = titled({"vconcat": rows}, findings, "Automatic metrics against listening scores", explanation)
    chart["title"]["subtitle"] += [caution] if caution else []
    return chart


def _by_system(findings: Findings, comparison: Comparison) -> Spec:
    points, encoding = comparison.systems, _encoding(findings, comparison)
    dot = {"type": "circle", "color": BLUE, "opacity": 1, "size": 28 if is_crowded(points) else 60}
    layers = [layer([{"metric": p.metric, "human": p.human} for p in points], dot, **encoding)]
    if not is_crowded(points):
        # Names stand in the margin, each at the end of a line from its dot, so that none covers another.
        names, margin = _names(points, *findings.scale.ends), {"value": _WIDTH + 8}
        line = {"type": "rule", "color": "#999999", "strokeWidth": 0.7, "strokeDash": [2, 2]}
        text = {"type": "text", "align": "left", "dx": 2, "fontSize": 11}
        layers.insert(0, layer(names, line, **encoding, x2=margin, y2={"field": "level"}))
        layers.append(
            layer(names, text, x=margin, y=encoding["y"] | {"field": "level"}, text={"field": "name"})
        )
    return _panel(f"{len(points)} system{'s' * (len(points) != 1)}", layers)


def _by_clip(findings: Findings, comparison: Comparison) -> Spec:
    clips, title = comparison.clips, f"{len(comparison.clips):,} clips"
    if len(clips) > _MOST_CLIPS:
        clips, title = Random(0).sample(clips, _MOST_CLIPS), f"A random {_MOST_CLIPS:,} of {title}"
    dot = {"type": "circle", "color": BLUE, "opacity": 0.5 if len(clips) < 300 else 0.25, "size": 20}
    values = [{"metric": clip.metric, "human": clip.human} for clip in clips]
    return _panel(title, [layer(values, dot, **_encoding(findings, comparison))])


def _names(points: Sequence[Point], low: float, high: float) -> list[Spec]:
    gap, level = (high - low) * _LINE / _HEIGHT, float("inf")
    names: list[Spec] = []
    for place, point in enumerate(sorted(points, key=lambda point: -point.human), 1):
        level = max(min(point.human, level - gap), low + gap * (len(points) - place))
        names.append({"metric": point.metric, "human": point.human, "level": level, "name": point.system})
    return names


def _encoding(findings: Findings, comparison: Comparison) -> dict[str, Spec]:
    title = comparison.name + _DIRECTIONS[comparison.lower_is_better]
    return {
        "x": field(
            "metric",
            scale={"zero": False, "padding": 8, "nice": False},
            axis={"title": title, "tickCount": 5},
        ),
        "y": field(
            "human",
            scale={"domain": findings.scale.ends, "zero": False, "nice": False},
            axis={"title": comparison.human_name, "tickCount": 4},
        ),
    }


def _panel(title: str, layers: list[Spec]) -> Spec:
    heading = {"text": title, "fontSize": 12, "fontWeight": "normal", "offset": 6, "frame": "group"}
    return {"title": heading, "layer": layers, "width": _WIDTH, "height": _HEIGHT}
