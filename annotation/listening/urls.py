from django.urls import URLPattern, URLResolver, include, path

from annotation.listening.views import manage, quality, rater, trial

_test_pages: list[URLPattern | URLResolver] = [
    path("", include("annotation.listening.setup_urls")),
    path("<int:pk>/", manage.show_test, name="test"),
    path("<int:pk>/progress/", manage.progress, name="test_progress"),
    path("<int:pk>/links/", manage.add_links, name="test_links"),
    path("<int:pk>/links/check/", manage.check_link, name="test_link_check"),
    path("<int:pk>/links.csv", manage.download_links, name="test_links_csv"),
    path("<int:pk>/recruiting/", manage.set_recruiting, name="test_recruiting"),
    path("<int:pk>/pay.csv", quality.download_pay, name="test_pay_csv"),
    path("<int:pk>/raters/", quality.show_raters, name="test_raters"),
    path("<int:pk>/raters/<int:number>/erase/", quality.erase, name="rater_erase"),
    path("<int:pk>/raters/<int:number>/<slug:decision>/", quality.decide, name="rater_decision"),
    path("<int:pk>/delete/", manage.ask_to_delete, name="test_delete"),
    path("<int:pk>/do/<slug:action>/", manage.act, name="test_action"),
]

# All that `serve --raters-port` opens to the world.
rater_pages = [
    path("trials/<slug:token>/", trial.submit, name="trial"),
    path("trials/<slug:token>/audio/<int:slot>", trial.audio, name="trial_audio"),
    path("trials/<slug:token>/problem/", trial.problem, name="trial_problem"),
    path("rate/<slug:token>/", rater.rate, name="rate"),
    path("rate/<slug:token>/withdraw/", rater.withdraw, name="withdraw"),
    path("join/<slug:token>/", rater.join, name="join"),
    path("join/<slug:token>/check/", rater.answer_check, name="join_check"),
]

urlpatterns = [path("studies/<str:slug>/tests/", include(_test_pages))]
