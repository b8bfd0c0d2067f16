import subprocess
import sys

SCRIPT = """
import json
from annotation.reports.formats.console import print_parts
from annotation.reports.figures.description import Asked, Description, RaterCounts, Scale
from annotation.reports.figures.findings import build_findings
from annotation.reports.figures.findings_summary import findings_as_dict
from annotation.reports.wording.sections import findings_text
from annotation.stats.answers import Answers
from annotation.stats.table import RatingTable

table = RatingTable.from_rows([("ann", "x", "one", 5), ("bo", "x", "one", 4), ("bo", "y", "two", 2)])
about = Description("A file", Scale("mos", "MOS", 1, 7), [Asked("score", "Score")], RaterCounts(2))
findings = build_findings(Answers.to_one_question(table, "score"), about)
print_parts(findings_text(findings))
ratings = findings.headline.kept_ratings
print(ratings.rater_names, ratings.item_names, json.dumps(findings_as_dict(findings)))
"""


def test_findings_are_built_and_printed_without_a_database_or_settings():
    result = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True)
    for expected in ("1–7 scale", "4.50", '"mean": 4.5', "('ann', 'bo') ('one', 'two')"):
        assert expected in result.stdout
