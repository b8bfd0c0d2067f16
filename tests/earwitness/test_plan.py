import json
import random

import pytest

import earwitness
from evalsite.cli.analyze import plan as command


def planned(systems=2, difference=0.25, items=1000, **more):
    return earwitness.plan(systems, difference, items, **more).to_dict()


def test_the_typical_plan_is_the_size_that_simulation_gives(capsys):
    plan = planned()
    assert plan["items_per_rater"] == 12 and plan["looks"][0]["raters"] == 15
    assert plan["looks"][-1]["raters"] == pytest.approx(44, abs=1)
    assert plan["minutes"]["full_design"] == pytest.approx(881, abs=1)
    expected = [plan["minutes"][f"expected{case}"] for case in ("_if_equal", "", "_if_twice")]
    assert expected == pytest.approx([363, 292, 163], rel=0.03)
    command(2, 0.25, 1000, as_json=True)
    assert json.loads(capsys.readouterr().out) == plan
    command(2, 0.25, 1000, hourly_rate=12)
    assert "176.2" in capsys.readouterr().out


def test_a_baseline_divides_the_error_among_fewer_comparisons():
    plans = [planned(4), planned(4, against_baseline=True)]
    for plan, comparisons in zip(plans, (6, 3), strict=True):
        first, *_, last = plan["looks"]
        assert first["level"] == pytest.approx(0.05 / comparisons * (first["raters"] / last["raters"]) ** 2)
    assert plans[1]["minutes"]["most"] < plans[0]["minutes"]["most"]


def test_a_small_pool_or_budget_says_what_can_be_found():
    few = planned(items=30)
    assert few["difference"] > 0.35 and "cannot find 0.25" in few["notes"][0]
    assert "More items would help" in few["notes"][1]
    poor = planned(hourly_rate=12, budget=40)
    assert poor["difference"] > 0.25 and poor["cost"]["most"] <= 40 and "buys 200 minutes" in poor["notes"][0]


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"systems": 1}, "from 2 to"),
        ({"systems": 10**9}, "from 2 to"),
        ({"difference": 0}, "over 0"),
        ({"difference": float("nan")}, "over 0"),
        ({"difference": 0.6, "kind": "preference"}, "at most 0.5"),
        ({"items": 0}, "at least 2 items"),
        ({"budget": 5}, "hourly rate"),
        ({"budget": 1, "hourly_rate": 12}, "Raise the budget"),
        ({"systems": 100}, "do not fit"),
        ({"kind": "no-such-kind"}, "Choose one of"),
    ],
)
def test_an_impossible_question_is_refused_with_its_cause(asked, message):
    with pytest.raises(earwitness.Error, match=message):
        planned(**asked)


def ratings_file(tmp_path, gaps, systems=("new", "old")):
    """Raters' names sort against their order in the file."""
    noise = random.Random(1)
    rows = [
        f"r{999 - n},{system},s{n}-{item},{min(5, 2 + gap * (system == 'new') + noise.randint(0, 1))}"
        for n, gap in enumerate(gaps)
        for item in range(6)
        for system in systems
    ]
    (tmp_path / "r.csv").write_text("\n".join(["rater,system,item,score", *rows]))
    return tmp_path / "r.csv"


def test_analyze_takes_raters_as_they_first_appear_and_gives_no_p(tmp_path):
    earwitness.plan(2, 0.25, 1000, out=tmp_path / "plan.json")
    found = earwitness.analyze(ratings_file(tmp_path, [1] * 15 + [-1] * 20), plan=tmp_path / "plan.json")
    figures = found.to_dict()
    (comparison,) = figures["decision"]["comparisons"]
    assert (figures["decision"]["look"], figures["decision"]["stop"]) == (1, True)
    assert [comparison[key] for key in ("a", "b", "verdict")] == ["new", "old", "better"]
    assert 0.6 < comparison["low"] < 1 < comparison["high"]
    (pair,) = figures["differences"]
    assert (pair["a"], pair["low"], pair["p"], pair["p_holm"]) == ("new", comparison["low"], None, None)
    assert "better" in repr(found)


def test_before_the_first_look_there_is_no_verdict(tmp_path):
    figures = earwitness.analyze(
        ratings_file(tmp_path, [2] * 14), plan=earwitness.plan(2, 0.25, 1000)
    ).to_dict()
    assert (figures["decision"]["look"], figures["decision"]["stop"], figures["provisional"]) == (
        0,
        False,
        True,
    )
    assert figures["differences"][0]["low"] is None and not figures["differences"][0]["reliable"]


def test_a_plan_must_fit_the_ratings(tmp_path):
    file = ratings_file(tmp_path, [1] * 15, systems=("new", "old", "other"))
    with pytest.raises(earwitness.Error, match="for 2 systems, and the ratings have 3"):
        earwitness.analyze(file, plan=earwitness.plan(2, 0.25, 1000))
    plan = earwitness.plan(3, 0.25, 1000, against_baseline=True)
    with pytest.raises(earwitness.Error, match="--baseline"):
        earwitness.analyze(file, plan=plan)
    comparisons = earwitness.analyze(file, plan=plan, baseline="new").to_dict()["decision"]["comparisons"]
    assert [(each["a"], each["verdict"]) for each in comparisons] == [("old", "worse"), ("other", "worse")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "not JSON"),
        ("[]", r"cannot hold \[\]. It must hold names"),
        ('{"looks": [{"raters": 20, "level": 0.01}, {"raters": 15, "level": 0.04}]}', "look 2 needs"),
        ('{"looks": [{"raters": 20, "level": 5}]}', "'level' between"),
        ('{"looks": [{"raters": 20, "level": 0.05}]}', "no 'difference'"),
    ],
)
def test_a_damaged_plan_is_refused(tmp_path, text, message):
    (tmp_path / "plan.json").write_text(text)
    with pytest.raises(earwitness.Error, match=message):
        earwitness.analyze(ratings_file(tmp_path, [1]), plan=tmp_path / "plan.json")
