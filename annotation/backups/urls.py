from django.urls import path

from annotation.backups import views

urlpatterns = [
    path("import-archive/", views.import_archive, name="import_archive"),
    path("studies/<str:slug>/archive/", views.study_archive, name="study_archive"),
    path("studies/<str:slug>/delete/", views.study_delete, name="study_delete"),
    path("studies/<str:slug>/batches/<int:pk>/undo/", views.undo_batch, name="batch_undo"),
]
