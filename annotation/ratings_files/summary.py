"""The JSON of `earwitness analyze`."""

import json
from typing import Any

from annotation.ratings_files.reading import Analyzed
from annotation.reports.figures.findings_summary import analysis_as_dict, decision_figures, findings_as_dict


def analyzed_as_json(analyzed: Analyzed) -> str:
    return json.dumps(analyzed_as_dict(analyzed)) + "\n"


def analyzed_as_dict(analyzed: Analyzed) -> dict[str, Any]:
    """The headline's figures come first; `test` is what a study's summary has under that key."""
    findings, grades = analyzed.findings, analyzed.difference_grades
    return {
        **analysis_as_dict(findings.headline.kept),
        **({"difference_grades": analysis_as_dict(grades)["systems"]} if grades else {}),
        **decision_figures(findings),
        "flagged_raters": [name for name, each in findings.rater_agreement.items() if each.flagged],
        "blank_scores": analyzed.blank_scores,
        "simulated": findings.about.simulated,
        "provisional": bool(findings.about.provisional),
        "read_as": analyzed.read_as,
        "notes": analyzed.notes,
        "warnings": analyzed.warnings,
        "test": findings_as_dict(findings),
    }
