import json
from types import SimpleNamespace

from annotation.results.suite_run import RunResult
from autometrics.options import Options
from autometrics.suites import read_suite
from autometrics.suites.data import Dataset
from autometrics.suites.scoring import ScoredRun


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def write_rows(path, rows):
    return write(path, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))


def result_of(suite, items, outcomes):
    return RunResult(ScoredRun(suite, Dataset(items), "Ours", {}, outcomes))


def score(key, path, responses, **options):
    suite, dataset = read_suite(key, path)
    answered = [item for item in dataset.items if item.key in responses]
    toolkit = SimpleNamespace(options=Options(**options))
    grades = suite.grade(answered, [responses[item.key] for item in answered], toolkit)
    outcomes = {item.key: grade for item, grade in zip(answered, grades, strict=True)}
    return result_of(suite, dataset.items, outcomes).as_dict()
