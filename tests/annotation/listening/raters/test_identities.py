import pytest

from annotation.listening.raters.exclusion import erase_rater, exclude_rater
from annotation.listening.sitting.joining import add_raters
from annotation.models import ListeningTest, Rater
from tests.factories import make_study


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("label", "written", "stored"),
    [
        ("Will", "Will says he will not wear headphones", "R001 says he will not wear headphones"),
        ("may", "May's answers may be random", "R001's answers may be random"),
        ("Don", "Don't count DON", "Don't count R001"),
        ("Alice", "alice rushed, without malice", "R001 rushed, without malice"),
        ("Will  Smith", "will smith rushed", "R001 rushed"),
        ("Ren", "Ren is not René", "R001 is not René"),
        ("Ян", "Ян ушёл в январе", "R001 ушёл в январе"),
        ("王伟", "王伟没有认真听", "R001没有认真听"),
        ("Tom", "是Tom本人", "是R001本人"),
        ("3", "Failed 3 checks", "Failed 3 checks"),
        ("Ann", "Ann sat with Ann Lee, a pilot", "R001 sat with R002, a pilot"),
    ],
)
def test_a_reason_loses_raters_names_and_nothing_else(label, written, stored):
    test = ListeningTest.objects.create(study=make_study(systems=[]), name="First")
    rater = add_raters(test, [label, "Ann Lee", "Pilot"])[0]
    exclude_rater(rater, user=None, reason=written)
    assert rater.exclusion == stored


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("label", "written", "left"),
    [
        ("Ann Lee", "Sat with ann LEE", "Sat with R002"),
        ("Wilhelmina", "Copied wilhelmina and WILHELMINA", "Copied R002 and R002"),
        ("Straßer", "Copied STRASSER", "Copied R002"),
        ("STRAUSS", "Copied Strauß", "Copied R002"),
        ("İlker Işık", "Copied ilker ışık and ILKER IŞIK", "Copied R002 and R002"),
        ("Bob", "Sat with bob", "Sat with …"),
    ],
)
def test_an_erased_rater_leaves_other_raters_reasons_in_any_case(label, written, left):
    study = make_study(systems=[])
    test, other_test = (ListeningTest.objects.create(study=study, name=name) for name in ("First", "Second"))
    (neighbour, erased), (stranger,) = add_raters(test, ["", label]), add_raters(other_test, [""])
    for rater in (neighbour, stranger):
        exclude_rater(rater, user=None, reason=written)
    erase_rater(erased)
    expected = [left, left.replace("R002", "another rater")]
    assert [Rater.objects.get(pk=rater.pk).exclusion for rater in (neighbour, stranger)] == expected
    assert [entry.reason for entry in study.audit_entries.filter(action="excluded").reverse()] == expected
