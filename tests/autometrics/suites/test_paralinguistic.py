import json

import pytest

from annotation.results.benchmark import Benchmark
from annotation.results.suite_figures import joint_tables
from annotation.results.suite_run import RunResult
from autometrics.errors import InputError
from autometrics.judge.rubrics import builtin_rubric
from autometrics.samples import Measurement
from autometrics.suites import read_suite
from autometrics.suites.paralinguistic import TASKS
from autometrics.suites.responses import reply_name
from autometrics.suites.scoring import ScoredRun
from tests.autometrics.suites import judged_helpers
from tests.autometrics.suites.by_rule import result_of
from tests.autometrics.suites.judged_helpers import score, write_rows
from tests.mock_llm import completion

judge = judged_helpers.judge


def _write_set(folder, sizes):
    task = {"name": "识别说话人语速", "label": "偏慢", "answer": "说得比较慢。"}
    for name, size in sizes.items():
        (folder / name).mkdir(parents=True)
        records = [{"audio": f"audio/secret{n}.wav", "task": task} for n in range(size)]
        (folder / name / f"{name}.json").write_text(json.dumps(records, indent=2))
    return folder


def test_both_layouts_give_the_same_items(tmp_path):
    _, first = read_suite("paralinguistic", _write_set(tmp_path, {"age": 1, "speed": 1}))
    words = {"task_name": "识别说话人语速", "label": "偏慢", "reference_answer": "说得比较慢。"}
    rows = [
        {"id": 1, "audio_path": f"{task}/audio/secret0.wav", "task_type": task, **words}
        for task in ("age", "speed")
    ]
    write_rows(tmp_path / "metadata.jsonl", rows)
    assert read_suite("paralinguistic", tmp_path)[1].items == first.items
    assert [reply_name(item) for item in first.items] == ["audio/age/secret0.wav", "audio/speed/secret0.wav"]


def test_no_file_name_reaches_the_model_or_the_judge(tmp_path, judge):
    run = score("paralinguistic", _write_set(tmp_path / "set", {"speed": 1}), {"speed/secret0": "correct"})
    prompt, [request] = run.suite.prompt(run.dataset.items[0]), judge.requests
    assert prompt.system
    assert not prompt.text
    assert "secret" not in json.dumps([prompt, request.body])
    assert "语速分五级" in request.body["messages"][0]["content"]


def test_avg_is_the_mean_of_the_columns_with_half_credit_and_with_none(tmp_path, judge):
    replies = {
        "age/secret0": "correct",
        "speed/secret0": "partly correct",
        "speed/secret1": "correct",
        "speed/secret2": "wrong",
    }
    run = score("paralinguistic", _write_set(tmp_path / "set", {"age": 1, "speed": 4}), replies)
    table, partial = joint_tables(run.suite, {"Ours": RunResult(run).extras})
    assert RunResult(run).overall.value == (1 + 1.5 / 4) / 2
    assert [[cell.text for cell in row[:4]] for row in (partial.rows[0], table.rows[0])] == [
        ["Ours (partial credit)", "68.75", "–", "100"],
        ["Ours (strict credit)", "62.50", "–", "100"],
    ]
    assert not any("partial" in row[0].text for row in table.rows)
    assert not any("published" in row[0].text for row in partial.rows)
    assert "not comparable" in table.notes[0]
    assert run.outcomes["speed/secret0"].details["verdict"] == "partly correct"


def test_strict_credit_counts_each_of_the_judges_repeats(tmp_path, judge):
    judge.queue = [completion("correct"), completion("partly correct")]
    run = score(
        "paralinguistic", _write_set(tmp_path / "set", {"age": 1}), {"age/secret0": "三十"}, judge_repeats=2
    )
    assert [
        RunResult(run).as_dict()["stepeval"][credit]["Avg"]["value"] for credit in ("partial", "strict")
    ] == [
        0.75,
        0.5,
    ]


def test_the_table_sets_several_systems_beside_the_published_rows(tmp_path):
    suite, dataset = read_suite("paralinguistic", _write_set(tmp_path, dict.fromkeys(TASKS, 50)))
    half = {item.key: Measurement(n % 2) for n, item in enumerate(dataset.items)}
    by_task = {
        item.key: Measurement(float(item.facts["task"] < "r" or half[item.key].value))
        for item in dataset.items
    }
    results = {name: result_of(suite, dataset.items, each) for name, each in (("A", half), ("B", by_task))}
    table, _ = joint_tables(suite, {name: each.extras for name, each in results.items()})
    assert [row[1].text for row in table.rows if row[0].text.endswith("(published)")] == [
        "43.45",
        "49.64",
        "44.18",
        "36.91",
        "76.55",
        "83.09",
        "80.00",
    ]
    assert table.rows[0][2].ends == ("37", "63")
    assert table.rows[1][0].text == "B (strict credit)"
    assert not any("not comparable" in note for note in table.notes)
    # Five of B's tasks have no spread, so a bootstrap within tasks draws only on the other six.
    overall = results["B"].overall
    assert (overall.high - overall.low) / 2 == pytest.approx(1.96 * (6 * 0.25 / 50) ** 0.5 / 11, rel=0.06)


def test_the_breakdown_names_tasks_as_the_paper_does(tmp_path):
    suite, dataset = read_suite("paralinguistic", _write_set(tmp_path, dict.fromkeys(TASKS, 1)))
    table = Benchmark(suite, [ScoredRun(suite, dataset, "A", {}, {})]).tables["by-category"]
    assert {row[0].text for row in table.rows} == set(TASKS.values())


def test_each_task_has_a_rubric_of_its_own():
    rubrics = [builtin_rubric(f"paralinguistic/{task}") for task in TASKS]
    assert len({rubric.instructions for rubric in rubrics}) == 11
    assert all(rubric.labels == {"correct": 1, "partly correct": 0.5, "wrong": 0} for rubric in rubrics)


def test_a_plain_table_names_its_tasks_by_category(tmp_path):
    row = {"id": "a", "audio": "a.wav", "reference": "男", "category": "Timbre"}
    assert (
        read_suite("paralinguistic", write_rows(tmp_path / "set.jsonl", [row]))[1].items[0].facts["task"]
        == "voice_tone"
    )
    with pytest.raises(InputError, match="'accent' is not a task"):
        read_suite("paralinguistic", write_rows(tmp_path / "set.jsonl", [{**row, "category": "accent"}]))
