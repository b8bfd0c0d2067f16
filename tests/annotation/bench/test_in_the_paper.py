import json
import statistics

import pytest

from annotation.reports.current import source_of
from annotation.results.joining import results_of
from annotation.results.paper_layout import Choices, lay_out_paper
from annotation.results.sources import from_json
from annotation.results.suite_run import RunResult
from autometrics.samples import Measurement
from autometrics.suites import find_suite
from autometrics.suites.data import BenchItem, Dataset
from autometrics.suites.scoring import ScoredRun
from tests.annotation.bench.runs import two_models
from tests.annotation.results.files import gate_of


@pytest.mark.django_db
def test_a_benchmark_study_gives_the_table_and_the_gate(llm, tmp_path):
    study = two_models(tmp_path)
    for _ in ("computed", "remembered"):
        results = results_of(source_of(study))
        table = lay_out_paper(results, Choices()).shown
        assert table.full_headings == ["System", "Question answering: Score ↑"]
        assert table.rows[0][1].strong
        assert [row[1].text.endswith("†") for row in table.rows] == [False, True]
        [check] = gate_of(results, "poor", "good", ["qa=20"]).checks
        assert (check.verdict, check.absent, check.pair.shared_items) == ("inconclusive", 2, 5)


@pytest.mark.parametrize("as_released", [False, True])
def test_the_gate_weighs_stepevals_tasks_equally(as_released):
    credits = {"old": {"age": [1, 1], "pitch": [1] * 6}, "new": {"age": [0, 0.5], "pitch": [1] * 6}}
    sources = []
    for system, tasks in credits.items():
        scored = {f"{task}/{n}": (task, value) for task in tasks for n, value in enumerate(tasks[task])}
        items = [
            BenchItem(key=key, language="zh", facts={"task": task}, groups={"category": task})
            for key, (task, _) in scored.items()
        ]
        outcomes = {key: Measurement(value) for key, (_, value) in scored.items()}
        written = RunResult(
            ScoredRun(find_suite("paralinguistic"), Dataset(items), system, {}, outcomes)
        ).as_dict()
        for row in written["items"] if as_released else ():
            del row["groups"], row["language"], row["reference"]
        sources.append(from_json(json.dumps(written), system))
    [check] = gate_of(results_of(*sources), "new", "old", ["paralinguistic=0.1"]).checks
    assert check.figures[0] == pytest.approx(statistics.fmean([0.25 - 1, 0]))
