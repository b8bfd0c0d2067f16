from django.urls import include, path, re_path

from annotation.pages import (
    downloads,
    judge_audit,
    listen,
    overview,
    paper,
    ratings_files,
    report,
    scoring,
    sharing,
    studies,
)
from annotation.studies.access import study_member, study_reader

_of_a_study = [
    path("", overview.overview, name="study"),
    path("settings/", studies.study_settings, name="study_settings"),
    path("tests/", studies.test_list, name="test_list"),
    path("share/", study_member(sharing.share_page), name="share"),
    path("share/samples.zip", sharing.download_samples, name="samples"),
    path("share/links/", sharing.make_link, name="make_read_only_link"),
    path("share/links/<int:pk>/revoke/", sharing.revoke_link, name="revoke_read_only_link"),
    path("systems/<int:pk>/", overview.system_page, name="system"),
    path("systems/<int:system>/edit/", studies.edit_system, name="edit_system"),
    path("scoring/", scoring.panel, name="scoring_panel"),
    path("scoring/settings/", scoring.edit_settings, name="scoring_settings"),
    path("scoring/upload/", scoring.upload_scores, name="scoring_upload"),
    path("scoring/do/<slug:action>/", scoring.act, name="scoring_action"),
    path("report/", report.report, name="report"),
    path("report/chart.svg", study_reader(report.report_file), {"name": "means.svg"}, name="report_chart"),
    re_path(
        r"^report/(?P<name>summary\.(?:csv|json))$", study_member(report.report_file), name="report_summary"
    ),
    re_path(r"^report/ratings\.(?P<extension>csv|json)$", report.ratings, name="report_ratings"),
    path("report/files/<str:name>", study_reader(report.report_file), name="report_file"),
    path("breakdown/", report.breakdown, name="breakdown"),
    path("figures/<str:name>", report.evidence_file, name="evidence_file"),
    path("listen/", listen.listen, name="listen"),
    path("items/<int:pk>/", listen.item, name="item"),
    path("items/<int:pk>/audio/<slug:sha256>", listen.audio, name="item_audio"),
    path("curves/", report.curves, name="curves"),
    path("curves/curves.<slug:suffix>", study_reader(downloads.curves_download), name="curves_file"),
    path("curves/draft/", report.draft_best, name="draft_best"),
    path("benchmark/", report.benchmark, name="bench_report"),
    path("benchmark/files/<str:name>", study_reader(downloads.benchmark_download), name="bench_file"),
    path("compare/", paper.compare, name="compare"),
    path("table/", paper.table, name="paper_table"),
    path("table/table.<slug:extension>", paper.table, name="paper_table_file"),
    path("audits/", study_member(judge_audit.audits), name="audits"),
    path("audits/new/", judge_audit.start, name="new_audit"),
    path("audits/<int:pk>.json", judge_audit.download, name="audit_json"),
]

urlpatterns = [
    path("", studies.study_list, name="study_list"),
    path("new-study/", studies.new_study, name="new_study"),
    path("studies/<str:slug>/", include(_of_a_study)),
    path("shared/<slug:token>/", sharing.open_link, name="read_only_link"),
    path("analyze/", ratings_files.upload, name="outside_upload"),
    path("analyze/<int:pk>/", ratings_files.report, name="outside_report"),
    path("analyze/<int:pk>/files/<str:name>", ratings_files.report, name="outside_file"),
    path("analyze/<int:pk>/delete/", ratings_files.delete, name="outside_delete"),
]
