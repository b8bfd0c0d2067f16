from django.urls import path

from annotation.imports import views

_BATCHES = "studies/<str:slug>/batches/"
_BATCH = _BATCHES + "<int:pk>/"

urlpatterns = [
    path(_BATCHES + "new/", views.upload, name="batch_upload"),
    path(_BATCHES + "start/", views.start, name="batch_start"),
    path(_BATCH, views.preview, name="batch"),
    path(_BATCH + "parts/<int:number>/", views.part, name="batch_part"),
    path(_BATCH + "finish/<int:parts>/", views.finish, name="batch_finish"),
    path(_BATCH + "problems.txt", views.problems, name="batch_problems"),
    path(_BATCH + "check/", views.check, name="batch_check"),
    path(_BATCH + "confirm/", views.confirm, name="batch_confirm"),
    path(_BATCH + "discard/", views.discard, name="batch_discard"),
]
