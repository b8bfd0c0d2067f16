import pytest
from django.urls import reverse

from annotation.pages.downloads import BENCHMARK_FILES
from annotation.reports.scores import benchmark_of
from autometrics.cache import Cache
from autometrics.options import Options
from autometrics.samples import Sample
from autometrics.suites import read_suite
from autometrics.suites.responses import Response, Responses
from autometrics.suites.scoring import ScoredRun, SuiteMetric
from autometrics.toolkit import Toolkit
from evalsite.cli.bench.running import score_run
from tests.annotation.bench.runs import add, scored_by_command, write_lines

pytestmark = pytest.mark.django_db

DIRECTION = {"source_language": "de", "target_language": "en"}


def assert_every_page_opens(client, study):
    pages = [reverse(name, args=[study.slug]) for name in ("bench_report", "listen")]
    pages.append(reverse("item", args=[study.slug, study.items.first().pk]))
    pages += [reverse("bench_file", args=[study.slug, name]) for name in BENCHMARK_FILES]
    assert {page: client.get(page).status_code for page in pages} == dict.fromkeys(pages, 200)


@pytest.mark.parametrize(
    ("suite", "labels", "columns", "expected"),
    [
        ("emotion", ["happy", "sad"], {}, 0.5),
        ("events", ["dog", "rain"], {}, 0.5),
        ("instructions", ["dog", "cat"], {"question": "Name the animal."}, 0.5),
        ("translation", ["Good night.", "Thank you."], {"question": "Danke.", **DIRECTION}, 23 / 4),
    ],
)
def test_a_study_scores_a_suite_as_the_command_does(admin_client, tmp_path, suite, labels, columns, expected):
    # Two right, one wrong and one missing.
    items = [{"id": n, "audio": f"{n}.wav", "reference": labels[n % 2], **columns} for n in range(4)]
    answers = [{"id": n, "response": labels[place]} for n, place in enumerate([0, 1, 1])]
    data, responses = write_lines(tmp_path / "set.jsonl", items), write_lines(tmp_path / "a.jsonl", answers)
    study = add("Suite", "a", suite=suite, data=data, responses=responses).study
    add(study, "b", responses=write_lines(tmp_path / "b.jsonl", answers[:1]))
    result = benchmark_of(study).runs["a"]
    assert (result.overall.value, result.overall.missing) == (expected, 1)
    assert scored_by_command(suite, data, responses).items() <= result.as_dict().items()
    assert_every_page_opens(admin_client, study)


@pytest.mark.realdata
def test_a_study_gives_mmaus_published_accuracy(admin_client, real_data):
    study = add("MMAU", "a", suite="mmau", data=real_data / "mmau" / "run-with-predictions.json").study
    assert benchmark_of(study).runs["a"].overall.value == pytest.approx(0.574)
    assert_every_page_opens(admin_client, study)


def test_a_rubric_may_hold_an_items_category(llm, tmp_path):
    rubric = 'name = "own"\nversion = 1\nscale = [1, 10]\ninstructions = "The topic is {category}."'
    item = {"id": "a", "question": "Capital of France?", "reference": "Paris", "category": "maps"}
    suite, dataset = read_suite("qa", write_lines(tmp_path / "set.jsonl", [item]))
    options = Options(judge_rubric=rubric)
    score_run(ScoredRun(suite, dataset, "a"), Responses({"a": Response("Paris")}), options)
    sample = Sample(language="en", reference="Paris", reply="Paris", tags=("category=cities",))
    SuiteMetric(suite, spoken=False).measure_all([sample], Toolkit(Cache(), options))
    told = [request.body["messages"][0]["content"].partition("\n")[0] for request in llm.requests]
    assert told == ["The topic is maps.", "The topic is cities."]
