from django.urls import path

from annotation.ratings_files import views

urlpatterns = [
    path("analyze/", views.upload, name="outside_upload"),
    path("analyze/<int:pk>/", views.report, name="outside_report"),
    path("analyze/<int:pk>/files/<str:name>", views.download, name="outside_file"),
    path("analyze/<int:pk>/delete/", views.delete, name="outside_delete"),
]
