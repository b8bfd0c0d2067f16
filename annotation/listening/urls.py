from django.urls import include, path

from annotation.listening.views import drafts, manage, rater

_test_pages = [
    path("new/", drafts.edit_test, name="new_test"),
    path("estimate/", drafts.estimate, name="test_estimate"),
    path("<int:test>/estimate/", drafts.estimate, name="test_estimate"),
    path("<int:test>/edit/", drafts.edit_test, name="edit_test"),
    path("<int:test>/questions/", drafts.edit_questions, name="test_questions"),
    path("<int:test>/recordings/", drafts.edit_recordings, name="test_recordings"),
    path("<int:test>/recordings/<int:recording>", drafts.play_recording, name="test_recording"),
    path("<int:test>/", manage.show_test, name="test"),
    path("<int:test>/progress/", manage.progress, name="test_progress"),
    path("<int:test>/links/", manage.add_links, name="test_links"),
    path("<int:test>/links/check/", manage.check_link, name="test_link_check"),
    path("<int:test>/links.csv", manage.download_links, name="test_links_csv"),
    path("<int:test>/recruiting/", manage.set_recruiting, name="test_recruiting"),
    path("<int:test>/pay.csv", manage.download_pay, name="test_pay_csv"),
    path("<int:test>/raters/", manage.show_raters, name="test_raters"),
    path("<int:test>/raters/<int:number>/erase/", manage.erase, name="rater_erase"),
    path("<int:test>/raters/<int:number>/<slug:decision>/", manage.decide, name="rater_decision"),
    path("<int:test>/delete/", drafts.ask_to_delete, name="test_delete"),
    path("<int:test>/do/<slug:action>/", manage.act, name="test_action"),
]

# All that `serve --raters-port` opens to the world.
rater_pages = [
    path("trials/<slug:token>/", rater.submit, name="trial"),
    path("trials/<slug:token>/audio/<int:slot>", rater.audio, name="trial_audio"),
    path("trials/<slug:token>/problem/", rater.problem, name="trial_problem"),
    path("rate/<slug:token>/", rater.rate, name="rate"),
    path("rate/<slug:token>/withdraw/", rater.withdraw, name="withdraw"),
    path("join/<slug:token>/", rater.join, name="join"),
    path("join/<slug:token>/check/", rater.answer_check, name="join_check"),
]

urlpatterns = [
    path("studies/<str:slug>/tests/", include(_test_pages)),
    path("studies/<str:slug>/plan/", drafts.plan_test, name="plan"),
]
