"""A curve in words, and as a table."""

import math
from collections.abc import Sequence

from annotation.reports.figures.curves import LEAST_SHARE_RANKED, Curve, Reading
from annotation.reports.figures.description import counted
from annotation.reports.wording.cells import ABSENT, Cell, Table, decimal, figure_cell, shown_ends
from annotation.reports.wording.sentences import listed
from annotation.studies.sets import UNNAMED_SET
from autometrics.text.languages import language_name

DIRECTIONS = {True: "Lower is better", False: "Higher is better", None: "Neither direction is better"}


def curve_title(curve: Curve, among: Sequence[Curve]) -> str:
    name = f"{curve.label} ({curve.unit})" if curve.unit else curve.label
    if curve.test:
        name = f"{curve.test.name}: {name}" + (f" over {curve.versus}" if curve.versus else "")
    is_mixed = any(c.test_set == curve.test_set and c.language != curve.language for c in among)
    test_set = curve.test_set or (UNNAMED_SET if any(other.test_set for other in among) else "")
    return ", ".join(filter(None, [name, test_set, language_name(curve.language) if is_mixed else ""]))


def curve_verdict(curve: Curve) -> list[str]:
    if curve.versus:
        return ["The test's report compares the pairs."]
    if not curve.best:
        return ["Too few checkpoints have enough scores to name a best."] * (
            curve.lower_is_better is not None
        )
    mean = next(each.mean for each in curve.checkpoints if each.system == curve.best)
    figure, level = decimal(mean, _places(curve)), [system.label for system in curve.level_with_best]
    if len(curve.ranking) == 1:
        sentences = [f"Only {curve.best.label} can be ranked. It has {figure}."]
    else:
        sentences = [
            f"{curve.best.label} is the best of {len(curve.ranking):,} checkpoints, at {figure}.",
            f"It cannot be told from {listed(level, 'or', 7)}."
            if level
            else "Every other is reliably worse.",
        ]
    if unranked := [system.label for system in curve.unranked]:
        sentences.append(
            f"Not ranked, with scores for under {LEAST_SHARE_RANKED:.0%} as many items: {listed(unranked)}."
        )
    return sentences


def curve_table(curve: Curve, among: Sequence[Curve]) -> Table:
    places = _places(curve)
    rows = [
        [
            Cell(each.system.label, strong=each.system == curve.best),
            ABSENT if each in curve.baselines else Cell(f"{each.system.step:,}"),
            figure_cell(each.mean, each.low, each.high, places),
            *([_gap_cell(curve, each), Cell(standing_of(curve, each).capitalize())] if curve.best else []),
            Cell(f"{each.items:,}"),
        ]
        for each in [*curve.baselines, *curve.checkpoints]
    ]
    pairs = counted(len(curve.test.systems.all()) if curve.test else len(curve.ranking), "system")
    return Table(
        title=curve_title(curve, among),
        caption=f"{DIRECTIONS[curve.lower_is_better]}. With unadjusted 95% intervals.",
        columns=["System", "Step", "Mean", *(["Minus the best", "Standing"] if curve.best else []), "Items"],
        rows=rows,
        notes=[f"Worse means reliably worse, in a paired comparison among {pairs}."] if curve.best else [],
    )


def standing_of(curve: Curve, reading: Reading) -> str:
    if reading in curve.baselines:
        return "baseline"
    if reading.system not in curve.ranking:
        return "unranked"
    if reading.system == curve.best:
        return "best"
    return "level" if reading.system in curve.level_with_best else "worse"


def gap_to_best(curve: Curve, reading: Reading) -> tuple[float | None, float | None, float | None]:
    """This checkpoint minus the best, with the ends of its interval."""
    if not (pair := curve.against_best.get(reading.system.label)):
        return None, None, None
    sign = 1 if pair.a == reading.system.label else -1
    if not (ends := shown_ends(pair.estimate, -math.inf, math.inf)):
        return sign * pair.estimate.value, None, None
    low, high = sorted(sign * end for end in ends)
    return sign * pair.estimate.value, low, high


def _gap_cell(curve: Curve, reading: Reading) -> Cell:
    return figure_cell(*gap_to_best(curve, reading), _places(curve))


def _places(curve: Curve) -> int:
    return 2 if curve.unit == "%" or curve.test else 3
