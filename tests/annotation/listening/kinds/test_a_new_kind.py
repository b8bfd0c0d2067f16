"""A kind that exists only in this file goes from draft to report."""

import re
import subprocess
import sys
from dataclasses import replace

import pytest
from django.urls import reverse
from rest_framework.test import APIClient

from annotation.api.tokens import make_token
from annotation.listening.kinds.base import KINDS, REGISTERED, Kind, Layout, question, register
from annotation.listening.planning.designs import DESIGNS
from annotation.listening.sitting.joining import add_raters, declare_language, give_consent
from annotation.models import ListeningTest
from annotation.ratings_files.reading import analyze_file
from autometrics.options import RatingsOptions
from tests.annotation.listening.helpers import rate
from tests.annotation.listening.test_admin_views import act, form
from tests.conftest import ROOT
from tests.factories import make_study
from tests.jobs import run_pending

_EASE = enumerate(["Hopeless", "", "", "Fair", "", "", "Effortless"], 1)
EFFORT = Kind(
    key="effort",
    name="Listening effort",
    summary="Every system on one page, each from 1 to 7.",
    low=1,
    high=7,
    layout=Layout.ALL,
    questions=[question("ease", "Ease", "Ease", "How easy is it to follow?", _EASE)],
    task="Give each clip 1 to 7.",
    answers_for_checks=(1, 2, 3, 4, 5, 6),
    method="a test of listening effort",
    report_note="Seven is the least effort.",
)
MERIT = {"alpha": 7, "beta": 4, "gamma": 2}


@pytest.fixture
def study(db):
    register(EFFORT)
    yield make_study(systems=tuple(MERIT), items=3)
    del KINDS["effort"], REGISTERED["effort"]


def test_a_new_kind_goes_from_draft_to_report(study, admin_client, client, tmp_path):
    new_test = reverse("new_test", args=[study.slug])
    assert EFFORT.summary in admin_client.get(new_test).text
    admin_client.post(new_test, form(study, kind="effort", target=3, gold_checks=True, training=True))
    test = study.tests.get()
    act(admin_client, test, "open")
    run_pending()
    test.refresh_from_db()
    assert set(test.clips.values_list("variant", flat=True)) == {"plain", "attention", "degraded"}

    (visitor,) = add_raters(test, [""])
    give_consent(visitor)
    declare_language(visitor, "en")
    instructions = client.get(visitor.get_absolute_url()).text
    # No recording asks for a 6, so its checks use beeps.
    assert "Give each clip 1 to 7." in instructions and "three beeps mean 3" in instructions
    page = client.post(visitor.get_absolute_url(), {"start": ""}, follow=True)
    assert len(page.context["trial"]["clips"]) == 3
    assert "Effortless" in page.text and 'type="range"' not in page.text

    for careless in (False, False, False, True):
        rate(test, lambda output, question: MERIT[output.system.name], careless=careless)

    def download(name, *args):
        return admin_client.get(reverse(name, args=[study.slug, *args])).getvalue().decode()

    assert "Seven is the least effort." in download("report")
    methods = download("report_file", "methods.txt")
    assert "3 systems on 3 items in a test of listening effort." in methods
    assert "from 1 (“Hopeless”) to 7 (“Effortless”)" in methods and "we excluded 1" in methods
    (tmp_path / "ratings.csv").write_text(download("report_ratings", "csv"), newline="")
    systems = analyze_file(
        tmp_path / "ratings.csv", RatingsOptions()
    ).report.findings.headline.analysis.systems
    assert {name: system.estimate.value for name, system in systems.items()} == pytest.approx(MERIT)


def test_the_api_takes_a_new_kind(study, admin_user):
    api = APIClient(headers={"Authorization": f"Bearer {make_token(admin_user, 'tests')}"})
    made = api.post(f"/api/v1/studies/{study.slug}/tests/", {"kind": "effort"}, format="json")
    assert made.json()["kind"] == "effort"


@pytest.mark.parametrize(
    ("kind", "cause"), [(replace(EFFORT, key="mos"), "already"), (replace(EFFORT, high=4), "on its scale")]
)
def test_a_kind_that_cannot_work_is_refused(kind, cause):
    with pytest.raises(ValueError, match=cause):
        register(kind)


def test_no_code_outside_their_modules_asks_for_a_kind_or_design_by_name():
    names = "|".join([*REGISTERED, *DESIGNS])
    asking = re.compile(
        rf"""(kind|key|design) *(==|!=|in) *[\[({{]?["']({names})["']|KINDS\[["']|[=!]= AUDIT"""
        rf"|Design\.SPREAD|(kind|design)=({names})\b|\.({names})-test|\.scale\.({names})\b"
    )
    suffixes = (".py", ".html", ".js", ".css")
    folders = [ROOT / name for name in ("annotation", "evalsite", "templates", "static")]
    files = [path for folder in folders for path in folder.rglob("*") if path.suffix in suffixes]
    assert asking.search('{% if kind.key == "mushra" %}') and asking.search('test.design != "spread"')
    assert not [path for path in files if "kinds" not in path.parts and asking.search(path.read_text())]


def test_every_design_can_be_stored():
    assert list(DESIGNS) == ListeningTest.Design.values


def test_the_kinds_and_the_planning_need_no_database():
    code = "import annotation.listening.planning.plans, sys; sys.exit('django.db' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
