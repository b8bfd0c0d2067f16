import json
import random
from dataclasses import fields

import pytest

from annotation.listening.kinds.base import KINDS, usual_questions
from annotation.models import ListeningTest, Rating
from annotation.ratings_files.reading import analyze_file
from annotation.reports.raw import raw_csv, raw_json
from annotation.results.figures import findings_as_dict
from autometrics.options import RatingsOptions
from tests.annotation.listening.helpers import make_open_test, rate
from tests.factories import make_study
from tests.reports import findings_of


def figures(value, path=()):
    if isinstance(value, list | tuple):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        return {path: value}
    return {place: leaf for key, each in value.items() for place, leaf in figures(each, (*path, key)).items()}


def described(findings):
    return {each.name: getattr(findings, each.name) for each in fields(findings) if each.name != "answers"}


@pytest.mark.parametrize("kind", KINDS)
def test_analysing_a_studys_export_gives_the_studys_report(db, tmp_path, kind):
    study = make_study(systems=("=1+1", "007", "7.0"), items=3, seconds=1.0, prompts=True, simulated=True)
    questions = usual_questions(ListeningTest(kind=kind, language="en"))
    questions.append({**questions[0], "key": "warmth", "name": "-Warm, or not"})
    role = {**dict.fromkeys(["mushra", "dmos", "xab"], "reference_system"), "abx": "baseline"}.get(kind)
    extra = {role: study.systems.get(name="007")} if role else {}
    extra |= {} if kind in ("choice", "abx") else {"questions": questions}  # these ask one question
    test = make_open_test(study, name="=Test", kind=kind, target=9, **extra)
    dice = random.Random(0)

    def opinion(output, question):
        if kind == "mushra":
            return dice.randint(91, 100) if output.system.name == "007" else dice.randint(20, 90)
        return dice.randint(1, 5)

    for careless in (False, True, False, False):
        rate(test, opinion, careless=careless)
    expected = findings_of(test)
    assert expected.raters.excluded and expected.raters.kept and expected.provisional
    if kind == "cmos":
        assert Rating.objects.filter(trial__purpose="scored", counted=False).exists()
    only_in_a_study = dict.fromkeys(["id", "status", "coverage"])
    in_a_study = {"source": study.slug, "test": expected.test}
    for write in (raw_csv, raw_json):
        (tmp_path / "export").write_text("".join(write(test)), newline="")
        analyzed = analyze_file(tmp_path / "export", RatingsOptions())
        assert analyzed.report.findings.simulated
        assert figures(described(analyzed.report.findings) | in_a_study) == figures(described(expected))
        wanted = figures(findings_as_dict(expected) | only_in_a_study)
        assert figures(findings_as_dict(analyzed.report.findings)) == pytest.approx(wanted)
        assert '"warnings": []' in json.dumps(analyzed.as_dict())
