import io
import json
import sys

import pytest
from django.urls import reverse
from openpyxl import load_workbook
from typer import Typer
from typer.testing import CliRunner

from annotation.api.tokens import make_token
from annotation.scoring.control import pause_scoring
from evalsite.cli.report import report
from tests.annotation.bench.runs import CITIES, add, two_models, write_answers, write_set

pytestmark = pytest.mark.django_db


@pytest.fixture
def command(monkeypatch):
    monkeypatch.setattr(sys.modules[report.__module__], "start_django", lambda: None)
    app = Typer()
    app.command()(report)
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout


def values(results):
    return {each["system"]: each["value"] for each in results["systems"]}


def test_the_report_command_gives_the_benchmarks_results(command, tmp_path):
    two_models(tmp_path)
    assert "poor: score 5.00" in command("Capitals")
    assert values(json.loads(command("Capitals", "--json"))) == {"good": 10, "poor": 5}
    expected = {
        "a.csv": "system,by,group",
        "my-items.csv": "system,item",
        "a.svg": "<svg",
        "a.txt": "qa suite",
    }
    for name, text in expected.items():
        command("Capitals", "--out", tmp_path / name)
        assert text in (tmp_path / name).read_text()


def test_the_api_gives_the_benchmarks_results(client, admin_user, tmp_path):
    two_models(tmp_path)
    url, headers = (
        "/api/v1/studies/capitals/report/",
        {"Authorization": f"Bearer {make_token(admin_user, 't')}"},
    )
    results = client.get(url, headers=headers).json()
    assert values(results) == {"good": 10, "poor": 5}
    assert results["verdict"][0].startswith("good: score 10.00")
    assert "=Bonn" in client.get(url + "files/items.csv", headers=headers).text
    assert client.get(url + "files/means.svg", headers=headers).status_code == 404


def test_the_workbook_has_numbers_for_figures_and_text_for_names(admin_client, tmp_path):
    study = two_models(tmp_path)
    study.systems.filter(name="poor").update(name="=1+1")
    book = load_workbook(
        io.BytesIO(admin_client.get(reverse("bench_file", args=[study.slug, "results.xlsx"])).content)
    )
    name, score = book.worksheets[1][6][:2]
    assert (name.value, name.data_type, score.value) == ("=1+1", "s", 5)
    assert "qa suite" in str(list(book["About"].values))
    assert ("=1+1", 5) in {(row[0], row[4]) for row in book["Unrounded"].values}


def test_the_web_page_holds_its_chart_and_works_before_anything_is_scored(admin_client, tmp_path):
    answers = write_answers(tmp_path / "a.jsonl", CITIES)
    early = add(
        "Early", "a", score=False, suite="qa", data=write_set(tmp_path / "set"), responses=answers
    ).study
    pause_scoring(early)
    pages = [
        admin_client.get(reverse("bench_file", args=[study.slug, "report.html"])).text
        for study in (early, two_models(tmp_path))
    ]
    assert "a is not scored yet" in pages[0]
    assert ["data:image/svg+xml" in page for page in pages] == [False, True]


def test_a_gap_that_never_varies_is_not_called_a_tie(command, tmp_path):
    good, bad = (write_answers(tmp_path / f"{n}.jsonl", each) for n, each in enumerate([CITIES, ["No."] * 6]))
    add(
        add("Gap", "good", suite="qa", data=write_set(tmp_path / "set"), responses=good).study,
        "bad",
        responses=bad,
    )
    printed = command("Gap")
    assert "It is reliably better than bad." in printed and "the same on every item" in printed


def test_the_methods_and_the_verdict_say_what_the_page_says_is_lacking(admin_client, tmp_path):
    study = two_models(tmp_path)
    lacking = (
        "has 1 missing and 1 failed outputs on 6 items. A missing response counts as the worst answer, "
        "and a failed one is left out."
    )
    assert lacking in admin_client.get(reverse("bench_report", args=[study.slug])).text
    for name in ("methods.txt", "results.json", "tables.md", "report.html"):
        text = admin_client.get(reverse("bench_file", args=[study.slug, name])).text
        assert lacking in text
    study.systems.filter(name="poor").update(retired=True)
    methods = admin_client.get(reverse("bench_file", args=[study.slug, "methods.txt"])).text
    assert "missing" not in methods
