"""Every figure of a report, unrounded, whether it is a study's or a file's."""

import json

from annotation.records import csv_pieces
from annotation.reports.figures import summary
from annotation.reports.figures.findings_summary import findings_as_dict, findings_records, summary_columns
from annotation.reports.wording.document import Document


def figures_csv(document: Document) -> str:
    if document.report:
        return summary.summary_csv(document.report)
    records = list(findings_records(document.findings)) if document.findings else []
    columns = summary_columns(records, in_sets=bool(document.findings and document.findings.about.test_set))
    return document.own_figures("csv") or "".join(csv_pieces(columns, records))


def figures_json(document: Document) -> str:
    if document.report:
        return summary.summary_json(document.report)
    test = findings_as_dict(document.findings) if document.findings else None
    figures = {"study": document.title, "simulated": document.simulated, "test": test, "metrics": []}
    return (
        document.own_figures("json")
        or json.dumps(figures, ensure_ascii=False, indent=2, allow_nan=False) + "\n"
    )
