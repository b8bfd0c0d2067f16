from unittest.mock import Mock

from django.urls import reverse

from annotation.listening.raters.exclusion import exclude_rater
from annotation.models import Score
from annotation.reports import current
from tests.annotation.listening.helpers import rate
from tests.annotation.reports.helpers import download, download_json, html_of, store_error_rates, text_of


def test_the_page_its_charts_breakdowns_and_exports_share_one_computation(
    admin_client, study, rated_test, monkeypatch
):
    store_error_rates(study, "wer", {"alpha": [0, 10] * 3, "beta": [20, 40] * 3})
    monkeypatch.setattr(current, "build_report", build := Mock(wraps=current.build_report))
    assert "alpha is reliably better" in text_of(admin_client, study)
    for name in ("files/means.svg", "chart.svg", "files/tables.tex", "summary.json", "summary.csv"):
        assert b"alpha" in download(admin_client, study, name)
    for page in ("breakdown", "plan"):
        assert admin_client.get(reverse(page, args=[study.slug])).status_code == 200
    assert build.call_count == 1


def test_every_view_follows_a_rating_an_exclusion_a_score_and_a_rename(
    admin_client, admin_user, study, rated_test
):
    def views():
        files = (download(admin_client, study, name) for name in ("summary.json", "files/tables.md"))
        breakdown = admin_client.get(reverse("breakdown", args=[study.slug])).context["tables"]
        return [text_of(admin_client, study), *files, breakdown]

    store_error_rates(study, "wer", {"alpha": [0, 10] * 3, "beta": [20, 40] * 3})
    for change in (
        lambda: rate(rated_test, lambda output, question: 1),
        lambda: exclude_rater(rated_test.raters.last(), user=admin_user, reason="Rushed"),
        lambda: Score.objects.filter(value=40).update(value=90),
        lambda: study.systems.filter(name="beta").update(name="gamma"),
    ):
        before = views()
        assert views() == before
        change()
        assert all(now != then for now, then in zip(views(), before, strict=True))
    assert "gamma" in download_json(admin_client, study, "summary.json")["metrics"][0]["systems"]


def test_a_researcher_is_not_served_an_admins_page(admin_client, researcher_client, study, rated_test):
    assert "ratings.csv" in html_of(admin_client, study)
    assert "ratings.csv" not in html_of(researcher_client, study)
