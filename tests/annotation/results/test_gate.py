import json

import pytest
from scipy import stats

from autometrics.errors import InputError
from tests.annotation.results.files import MISSING, run, write_analysis, write_emotions, write_scores
from tests.conftest import ROOT

OLD = [5, 10, 0, 20, 5, 10]
NEW = [6, 10, 2, 23, 5, 10]  # 1 worse, from -0.33 to 2.33


def gate(words, sources="s.json"):
    result = run(f"compare {sources} --new new --against old --json {words}")
    verdict = json.loads(result.stdout)
    assert result.exit_code == {"pass": 0, "fail": 1, "inconclusive": 3}[verdict["verdict"]]
    return verdict


def ends(check):
    return check["estimate"], check["low"], check["high"]


def test_a_check_is_the_paired_interval_of_new_less_old_with_the_worst_items(tmp_path):
    write_scores(tmp_path / "s.json", {"": {"old": OLD, "new": NEW}})
    [check] = gate("--margin WER=2.5")["checks"]
    assert ends(check) == pytest.approx((1, *stats.ttest_rel(NEW, OLD).confidence_interval()))
    assert (check["set"], check["metric"], check["margin"], check["verdict"]) == ("", "wer", 2.5, "pass")
    assert [(each["item"], each["difference"]) for each in check["worst_items"]] == [
        ("3", 3),
        ("2", 2),
        ("0", 1),
    ]
    printed = run("compare s.json --new new --against old --margin wer=2.5").stdout
    assert all(text in printed for text in ("−0.33 to 2.33", "Text 3", "Pass:"))


@pytest.mark.parametrize(
    ("metric", "new", "margin", "verdict"),
    [
        ("wer", NEW, 2.3, "inconclusive"),
        ("wer", [value + 5 for value in NEW], 4.6, "fail"),
        ("ss", NEW, 0.4, "pass"),
        ("ss", NEW, 0.3, "inconclusive"),
        ("ss", [value - 5 for value in NEW], 2.6, "fail"),
        ("wer", [*OLD[:-1], MISSING], 9, "inconclusive"),
        ("wer", [*OLD[:-1], None], 9, "inconclusive"),
        ("wer", [None] * 6, 9, "inconclusive"),
        ("wer", [50, 60, 50, 70, 50, MISSING], 9, "fail"),
        ("wer", [(value - 1, value + 1) for value in NEW], 2.4, "pass"),
    ],
)
def test_the_verdict_follows_the_whole_interval_in_the_metrics_direction(
    tmp_path, metric, new, margin, verdict
):
    write_scores(tmp_path / "s.json", {"": {"old": OLD, "new": new}}, metric=metric)
    assert gate(f"--margin {metric}={margin}")["verdict"] == verdict


@pytest.mark.parametrize(
    ("items", "gap", "verdict"),
    [(20, 0, "pass"), (20, 1, "fail"), (19, 0, "inconclusive"), (19, 1, "inconclusive")],
)
def test_equal_differences_are_an_interval_only_on_twenty_items(tmp_path, items, gap, verdict):
    write_scores(tmp_path / "s.json", {"": {"old": range(items), "new": range(gap, gap + items)}})
    assert gate("--margin wer=0.5")["verdict"] == verdict


def test_each_set_is_checked_alone_and_one_failure_fails_the_gate(tmp_path):
    worse = [value + 9 for value in OLD * 4]
    sets = {
        "en": {"old": OLD * 4, "new": OLD * 4},
        "hard": {"old": OLD * 4, "new": worse},
        "zh": {"old": OLD},
        "x": {"z": OLD},
    }
    write_scores(tmp_path / "s.json", sets)
    whole = gate("--margin wer=1")
    assert whole["verdict"] == "fail"
    assert [(each["set"], each["verdict"], *ends(each)) for each in whole["checks"]] == [
        ("en", "pass", 0, 0, 0),
        ("hard", "fail", 9, 9, 9),
        ("zh", "inconclusive", None, None, None),
    ]
    assert gate("--margin hard/wer=10 --margin wer=1 --set en --set hard")["verdict"] == "pass"


def test_a_new_system_from_a_smaller_batch_cannot_pass(tmp_path):
    write_scores(tmp_path / "old.json", {"": {"old": OLD}})
    write_scores(tmp_path / "all.json", {"": {"new": NEW}})
    write_scores(tmp_path / "few.json", {"": {"new": NEW[:4]}})
    assert gate("--margin wer=9", "old.json all.json")["verdict"] == "pass"
    [check] = gate("--margin wer=9", "old.json few.json")["checks"]
    assert (check["verdict"], check["items"], check["absent"]) == ("inconclusive", 4, 2)


def test_a_yes_or_no_rate_is_not_certain_from_a_few_items_that_agree(tmp_path):
    for metric, high in (("stutters", 100 * 3.841459 / 23.841459), ("wer", 0)):
        write_scores(tmp_path / "s.json", {"": {"old": [0, 100] * 10, "new": [0, 100] * 10}}, metric=metric)
        assert gate(f"--margin {metric}=1")["checks"][0]["high"] == pytest.approx(high)


def test_a_suites_accuracy_has_a_score_interval_and_a_margin_that_is_a_fraction(tmp_path):
    for system in ("old", "new"):
        write_emotions(tmp_path, system, range(15))
    [check] = gate("--margin emotion=20%", "old.json new.json")["checks"]
    assert (check["margin"], check["verdict"], check["low"]) == (
        0.2,
        "pass",
        pytest.approx(-0.161125, abs=1e-6),
    )
    with pytest.raises(InputError, match="Did you mean 2%"):
        gate("--margin accuracy=2", "old.json new.json")


def test_a_listening_test_is_a_metric_with_its_clustered_interval(tmp_path):
    write_analysis(tmp_path / "mos.json")
    result = run("compare mos.json --new B --against A --margin mos=0.02 --json")
    [check] = json.loads(result.stdout)["checks"]
    assert ends(check) == pytest.approx((-1.037879, -2.043456, -0.032302), abs=1e-5)
    assert result.exit_code == 1


def test_ratings_from_two_tests_are_never_compared(tmp_path):
    write_analysis(tmp_path / "a.json", {"old": ["54", "43"]})
    write_analysis(tmp_path / "b.json", {"new": ["55", "43"]})
    with pytest.raises(InputError, match="one listening test"):
        gate("--margin mos=1", "a.json b.json")


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"model": "turbo"}, "recipes: model is turbo in b.json and whisper in a.json"),
        ({"text": "Other"}, "no wer results on the same items"),
    ],
)
def test_files_that_cannot_be_paired_are_refused(tmp_path, other, cause):
    write_scores(tmp_path / "a.json", {"": {"old": OLD}})
    write_scores(tmp_path / "b.json", {"": {"new": NEW}}, **other)
    with pytest.raises(InputError, match=cause):
        gate("--margin wer=1", "a.json b.json")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("s.json d.json --margin duration=1", "no direction"),
        ("s.json --margin ss=1", "There are for: wer"),
        ("s.json --margin wer", "METRIC=AMOUNT"),
        ("s.json --margin wer=-1", "0 or more"),
        ("s.json --margin wer=nan", "0 or more"),
        ("s.json --margin wer=1 --margin wer=2", "two margins"),
        ("s.json --margin wer=1 --set zh", "no test set 'zh'"),
        ("s.json --margin wer=1 --new nwe", "The systems are: old, new"),
        ("s.json --margin wer=1 --new old", "with itself"),
        ("s.json other.json --margin wer=1", "different WER figures for 'new'"),
        ("s.jsn/ --margin wer=1", "no file of results"),
        ("cut.json --margin wer=1", "cut.json, line 1"),
        ("list.json --margin wer=1", "holds no results"),
        ("nan.json --margin wer=1", "NaN is no figure"),
    ],
)
def test_bad_input_names_its_cause(tmp_path, words, cause):
    write_scores(tmp_path / "s.json", {"": {"old": OLD, "new": NEW}})
    write_scores(tmp_path / "other.json", {"": {"new": OLD}})
    write_scores(tmp_path / "d.json", {"": {"old": OLD, "new": NEW}}, metric="duration")
    whole = (tmp_path / "s.json").read_text()
    for name, text in {"cut": whole[:99], "list": "[]", "nan": whole.replace(": 23", ": NaN")}.items():
        (tmp_path / f"{name}.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        run(f"compare --new new --against old {words}")


def test_files_need_no_database(earwitness, tmp_path):
    write_scores(tmp_path / "s.json", {"": {"old": OLD, "new": NEW}})
    (tmp_path / "s.json").write_text((tmp_path / "s.json").read_text(), encoding="utf-16")
    environment = {"PYTHONPATH": str(ROOT)}
    words = ["s.json", "--new", "new", "--against", "old", "--margin", "wer=1"]
    assert earwitness("compare", *words, **environment).returncode == 3
    assert earwitness("table", "s.json", "--out", "t.tex", **environment).returncode == 0
    assert not list(tmp_path.rglob("*.sqlite*"))
