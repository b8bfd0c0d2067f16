"""The pages that set up a draft, under studies/<slug>/tests/."""

from django.urls import path

from annotation.listening.views import questions, recordings, setup

urlpatterns = [
    path("new/", setup.edit_test, name="new_test"),
    path("estimate/", setup.estimate, name="test_estimate"),
    path("<int:pk>/estimate/", setup.estimate, name="test_estimate"),
    path("<int:pk>/edit/", setup.edit_test, name="edit_test"),
    path("<int:pk>/questions/", questions.edit_questions, name="test_questions"),
    path("<int:pk>/recordings/", recordings.edit_recordings, name="test_recordings"),
    path("<int:pk>/recordings/<int:recording>", recordings.play_recording, name="test_recording"),
]
