from django.urls import path

from annotation.reports import export_views

urlpatterns = [
    path("studies/<str:slug>/report/files/<str:name>", export_views.report_file, name="report_file")
]
