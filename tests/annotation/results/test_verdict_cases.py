"""Inputs that once gave a wrong verdict with confidence."""

import json
import random
from pathlib import Path

import pytest

from autometrics.errors import InputError
from tests.annotation.results.files import MISSING, run, write_scores


def analyzed(rows, header="rater,system,item,score", words=""):
    Path("r.csv").write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    run(f"analyze r.csv --scale 1-5 --json --out a.json {words}")
    return json.loads(Path("a.json").read_text())


def pairs_of(test):
    return test["measures"][test["headline"]]["differences"]


def gate(words):
    result = run(f"compare {words} --json")
    return result.exit_code, json.loads(result.stdout)["checks"][0]


def kinds_that_block(check):
    return {each["kind"] for each in check["caveats"] if each["blocks"]}


def only_easy_items_for_the_worse():
    dice = random.Random(1)
    return [
        (rater, system, item, (5 if item < 10 else 3) - (system == "worse") - dice.randint(0, 1))
        for rater in range(8)
        for system, items in (("better", 30), ("worse", 10))
        for item in range(items)
    ]


def test_a_system_gains_nothing_by_lacking_the_hard_items():
    [pair] = pairs_of(analyzed(only_easy_items_for_the_worse())["test"])
    assert (pair["a"], pair["items"], pair["of_items"], pair["reliable"]) == ("better", 10, 30, True)
    assert gate("a.json --new worse --against better --margin mos=0.1")[0] == 1


def test_a_comparison_on_all_items_is_given_on_request_and_never_passes():
    [pair] = pairs_of(analyzed(only_easy_items_for_the_worse(), words="--all-items")["test"])
    assert pair["a"] == "worse"
    assert gate("a.json --new worse --against better --margin mos=0.1")[0] == 3


@pytest.mark.parametrize("ours", [4, 1])
def test_with_no_interval_there_is_no_pass_and_no_fail(ours):
    analyzed(
        [(rater, system, "u1", score) for rater in "ab" for system, score in (("ours", ours), ("base", 4))]
    )
    status, check = gate("a.json --new ours --against base --margin mos=0.01")
    assert (status, check["low"], kinds_that_block(check)) == (3, None, {"no_interval"})


def test_a_baseline_that_lacks_most_items_allows_no_pass_unless_asked(tmp_path):
    write_scores(tmp_path / "old.json", {"": {"shipped": [1, 2, 3]}})
    write_scores(tmp_path / "new.json", {"": {"candidate": [1, 2.1, 3, *[80] * 17]}})
    words = "new.json old.json --new candidate --against shipped --margin wer=1"
    status, check = gate(words)
    assert (status, check["items"], check["of_items"]) == (3, 3, 20)
    assert gate(f"{words} --shared-items")[0] == 0


def test_bold_goes_by_the_pairs_and_not_by_the_best_mean(tmp_path):
    easy = [number % 3 / 10 for number in range(18)]
    systems = {
        "good": [*easy, 50, 50],
        "middling": [*(value + 1 + value for value in easy), 51, 52],
        "crashy": [*(value + 4 - value / 2 for value in easy), MISSING, MISSING],
    }
    write_scores(tmp_path / "a.json", {"": systems})
    cells = {
        row["system"]: row["cells"]["wer"] for row in json.loads(run("table a.json --json").stdout)["rows"]
    }
    assert min(cells, key=lambda name: cells[name]["value"]) == "crashy"
    assert [name for name, cell in cells.items() if cell["bold"]] == ["good"]


def two_halves(names):
    dice = random.Random(2)
    return [
        (rater, system, f"{name}{item}", 2 + (system == winner) + dice.randint(0, 1), name)
        for name, winner in zip(names, ("ours", "base"), strict=True)
        for rater in range(8)
        for system in ("ours", "base")
        for item in range(8)
    ]


@pytest.mark.parametrize("column", ["set", "test_set"])
def test_test_sets_in_outside_ratings_are_never_pooled(column):
    sets = analyzed(two_halves(["英文", "zh"]), f"rater,system,item,score,{column}")["sets"]
    winners = {
        name: [(pair["a"], pair["reliable"]) for pair in pairs_of(each["test"])]
        for name, each in sets.items()
    }
    assert winners == {"英文": [("ours", True)], "zh": [("base", True)]}


@pytest.mark.parametrize("column", ["study", "round"])
def test_a_column_that_may_split_the_ratings_blocks_a_pass(column):
    rows = [(f"{row[-1]}-{row[0]}", *row[1:]) for row in two_halves(["r1", "r2"])]
    analyzed(rows, f"rater,system,item,score,{column}")
    status, check = gate("a.json --new ours --against base --margin mos=2")
    assert (status, kinds_that_block(check)) == (3, {"several_experiments"})


def test_conditions_with_clips_of_their_own_can_be_told_apart():
    dice = random.Random(3)
    rows = [
        (rater, f"c{system:02}", f"c{system}_{clip}", min(5, max(1, round(quality + dice.gauss(0, 0.6)))))
        for system in range(48)
        for clip in range(4)
        for quality in [1.5 + system / 15 + dice.gauss(0, 0.2)]
        for rater in range(24)
    ]
    reliable = {(pair["a"], pair["b"]) for pair in pairs_of(analyzed(rows)["test"]) if pair["reliable"]}
    assert ("c47", "c00") in reliable
    assert all(int(a[1:]) > int(b[1:]) for a, b in reliable)


def test_two_margins_for_one_measure_are_refused_under_any_of_its_names():
    analyzed(only_easy_items_for_the_worse())
    with pytest.raises(InputError, match="two margins"):
        gate("a.json --new worse --against better --margin mos=0.1 --margin score=2")


def test_compare_exits_2_when_it_cannot_write(earwitness, tmp_path):
    write_scores(tmp_path / "s.json", {"": {"old": [1, 2, 3], "new": [9, 9, 9]}})
    with Path("/dev/full").open("w") as full:
        words = ["compare", "s.json", "--new", "new", "--against", "old", "--margin", "wer=1"]
        assert earwitness(*words, stdout=full).returncode == 2
