from django.urls import include, path

from annotation.paper import views

_pages = [
    path("compare/", views.compare, name="compare"),
    path("table/", views.table, name="paper_table"),
    path("table/table.<slug:extension>", views.table_file, name="paper_table_file"),
]

urlpatterns = [path("studies/<str:slug>/", include(_pages))]
