import json

from django.urls import reverse

from annotation.models import CachedResult
from annotation.pages.clips import clip_facts
from annotation.scoring.control import configure_scoring
from tests.jobs import run_pending
from tests.mock_llm import MockLlm
from tests.reports import metric_results

_TAGGED = "<speak>Well [laughter] done.</speak>"


def _score_tagged(study, recogniser, metric="wer"):
    study.items.update(text=_TAGGED)
    recogniser.hear = lambda sound: "<|en|>Well done."
    configure_scoring(study, metrics=[metric])
    run_pending()


def test_a_study_counts_what_was_said_and_its_report_says_so(admin_client, study, recogniser):
    _score_tagged(study, recogniser)
    (result,) = metric_results(study)
    assert set(result.values.values()) == {0}
    page = admin_client.get(reverse("report", args=[study.slug])).text
    assert "Markup was removed from 3 texts and 6 transcripts." in page
    item = study.items.first()
    assert item.text == _TAGGED
    assert [
        (each.said, each.heard) for each in clip_facts(study, [item], None, study.systems.all())[0].marked
    ] == [("well done",) * 2]


def test_keeping_markup_is_another_recipe_and_needs_no_cache_for_its_transcripts(
    admin_client, study, recogniser
):
    _score_tagged(study, recogniser)
    CachedResult.objects.all().delete()
    settings = {"normaliser": "seed", "precision": "float32", "judge_repeats": 1, "judge_concurrency": 8}
    admin_client.post(
        reverse("scoring_settings", args=[study.slug]), {**settings, "metrics": "wer", "keep_markup": "on"}
    )
    run_pending()
    kept, removed = metric_results(study)
    assert (set(kept.values.values()), removed.is_current, recogniser.calls) == ({100}, False, 6)


def test_another_precision_does_not_borrow_transcripts(study, recogniser):
    _score_tagged(study, recogniser)
    (result,) = metric_results(study)
    recipe = study.metrics.get().recipe
    recipe.settings, recipe.fingerprint = recipe.settings | {"precision": "other"}, "other"
    recipe.save()
    CachedResult.objects.all().delete()
    configure_scoring(study, normaliser="lenient")
    run_pending()
    assert recogniser.calls == 2 * len(result.values)


def test_the_judge_reads_the_spoken_text(study, recogniser, monkeypatch):
    with MockLlm() as llm:
        monkeypatch.setenv("EARWITNESS_JUDGE_URL", llm.url)
        _score_tagged(study, recogniser, "judge")
    sent = json.dumps(llm.requests, default=str)
    assert "Well done." in sent
    assert "laughter" not in sent
    assert "|en|" not in sent
