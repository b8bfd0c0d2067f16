import io
import random

import pytest

from annotation.backups.archive import export_study, import_study
from annotation.backups.deletion import delete_study
from annotation.models import System
from annotation.ratings_files.reading import analyze_file
from annotation.reports.current import build_report
from annotation.reports.raw import raw_csv, raw_json
from annotation.results.figures import findings_as_dict, findings_records
from annotation.results.writers.latex import latex
from autometrics.options import RatingsOptions
from tests.annotation.listening.helpers import make_open_test, rate
from tests.annotation.ratings_files.test_own_export import figures
from tests.annotation.reports.helpers import text_of
from tests.factories import make_study
from tests.jobs import run_pending
from tests.reports import findings_of

QUALITY = {"bad": 1, "new": 4, "old": 3}


def rated(kind, *, baseline):
    study = make_study(systems=QUALITY, items=8)
    test = make_open_test(study, kind=kind, target=5, baseline=study.systems.filter(name=baseline).first())
    dice = random.Random(0)
    for _ in range(5):
        rate(test, lambda output, question: QUALITY[output.system.name] + dice.choice([0, 0, 1]))
    return test


@pytest.mark.parametrize(("kind", "even"), [("cmos", 0), ("comparative", 0), ("preference", 0.5)])
def test_each_system_has_one_figure_against_the_baseline(admin_client, tmp_path, kind, even):
    test = rated(kind, baseline="old")
    findings = findings_of(test)
    exported = findings_as_dict(findings)
    measure = exported["measures"][exported["headline"]]
    assert {(pair["a"], pair["b"]) for pair in measure["differences"]} == {("new", "old"), ("old", "bad")}
    lowest = min(measure["differences"], key=lambda pair: pair["p"])
    assert lowest["p_holm"] == pytest.approx(2 * lowest["p"])
    against = measure["against_baseline"]
    assert list(against) == ["new", "bad"] and "ranking" not in measure
    assert against["bad"]["estimate"] < even < against["new"]["low"]
    if kind != "cmos":
        assert against["bad"]["share_against"] == 1
    rows = [row for row in findings_records(findings) if row["row"] == "against_baseline"]
    assert {(row["system"], row["versus"]) for row in rows} == {("new", "old"), ("bad", "old")}

    page = text_of(admin_client, test.study)
    assert "new is reliably better than the baseline, old." in page
    assert "bad is reliably worse than the baseline, old." in page
    assert f"bad {'minus' if kind == 'cmos' else 'over'} old" in page
    methods = build_report(test.study, test).methods
    assert "with the baseline, old" in methods and "over the 2 pairs" in methods

    only_in_a_study = dict.fromkeys(["id", "status", "coverage"])
    for write in (raw_csv, raw_json):
        (tmp_path / "export").write_text("".join(write(test)), newline="")
        read_back = findings_as_dict(analyze_file(tmp_path / "export", RatingsOptions()).report.findings)
        assert figures(read_back) == pytest.approx(figures(exported | only_in_a_study))


def test_an_archive_keeps_the_baseline_and_the_study_can_be_deleted(admin_user):
    study = make_study(systems=QUALITY, items=2)
    rate(make_open_test(study, kind="preference", baseline=study.systems.get(name="old")))
    export_study(study, file := io.BytesIO())
    copy = import_study(file, name="study.zip")
    delete_study(study, user=admin_user)
    run_pending()
    assert System.objects.count() == 3
    assert copy.tests.get().baseline == copy.systems.get(name="old")


def test_all_pairs_of_comparative_scores_are_ranked_jointly(admin_client):
    test = rated("comparative", baseline=None)
    ranking = findings_as_dict(findings_of(test))["measures"]["comparison"]["ranking"]
    assert ranking["method"] == "least_squares" and list(ranking["systems"]) == ["new", "old", "bad"]
    for name, system in ranking["systems"].items():
        assert system["estimate"] == pytest.approx(QUALITY[name] - 8 / 3, abs=0.2)
    assert "Joint ranking on Comparative score" in text_of(admin_client, test.study)
    paper = latex(build_report(test.study, test))
    assert "tab:ranking-1" in paper and "ranked jointly by least squares" in paper


def test_a_system_that_lost_every_preference_is_listed_last_with_no_figure(admin_client):
    test = rated("preference", baseline=None)
    rows = [row for row in findings_records(findings_of(test)) if row["row"] == "ranking"]
    assert [(row["system"], row["note"]) for row in rows] == [("new", None), ("old", None), ("bad", "below")]
    assert "No finite figure for bad" in text_of(admin_client, test.study)
