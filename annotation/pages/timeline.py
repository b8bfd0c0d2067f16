"""A dialogue's turns, and a long clip's similarity and quality, laid out along its time."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from annotation.models import Item
from autometrics.metrics.diagnosis.alignment import Turn, script_parts, voice_turns
from autometrics.metrics.diagnosis.failures import drifted
from autometrics.text.dialogue import Sentence, sentences

_Details = Mapping[str, Mapping[str, Any]]
_TICK_SECONDS = (1, 2, 5, 10, 20, 30, 60, 120, 300, 600)
_MOST_TICKS = 6


class Span(NamedTuple):
    """A stretch that a click plays. `left`, `right` and `top` are percentages of the drawing."""

    start: float
    end: float
    left: float
    right: float
    top: float
    voice: int
    is_fault: bool
    title: str

    @property
    def width(self) -> float:
        return round(self.right - self.left, 2)


class Line(NamedTuple):
    """One of the script, as this clip spoke it."""

    speaker: int
    text: str
    span: Span | None
    time: str
    fault: str
    note: str


class Chart(NamedTuple):
    title: str
    low: float
    high: float
    spans: list[Span]


class Timeline(NamedTuple):
    lines: list[Line]
    charts: list[Chart]
    ticks: list[tuple[float, str]]


def timelines(item: Item, outputs: Sequence[_Details]) -> list[Timeline | None]:
    """From each output's details by metric, all on one scale. A single sentence has none."""
    found = [(_script_of(item, details), voice_turns(details), _quality(details)) for details in outputs]
    timed = [turn for script, _, _ in found for _, turn in script]
    timed += [turn for _, voices, quality in found for turn in (*voices, *quality)]
    seconds = max((turn.get("end", 0) for turn in timed), default=0) or 1
    step = next((step for step in _TICK_SECONDS if seconds / step < _MOST_TICKS), _TICK_SECONDS[-1])
    ticks = [(round(100 * at / seconds, 2), _clock(at)) for at in range(0, int(0.93 * seconds) + 1, step)]
    drawn: list[Timeline | None] = []
    for script, voices, quality in found:
        charts = [
            _chart("Similarity to the prompt", voices, (0, 1), drifted(voices), seconds),
            _chart("Predicted quality (UTMOS)", quality, (1, 5), set(), seconds),
        ]
        lines, charts = _lines(script, seconds), [chart for chart in charts if len(chart.spans) > 1]
        drawn.append(Timeline(lines, charts, ticks) if lines or charts else None)
    return drawn


def _quality(details: _Details) -> list[Turn]:
    return list(details.get("utmos", {}).get("windows", ()))


def _script_of(item: Item, details: _Details) -> list[tuple[Sentence, Turn]]:
    """By the speaker metrics' turns or, where only an error rate was scored, by its sentences."""
    if not item.script:
        return []
    parts, turns = script_parts(item.text, item.language), voice_turns(details)
    if len(parts) != len(turns) or not all("speaker" in turn for turn in turns):
        parts = sentences(item.text)
        times: list[list[float] | None] = next(
            (each["sentence_times"] for each in details.values() if "sentence_times" in each), []
        )
        turns = [{"start": pair[0], "end": pair[1]} if pair else {} for pair in times]
    return list(zip(parts, turns, strict=True)) if len(parts) == len(turns) else []


def _lines(script: Sequence[tuple[Sentence, Turn]], seconds: float) -> list[Line]:
    drifting, lines = drifted([turn for _, turn in script]), []
    for place, (part, turn) in enumerate(script):
        if "start" not in turn:
            lines.append(Line(part.speaker, part.text, None, "", "Not heard", ""))
            continue
        fault = "Voice drifts" * (place in drifting)
        if (voice := turn.get("voice", part.speaker)) != part.speaker:
            fault = f"In the voice of S{voice}"
        note = "Too short to tell its voice" * ("speaker" in turn and "voice" not in turn)
        span = _span({**turn, "voice": voice}, seconds, 0, bool(fault), f"S{part.speaker}: {part.text}")
        lines.append(Line(part.speaker, part.text, span, _clock(span.start), fault, note))
    return lines


def _chart(
    title: str, turns: Sequence[Turn], scale: tuple[float, float], drifting: set[int], seconds: float
) -> Chart:
    (low, high), spans = scale, []
    for place, turn in enumerate(turns):
        if "value" in turn:
            top = 100 * (high - min(max(turn["value"], low), high)) / (high - low)
            is_fault = place in drifting or turn.get("voice") != turn.get("speaker")
            hint = f"{turn['value']:.2f} at {_clock(turn['start'])}"
            spans.append(_span(turn, seconds, top, is_fault, hint))
    return Chart(title, low, high, spans)


def _span(turn: Turn, seconds: float, top: float, is_fault: bool, title: str) -> Span:
    left, right = (round(100 * at / seconds, 2) for at in (turn["start"], turn["end"]))
    return Span(turn["start"], turn["end"], left, right, round(top, 1), turn.get("voice", 1), is_fault, title)


def _clock(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(int(seconds), 60))
