"""The joint ranking of a test that compared all pairs, and how it is described. Needs no database."""

import math

from annotation.reports.figures.findings import Findings, Measure
from annotation.reports.wording.cells import ABSENT, Cell, Table, caveats, estimate_cell
from annotation.reports.wording.sentences import listed
from annotation.stats.ranking import Ranking


def ranking_tables(findings: Findings) -> list[Table]:
    rankings = ((measure, findings.rankings.get(measure.key)) for measure in findings.measures)
    return [_table(findings, measure, ranking) for measure, ranking in rankings if ranking]


def ranking_unit(findings: Findings) -> str:
    if findings.scale.is_share:
        return "Bradley–Terry strengths in log odds, with no preference as half a win"
    return f"Least-squares scores in points of the {findings.scale.phrase}"


def ranking_method(findings: Findings) -> list[str]:
    """For the methods paragraph."""
    model = "a Bradley–Terry model" if findings.scale.is_share else "least squares"
    return [
        f"The systems were also ranked jointly by {model}, with figures that sum to zero and intervals "
        "from the same clustering."
    ] * bool(findings.rankings)


def ranking_notes(ranking: Ranking) -> list[str]:
    """Why some systems have no figure."""
    if not ranking.systems:
        return ["The answers so far are too few or too one-sided to place any two systems on one scale."]
    reasons = [
        (ranking.above, "No finite figure for {}, which never lost to a ranked system or tied with one."),
        (ranking.below, "No finite figure for {}, which never beat a ranked system or tied with one."),
        (ranking.unlinked, "No figure for {}, which the answers do not link to the ranked systems."),
    ]
    return [reason.format(listed(names)) for names, reason in reasons if names]


def _table(findings: Findings, measure: Measure, ranking: Ranking) -> Table:
    def unranked(names: list[str], detail: str) -> list[list[Cell]]:
        return [[Cell(name), Cell(ABSENT.text, detail), ABSENT, ABSENT, ABSENT] for name in names]

    rows = [
        [
            Cell(name),
            estimate_cell(system.estimate, -math.inf, math.inf),
            *(Cell(f"{count:,}") for count in (system.raters, system.items, system.n)),
        ]
        for name, system in ranking.systems.items()
    ]
    figure = "Strength" if ranking.is_bradley_terry else "Score"
    return Table(
        title=f"Joint ranking on {measure.name}",
        caption=f"{ranking_unit(findings)}, from all pairs at once. The average system is at 0, and higher "
        "is better. The 95% intervals are unadjusted; whether two systems differ is told by their pair.",
        columns=["System", figure, "Raters", "Items", "Ratings"],
        rows=[
            *unranked(ranking.above, "above the rest"),
            *rows,
            *unranked(ranking.below, "below the rest"),
            *unranked(ranking.unlinked, ""),
        ],
        notes=[*ranking_notes(ranking), *caveats(system.estimate for system in ranking.systems.values())],
        hints={figure: "↑ higher is better"},
    )
