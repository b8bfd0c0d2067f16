"""The JSON of `earwitness analyze`."""

import json

from annotation.outside.reading import Analyzed
from annotation.reports.figures.findings_summary import analysis_as_dict, findings_as_dict

__all__ = ["analyzed_as_json"]


def analyzed_as_json(analyzed: Analyzed) -> str:
    """The headline's figures come first; `test` is what a study's summary has under that key."""
    findings = analyzed.findings
    figures = {
        **analysis_as_dict(findings.headline.kept),
        "flagged_raters": [name for name, each in findings.rater_agreement.items() if each.flagged],
        "blank_scores": analyzed.blank_scores,
        "simulated": findings.about.simulated,
        "provisional": bool(findings.about.provisional),
        "notes": analyzed.notes,
        "warnings": analyzed.warnings,
        "test": findings_as_dict(findings),
    }
    return json.dumps(figures) + "\n"
