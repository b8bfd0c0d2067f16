import pytest

from annotation.models import System
from autometrics.ordering import natural_order
from tests.factories import make_study

IN_ORDER = [
    *("10", "Human", "run2/step-900", "run2/step-1000", "run10/step-5", "step", "step0007", "step80"),
    *("step100", "step" + "9" * 31, "step-1", "模型2", "模型10"),
]


def test_numbers_sort_by_their_value():
    assert sorted(set(IN_ORDER), key=natural_order) == IN_ORDER


@pytest.mark.django_db
def test_the_database_sorts_systems_in_the_same_way():
    study = make_study(systems=sorted(IN_ORDER), items=0)
    System.objects.create(study=study, name="10", version=2)
    assert [system.label for system in study.systems.all()] == ["10", "10 (v2)", *IN_ORDER[1:]]


def test_pages_list_systems_and_items_in_that_order(admin_client):
    study = make_study(systems=["step-1000", "step-900"], items=11, seconds=0.05)
    nine, ten = (study.items.get(key=key) for key in ("utt9", "utt10"))
    for address in ("", f"items/{nine.pk}/"):
        page = admin_client.get(f"/studies/{study.slug}/{address}").content.decode()
        assert page.index("step-900") < page.index("step-1000")
    assert admin_client.get(f"/studies/{study.slug}/items/{nine.pk}/").context["following"] == ten.pk
    assert admin_client.get(f"/studies/{study.slug}/listen/").context["rows"][10][0] == ten
