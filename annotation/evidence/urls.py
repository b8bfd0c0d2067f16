from django.urls import include, path

from annotation.evidence import failure_views, marks_views, views

_pages = [
    path("breakdown/", views.breakdown, name="breakdown"),
    path("figures/<str:name>", views.evidence_file, name="evidence_file"),
    path("clips/", views.worst_clips, name="worst_clips"),
    path("failures/", failure_views.failures, name="failures"),
    path("marks/", marks_views.marked_words, name="marked_words"),
    path("items/", views.item_list, name="item_list"),
    path("items/<int:pk>/", views.item, name="item"),
    path("items/<int:pk>/audio/<slug:sha256>", views.audio, name="item_audio"),
    path("plan/", views.plan, name="plan"),
]

urlpatterns = [path("studies/<str:slug>/", include(_pages))]
