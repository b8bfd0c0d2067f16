import subprocess
import sys

SCRIPT = """
import json
import numpy as np
from annotation.results.writers.text import print_parts
from annotation.results.findings import Findings
from annotation.stats.table import RaterCounts
from annotation.results.observations import Measure, Scale
from annotation.results.figures import findings_as_dict
from annotation.results.report import Report
from annotation.stats.table import Answers
from annotation.stats.table import RatingTable

table = RatingTable.from_rows([("ann", "x", "one", 5), ("bo", "x", "one", 4), ("bo", "y", "two", 2)])
answers = Answers(table, ["score"], np.zeros(3, np.int64), np.arange(3), np.ones(3, np.bool_))
questions = [Measure(key="score", label="Score")]
findings = Findings("A file", Scale("mos", "MOS", 1, 7), questions, RaterCounts(2), answers)
print_parts(Report("A file", "file", {"": findings}).in_reading_order())
ratings = findings.headline.ratings
print(ratings.rater_names, ratings.item_names, json.dumps(findings_as_dict(findings)))
"""


def test_findings_are_built_and_printed_without_a_database_or_settings():
    result = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True)
    for expected in ("1–7 scale", "4.50", '"mean": 4.5', "('ann', 'bo') ('one', 'two')"):
        assert expected in result.stdout
