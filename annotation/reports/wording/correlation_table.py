"""Whether the metrics agree with people, as a table. Needs no database."""

from enum import StrEnum

from annotation.reports.figures.comparisons import Comparison
from annotation.reports.wording.cells import ABSENT, Cell, Table, decimal, figure_cell
from annotation.stats.correlation import FEWEST_ITEMS, FEWEST_SYSTEMS, Correlation, Correlations

_EXPECTED = {True: "should be negative", False: "should be positive", None: ""}


class Leaning(StrEnum):
    AGREES = "Yes"
    DISAGREES = "Opposite"
    RELATED = "Related"
    UNCLEAR = "Not shown"
    UNKNOWN = "Cannot say"


def leaning(comparison: Comparison) -> Leaning:
    """By the side of zero that the interval of Spearman's correlation over clips lies on."""
    rho = comparison.by_clip.spearman
    if rho is None or rho.low is None or rho.high is None:
        return Leaning.UNKNOWN
    if rho.low <= 0 <= rho.high:
        return Leaning.UNCLEAR
    if comparison.lower_is_better is None:
        return Leaning.RELATED
    return Leaning.AGREES if (rho.value < 0) == comparison.lower_is_better else Leaning.DISAGREES


def correlations_table(comparisons: list[Comparison]) -> Table:
    by_system = any(len(each.systems) >= FEWEST_SYSTEMS for each in comparisons)
    columns = ["Metric", "Agrees", "Spearman, by clip", "Pearson, by clip", "Ceiling, by clip", "Clips"]
    columns += ["Spearman, by system", "Pearson, by system", "Ceiling, by system", "Systems"] * by_system
    rows = [
        [
            Cell(each.name, _EXPECTED[each.lower_is_better]),
            Cell(leaning(each).value, strong=leaning(each) == Leaning.AGREES),
            *_cells(each.by_clip, each.clip_ceiling),
            *(_cells(each.by_system, each.system_ceiling) if by_system else []),
        ]
        for each in comparisons
    ]
    notes = [
        "A metric agrees when the interval of its Spearman correlation by clip lies wholly on the side of "
        "zero where it should. That can still be weak agreement: set its size beside the ceiling.",
        "The ceiling is about what a perfect metric would reach, ignoring the sign, given how much these "
        "raters disagree with each other. Intervals by clip allow for clips that share an item.",
    ]
    if (fewest := min(len(each.systems) for each in comparisons)) < FEWEST_SYSTEMS:
        notes.append(
            f"Too few systems to say whether a metric ranks systems as people do: that takes "
            f"{FEWEST_SYSTEMS}, and only {fewest} {'has' if fewest == 1 else 'have'} both kinds of score."
        )
    if any(each.by_clip.spearman is None for each in comparisons):
        notes.append(f"A correlation by clip needs {FEWEST_ITEMS} or more items, and scores that vary.")
    caption = f"Correlations with the kept raters' mean {comparisons[0].human_name}, with 95% intervals."
    return Table("Metrics against listeners", caption, columns, rows, notes)


def _cells(found: Correlations, ceiling: float | None) -> list[Cell]:
    limit = ABSENT if ceiling is None else Cell(decimal(ceiling))
    return [_cell(found.spearman), _cell(found.pearson), limit, Cell(f"{found.n:,}")]


def _cell(found: Correlation | None) -> Cell:
    return figure_cell(found.value, found.low, found.high) if found else ABSENT
