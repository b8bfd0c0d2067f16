import pytest

from annotation.models import Item, Output, Score, System
from annotation.reports.current import source_of
from annotation.reports.scores import score_observations
from annotation.results.joining import results_of
from annotation.scoring.worker import score_study
from tests.factories import make_study
from tests.reports import metric_results


def wer_results(study):
    return [result for result in metric_results(study) if result.key == "wer"]


def test_every_item_of_every_system_is_scored_missing_failed_or_pending(study, recogniser):
    Output.objects.filter(system__name="beta", item__key="utt1").delete()
    Output.objects.filter(system__name="beta", item__key="utt2").update(audio=None)
    score_study(study.pk)
    late = System.objects.create(study=study, name="late")
    Output.objects.create(system=late, item=study.items.first())
    [wer] = wer_results(study)
    summaries = [wer.systems[system.pk] for system in study.systems.all()]
    counts = [(summary.n, summary.missing, summary.failed, summary.pending) for summary in summaries]
    assert counts == [(3, 0, 0, 0), (1, 1, 1, 0), (0, 2, 0, 1)]
    assert [summary.mean for summary in summaries] == [pytest.approx(200 / 9), 0, None]


def test_results_can_be_limited_to_some_items(study, recogniser):
    score_study(study.pk)
    [wer] = [each.on(["utt1"]) for each in results_of(source_of(study)).scored if each.is_called("wer")]
    assert wer.values == {name: {"utt1": pytest.approx(100 / 3)} for name in ("alpha", "beta")}
    assert (wer.estimates["alpha"].n, wer.estimates["alpha"].missing) == (1, 0)


def test_each_language_has_a_result_of_its_own(study, recogniser):
    Item.objects.filter(key="utt2").update(language="zh", text="你好")
    score_study(study.pk)
    alpha = study.systems.first().pk
    found = [(wer.language, wer.systems[alpha].n, wer.systems[alpha].missing) for wer in wer_results(study)]
    assert found == [("en", 2, 0), ("zh", 1, 0)]


@pytest.mark.parametrize("items", [1, 12])
def test_the_number_of_queries_does_not_grow(db, recogniser, django_assert_num_queries, items):
    study = make_study(items=items)
    score_study(study.pk)
    assert Score.objects.count() == 4 * items
    systems = list(study.systems.all())
    with django_assert_num_queries(6):
        score_observations(study, systems)
