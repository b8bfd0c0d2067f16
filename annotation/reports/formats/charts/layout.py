"""What the charts share. Each is a Vega-Lite specification, with sizes in pixels."""

import textwrap
import unicodedata
from collections.abc import Sequence
from typing import Any

from annotation.reports.figures.findings import Findings
from annotation.reports.wording.sentences import SIMULATED

Spec = dict[str, Any]

# From Okabe and Ito's palette for colour-blind readers.
BLUE = "#0072b2"
ORANGE = "#d55e00"
GREY = "#555555"

_ROOMY_UP_TO = 12
_LABEL_LIMIT = 420


def is_crowded(names: Sequence[object]) -> bool:
    return len(names) > _ROOMY_UP_TO


def is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in ("W", "F")


def text_width(text: str, size: int) -> int:
    """A server with no Chinese font would measure Chinese too narrow, and cut it off."""
    return sum(size if is_wide(each) else size // 2 for each in text)


def system_label(findings: Findings, name: str) -> str:
    role = findings.about.roles.get(name)
    return f"{name} ({role})" if role else name


def field(name: str, **options: object) -> Spec:
    return {"field": name, "type": "quantitative", **options}


def layer(values: Sequence[Spec], mark: Spec, **encoding: Spec) -> Spec:
    return {"data": {"values": values}, "mark": mark, "encoding": encoding}


def named_axis(
    name: str, labels: Sequence[str], *, parameter: str, across: bool = False, **axis: object
) -> Spec:
    """Label number n runs from n to n + 1. The labels come from a parameter, so that none is ever code."""
    size = 10 if is_crowded(labels) else 12
    if not across:
        widest = max(text_width(label, size) for label in labels)
        axis = {"minExtent": min(widest, _LABEL_LIMIT) + 8, **axis}
    return field(
        name,
        scale={"domain": [0, len(labels)], "nice": False, "reverse": not across},
        axis={
            "values": [place + 0.5 for place in range(len(labels))],
            "labelExpr": f"{parameter}[floor(datum.value)]",
            "labelFontSize": size,
            "labelLimit": _LABEL_LIMIT,
            "labelPadding": 6,
            "title": None,
            **dict.fromkeys(["ticks", "domain", "grid", "labelOverlap", "labelFlush"], False),
            **axis,
        },
    )


def titled(chart: Spec, findings: Findings, title: str, explanation: str, **labels: Sequence[str]) -> Spec:
    """A finished chart of ratings, which says if they are provisional or simulated."""
    subtitle = textwrap.wrap(explanation, 88)
    if findings.about.test_set:
        title += f", {findings.about.test_set}"
    if findings.about.provisional:
        subtitle.append("Provisional: more ratings are needed.")
    if findings.about.simulated:
        subtitle.append(SIMULATED)
    return finished(chart, title, subtitle, **labels)


def finished(chart: Spec, title: str, subtitle: Sequence[str], **labels: Sequence[str]) -> Spec:
    """`labels` are the parameters of the chart's named axes."""
    return {
        **chart,
        "title": {"text": title, "subtitle": subtitle},
        "params": [{"name": name, "value": value} for name, value in labels.items()],
        "padding": 8,
        "config": {
            "aria": False,
            "view": {"stroke": None},
            "axis": {
                "labelFontSize": 11,
                "titleFontSize": 12,
                "titleFontWeight": "normal",
                "gridColor": "#e4e4e4",
            },
            "legend": {"orient": "bottom", "title": None, "labelFontSize": 11, "labelLimit": 0},
            "title": {
                "anchor": "start",
                "fontSize": 14,
                "subtitleColor": GREY,
                "subtitleFontSize": 11,
                "offset": 12,
            },
        },
    }
