from dataclasses import replace
from xml.etree import ElementTree

from annotation.results.findings import Findings
from annotation.results.observations import Measure, Scale
from annotation.results.report import Report
from annotation.stats.table import RaterCounts, RatingTable
from tests.reports import answers_to_one_question, exported

# Rows are raters and columns are items. The means, 3.58 ± 1.15 and 2.55 ± 1.01, differ at p = 0.047.
GRIDS = (["5443", "443.", "32..", "5.42"], ["3422", "322.", "22..", "4.2."])


def file_document(names=("A", "B"), grids=GRIDS, **about):
    """Ratings from elsewhere, in which the systems take turns at the two grids."""
    table = RatingTable.from_rows(
        (rater, name, item, float(score))
        for place, name in enumerate(names)
        for rater, scores in enumerate(grids[place % 2])
        for item, score in enumerate(scores)
        if score != "."
    )
    scale, answers = Scale("mos", "MOS", 1, 5), answers_to_one_question(table, "score")
    findings = replace(
        Findings("A file", scale, [Measure(key="score", label="Score")], RaterCounts(4), answers), **about
    )
    return Report("A file", "file", {"": findings}, simulated=findings.simulated)


def exported_text(document, name):
    return exported(document, name).decode()


def chart_words(document, name):
    picture = ElementTree.fromstring(exported(document, f"{name}.svg"))
    return [text for text in picture.itertext() if text.strip()]
