from django.urls import path

from annotation.checkpoints import views

urlpatterns = [
    path("studies/<str:slug>/curves/", views.curves, name="curves"),
    path("studies/<str:slug>/curves/curves.<slug:suffix>", views.curves_download, name="curves_file"),
    path("studies/<str:slug>/curves/draft/", views.draft_best, name="draft_best"),
]
