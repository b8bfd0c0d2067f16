"""A listening test's measures as columns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from annotation.listening.kinds.base import KINDS
from annotation.paper.columns import Column, Entry, Gap, Lead, Results
from annotation.paper.sources.metrics import number
from annotation.stats.intervals import Caveat

_METHOD = "interval clustered by rater and item"
_BY_LOOKS = (
    "The listening test had planned looks: its verdicts take the place of Holm's p, and a figure for a pair "
    "has the wider interval of its look."
)
_UNTESTED = "The listening test had planned looks, which tested its main score alone."
_RANKINGS = {"least_squares": ("least squares", "points"), "bradley_terry": ("Bradley–Terry", "log odds")}
_UNRANKED = {
    "below": "lost every answer against the ranked systems",
    "unlinked": "is not linked to the ranked systems",
}
_NEAR_THE_TOP = 0.875


@dataclass(kw_only=True, eq=False)
class ListeningColumn(Column):
    pairs: Mapping[Lead, Gap]

    @property
    def joins_others(self) -> bool:
        # Raters stretch the scale over whatever range they hear.
        return False

    def leads(self) -> list[Lead]:
        return list(self.pairs)

    def gap(self, new: str, against: str) -> Gap:
        for lead, gap in self.pairs.items():
            if (lead.better, lead.worse) == (new, against):
                return gap
            if (lead.worse, lead.better) == (new, against):
                estimate, high, low = (end and -end for end in (gap.estimate, gap.low, gap.high))
                return Gap(estimate, low, high, gap.items, gap.method)
        return Gap()


def from_analysis(data: Mapping[str, Any], source: str) -> Results:
    """The JSON of `earwitness analyze`."""
    return from_findings(data["test"], source, simulated=bool(data["simulated"]))


def from_findings(test: Mapping[str, Any], source: str, *, simulated: bool, is_open: bool = False) -> Results:
    """`test` is as `findings_as_dict` gives it. An open one has columns before it is rated: a gate waits."""
    columns: list[Column] = []
    for key, measure in test["measures"].items():
        is_headline = key == test["headline"]
        column = ListeningColumn(
            source=source,
            test_set=str(test.get("set", "")),
            key=test["kind"] if is_headline and test["kind"] in KINDS else key,
            label=str(test["scale"]["name"] if is_headline else measure["name"]),
            subject=str(test["name"]),
            aliases=[key, *(_headline_names(test) if is_headline else ())],
            lower_is_better=False,
            entries={name: _entry(each["mean"], each) for name, each in measure["systems"].items()},
            pairs=dict(map(_pair, measure["differences"])),
            decimals=1 if test["scale"]["high"] - test["scale"]["low"] > 20 else 2,
            simulated=simulated,
            provisional=bool(test["provisional"]),
        )
        if column.entries:
            _warn_near_the_top(column, test["scale"])
        # A system that won every answer has no strength, and the runner-up would be shown as the best.
        elif (ranking := measure.get("ranking")) and ranking["systems"] and not ranking["above"]:
            _set_ranked(column, ranking)
        elif column.pairs:
            _set_against_baseline(column, measure["differences"], test.get("baseline") or "")
        if column.entries and "decision" in test:
            column.notes.append(_BY_LOOKS if is_headline else _UNTESTED)
        column.by_default = is_headline and bool(column.entries)
        if column.entries or is_open:
            columns.append(column)
    return Results(columns, references=set(test["roles"]))


def _headline_names(test: Mapping[str, Any]) -> list[str]:
    names = [str(test["name"]), str(test["scale"]["name"]), "listening", "score"]
    # Ratings from elsewhere do not say what kind of test they are from.
    return names if test["kind"] in KINDS else [*names, "mos"]


def _entry(value: float, figures: Mapping[str, Any]) -> Entry:
    half = number(figures["half_width"])
    low, high = (None, None) if half is None else (value - half, value + half)
    return Entry(value=float(value), low=low, high=high, n=int(figures["n"]))


def _pair(pair: Mapping[str, Any]) -> tuple[Lead, Gap]:
    value = float(pair["estimate"] - pair.get("tested_against", 0))
    half = 0.0 if pair["note"] == Caveat.NO_VARIATION else number(pair["half_width"])
    low, high = (None, None) if half is None else (value - half, value + half)
    method = "interval of its planned look" if "verdict" in pair else _METHOD
    lead = Lead(str(pair["a"]), str(pair["b"]), bool(pair["reliable"]))
    return lead, Gap(value, low, high, int(pair["items"]), method)


def _warn_near_the_top(column: Column, scale: Mapping[str, Any]) -> None:
    top = scale["low"] + _NEAR_THE_TOP * (scale["high"] - scale["low"])
    if any(each.value is not None and each.value > top for each in column.entries.values()):
        column.notes.append("Near the top of a rating scale, a mean's interval is somewhat too narrow.")


def _set_ranked(column: ListeningColumn, ranking: Mapping[str, Any]) -> None:
    method, unit = _RANKINGS[ranking["method"]]
    column.notes.append(
        f"{column.label} is a joint ranking from all pairs, in {unit} from the average system."
    )
    column.label += f" ({method})"
    column.entries = {name: _entry(each["estimate"], each) for name, each in ranking["systems"].items()}
    for place, reason in _UNRANKED.items():
        column.entries |= {name: Entry(value=None) for name in ranking[place]}
        column.notes += [f"{name} has no figure there: it {reason}." for name in ranking[place]]


def _set_against_baseline(column: ListeningColumn, pairs: Sequence[Mapping[str, Any]], baseline: str) -> None:
    """Unless one is named, the baseline is in the most pairs, and then lost the most of them."""
    met, lost = Counter(pair[side] for pair in pairs for side in "ab"), Counter(pair["b"] for pair in pairs)
    if baseline not in met:
        baseline = max(met, key=lambda name: (met[name], lost[name]))
    even = float(pairs[0]["tested_against"])
    column.baseline = baseline
    column.entries = {name: Entry(value=even if name == baseline else None) for name in met}
    for pair in pairs:
        if pair["b"] == baseline:
            column.entries[pair["a"]] = _entry(pair["estimate"], pair)
        elif pair["a"] == baseline:
            column.entries[pair["b"]] = _entry(2 * even - pair["estimate"], pair)
