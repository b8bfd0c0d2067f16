from xml.etree import ElementTree

import pytest

from annotation.results.benchmark import Benchmark
from annotation.results.charts.drawing import draw
from annotation.results.charts.metrics import category_chart
from annotation.results.writers import write
from autometrics.errors import InputError
from autometrics.samples import Failure, Measurement
from autometrics.suites import find_suite
from autometrics.suites.data import BenchItem
from tests.annotation.results.files import run
from tests.autometrics.suites.by_rule import result_of

_SUITE = find_suite("instructions")
_ITEMS = [
    BenchItem(key=str(n), language="en", groups={"category": "<b>" if n % 2 else "rain"}) for n in range(20)
]


def _result(outcome):
    return result_of(_SUITE, _ITEMS, {item.key: outcome for item in _ITEMS[1:]})


def _drawn(results, suffix):
    return draw(category_chart(_SUITE, results, []), suffix)


def test_the_chart_shows_each_system_with_its_intervals_and_gaps():
    results = {"A & co": _result(Measurement(1)), "B": _result(Failure("No verdict."))}
    texts = set(ElementTree.fromstring(_drawn(results, "svg")).itertext())
    assert {"A & co", "B", "<b> (n = 10)", "100.00% [72.25%, 100.00%]", "no figure, 10 failed"} <= texts
    assert "90.00% [59.58%, 98.21%], 1 missing" in texts


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_the_chart_is_saved_as_a_picture(suffix, start):
    assert _drawn({"A": _result(Measurement(1))}, suffix).startswith(start)


def test_another_format_is_refused(tmp_path):
    (table := tmp_path / "set.csv").write_text("id,instruction,answer,model_output\na,Name it.,dog,A dog.\n")
    with pytest.raises(InputError, match=r"chart\.gif"):
        run(f"bench score instructions {table} --chart {tmp_path}/chart.gif")


def test_no_results_give_an_error_and_not_an_empty_chart():
    with pytest.raises(InputError, match="nothing to show"):
        write(Benchmark(_SUITE, []), "svg")


def test_the_command_draws_it_with_no_database(earwitness, tmp_path):
    table, chart = tmp_path / "set.csv", tmp_path / "chart.svg"
    table.write_text("id,instruction,answer,category,model_output\na,Name it.,dog,animals,A dog.\n")
    done = earwitness("bench", "score", "instructions", table, "--chart", chart)
    assert done.returncode == 0, done.stderr
    assert "animals (n = 1)" in chart.read_text()
