import pytest
from django.http import HttpResponse
from django.urls import reverse

from evalsite.middleware import ResponseMiddleware
from tests.annotation.listening.browsing import begin, link_to, rate_page, speed_up
from tests.annotation.listening.helpers import make_open_test, rate
from tests.factories import make_study


@pytest.mark.parametrize(
    "headers", [{"Content-Type": "image/svg+xml"}, {"Content-Disposition": 'attachment; filename="a.html"'}]
)
def test_charts_and_downloads_may_run_no_script(rf, headers):
    response = ResponseMiddleware(lambda request: HttpResponse(headers=headers))(rf.get("/"))
    assert response["Content-Security-Policy"].startswith("default-src 'none';")
    assert "script-src" not in response["Content-Security-Policy"]


@pytest.mark.django_db
@pytest.mark.parametrize("url", ["/login/", "/static/css/base.css", "/nowhere/"])
def test_pages_files_and_errors_allow_nothing_inline(client, url):
    policy = client.get(url)["Content-Security-Policy"]
    assert "script-src 'self';" in policy
    assert "unsafe" not in policy


@pytest.mark.browser
@pytest.mark.django_db(transaction=True)
def test_pages_charts_and_playback_keep_to_the_policy(admin_page, clock):
    page, complaints = admin_page, []
    page.on("console", lambda line: "Content Security Policy" in line.text and complaints.append(line.text))
    study = make_study(items=2)
    test = make_open_test(study)
    for _ in range(2):
        rate(test)
    names = ["study", "members", "study_log", "new_test", "batch_upload", "report"]
    item = reverse("item", args=[study.slug, study.items.first().pk])
    for url in [test.get_absolute_url(), item, *(reverse(name, args=[study.slug]) for name in names)]:
        assert page.goto(url).ok, url
    charts = page.locator("main img").all()
    assert charts
    for chart in charts:
        chart.evaluate("image => { image.loading = 'eager'; return image.decode(); }")
    speed_up(page)
    begin(page, link_to(test))
    rate_page(page)
    assert complaints == []

    page.evaluate("document.body.appendChild(document.createElement('script')).text = 'window.ran = true'")
    assert page.evaluate("window.ran") is None
    assert len(complaints) == 1
